package audit

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits on what a record keeps. What is cut ends in a note of its length and hash.
const (
	MaxString    = 16 << 10  // bytes of one string
	MaxArguments = 256 << 10 // bytes of a call's arguments
	MaxRecord    = 1 << 20   // above this, a call's other strings and its causes are cut to the sizes below

	briefString = 512
	briefCauses = 64
	maxNesting  = 100 // deeper arguments are kept as text, since readers of an export have limits too
)

func cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for back := 1; back < utf8.UTFMax && !utf8.RuneStart(s[limit]); back++ {
		limit--
	}
	return fmt.Sprintf("%s…[cut: %d bytes, sha256:%x]", s[:limit], len(s), sha256.Sum256([]byte(s)))
}

// storable gives arguments as strict JSON of bounded size.
func storable(arguments jsontext.Value) jsontext.Value {
	if len(arguments) == 0 {
		return jsontext.Value("{}")
	}
	if arguments.IsValid() {
		if len(arguments) <= MaxString && !tooDeep(arguments) {
			return arguments
		}
		// Cutting each argument as a whole comes second, so that a huge one cannot hide the others.
		for _, depth := range []int{math.MaxInt, 1} {
			if short, ok := shorten(arguments, depth); ok {
				return short
			}
		}
	}
	return asText(string(arguments))
}

// shorten cuts the long strings in v, and turns into text what is long at depth or nested too far.
// It reports whether the result is within MaxArguments.
func shorten(v jsontext.Value, depth int) (jsontext.Value, bool) {
	var out bytes.Buffer
	dec, enc := jsontext.NewDecoder(bytes.NewBuffer(v)), jsontext.NewEncoder(&out)
	for enc.OutputOffset() <= MaxArguments {
		err := shortenNext(dec, enc, depth)
		if err != nil {
			return out.Bytes(), errors.Is(err, io.EOF)
		}
	}
	return nil, false
}

func shortenNext(dec *jsontext.Decoder, enc *jsontext.Encoder, depth int) error {
	kind := dec.PeekKind()
	if kind == '0' || (kind == '{' || kind == '[') && dec.StackDepth() >= min(depth, maxNesting) {
		raw, err := dec.ReadValue()
		if err != nil {
			return err
		}
		if len(raw) > MaxString || kind != '0' && (dec.StackDepth() >= maxNesting || tooDeep(raw)) {
			raw = asText(string(raw))
		}
		return enc.WriteValue(raw)
	}
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	if kind == '"' {
		token = jsontext.String(cut(token.String(), MaxString))
	}
	return enc.WriteToken(token)
}

// tooDeep reports whether v has enough brackets to be nested beyond maxNesting.
func tooDeep(v jsontext.Value) bool {
	return bytes.Count(v, []byte("{"))+bytes.Count(v, []byte("[")) > maxNesting
}

func asText(s string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, cut(s, MaxString)) // invalid UTF-8 is reported, and replaced all the same
	return quoted
}
