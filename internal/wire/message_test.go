package wire

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

var wellFormed = []string{
	`{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{"n":1.50,"x":{"a": [1e400]}}}`,
	`{"jsonrpc":"2.0","method":"notifications/initialized"}`,
	`{"jsonrpc":"2.0","id":"\u0061","result":{"text":"cut \ud83d"}}`,
	`{"jsonrpc":"2.0","id":null,"error":{"code":-1,"message":"no","data":[1],"x":2}}`,
}

var malformed = map[string]int{
	``:  ParseError,
	`{`: ParseError,
	`{"jsonrpc":"2.0","id":1,"method":"a"} x`: ParseError,
	`[]`:                    InvalidRequest,
	`{"id":1,"method":"a"}`: InvalidRequest,
	`{"jsonrpc":"2.0","id":null,"method":"a"}`:                                       InvalidRequest,
	`{"jsonrpc":"2.0","id":{},"method":"a"}`:                                         InvalidRequest,
	`{"jsonrpc":"2.0","id":1}`:                                                       InvalidRequest,
	`{"jsonrpc":"2.0","id":1,"method":"a","method":"b"}`:                             InvalidRequest,
	`{"jsonrpc":"2.0","id":1,"method":"a","params":[]}`:                              InvalidRequest,
	`{"jsonrpc":"2.0","id":1,"method":"a","params":{"a":` + strings.Repeat("[", 1e5): ParseError,
}

func TestAMessageKeepsItsText(t *testing.T) {
	for _, text := range wellFormed {
		if m, err := Parse([]byte(text)); err != nil || string(m.Append(nil)) != text {
			t.Errorf("%s became %s (%v)", text, m.Append(nil), err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, code := range malformed {
		_, err := Parse([]byte(text))
		if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Code != code {
			t.Errorf("%.80s: got %v, want code %d", text, err, code)
		} else if len(refusal.Message) > 500 {
			t.Errorf("%.80s: the error has %d bytes", text, len(refusal.Message))
		}
	}
}

func TestIDKey(t *testing.T) {
	key := func(id string) string { return IDKey(jsontext.Value(id)) }
	if key(`"\u0061"`) != key(`"a"`) || key(`"1"`) == key(`1`) || key("9007199254740993") == key("9007199254740992") {
		t.Fatal("keys do not follow ids")
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range wellFormed {
		f.Add([]byte(text))
		f.Add([]byte(strings.ReplaceAll(text, ":", ":\r\n")))
	}
	for text := range malformed {
		f.Add([]byte(text[:min(len(text), 200)]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		before := bytes.Clone(data)
		m, err := Parse(data)
		id, method := Peek(data)
		if !bytes.Equal(data, before) {
			t.Fatalf("the input became %q", data)
		}
		if err != nil {
			if _, ok := errors.AsType[*Error](err); !ok {
				t.Fatalf("%v suits no answer", err)
			}
			return
		}
		if !jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
			t.Fatal("accepted what is not JSON")
		}
		if !bytes.Equal(id, m.ID) || method != m.Method && m.Result == nil && m.Error == nil {
			t.Fatalf("Peek gave %s and %q", id, method)
		}
		line := m.Append(nil)
		again, err := Parse(line)
		if err != nil || bytes.ContainsAny(line, "\r\n") || !bytes.Equal(again.Append(nil), line) {
			t.Fatalf("%q does not read back as it was (%v)", line, err)
		}
	})
}
