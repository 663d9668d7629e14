package contract

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"remit/internal/action"
)

var plain = Assume(action.Read)

func values(t *testing.T, raw string) map[string]JSON {
	t.Helper()
	a, err := plain.ReadArguments([]byte(raw))
	if err != nil {
		t.Fatal(err)
	}
	return a.Values
}

func checkError(t *testing.T, what string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%.150s: got %v, want %q", what, err, want)
	}
}

func list(n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprint(i)
	}
	return "[" + strings.Join(items, ",") + "]"
}

func TestReadArguments(t *testing.T) {
	for raw, want := range map[string]string{
		``: "", `null`: "", `{"a": [null, "", false]}`: "", `[]`: "object", `{"a":1,"\u0061":2}`: "twice", `{"x":[{"k":1,"\u212a":2}]}`: "case",
		`{"a":"\ud800"}`: "JSON", `{"a":1}{}`: "follows", `{"a":`: "JSON", `{"a":1e9999}`: "exponent",
		`{"a":` + strings.Repeat("[", 9999): "nesting", `{"a":` + list(MaxValues) + `}`: "values",
	} {
		_, err := plain.ReadArguments([]byte(raw))
		checkError(t, raw, err, want)
	}
}

func FuzzReadArguments(f *testing.F) {
	f.Add(`{"a" : ["x\n", 1.5e3, true, {"b.c" : null}], "路":"径"}`)
	f.Fuzz(func(t *testing.T, raw string) {
		a, err := plain.ReadArguments([]byte(raw))
		if err != nil || len(a.Values) == 0 {
			return
		}
		same := map[int]string{}
		for i, leaf := range a.Leaves {
			if a.IsString(leaf) {
				same[i] = leaf.Text
			}
		}
		var other map[string]JSON
		dec := json.NewDecoder(strings.NewReader(string(a.Rewrite(same))))
		dec.UseNumber()
		if err := dec.Decode(&other); err != nil || !reflect.DeepEqual(other, a.Values) || string(a.Raw) != raw {
			t.Fatalf("%q: read as %v, and by another reader as %v, %v", raw, a.Values, other, err)
		}
	})
}

func TestSchemas(t *testing.T) {
	const (
		ref    = `{"properties":{"a":{"anyOf":[{"$ref":"#/$defs/A"},{"type":"null"}]}},"$defs":{"A":{"properties":{"n":{"type":"integer"}}}}}`
		draft7 = `{"$schema":"http://json-schema.org/draft-07/schema#","properties":{"a":{"items":[{"type":"string"}]}},"dependencies":{"a":{"properties":{"b":{}}}}}`
		open   = `{"properties":{"path":{}},"additionalProperties":true}`
		tree   = `{"anyOf":[{"properties":{"a":{"$ref":"#"},"x":{"const":1}}},{"properties":{"a":{"$ref":"#"},"x":{"const":2}}}]}`
	)
	nest := func(n int) string { return strings.Repeat(`{"x":2,"a":`, n) + "{}" + strings.Repeat("}", n) }
	for _, c := range [][3]string{
		{ref, `{"a":null}`, ""}, {ref, `{"a":{"n":1}}`, ""}, {ref, `{"a":{"m":1}}`, `"a.m" is not an argument of this tool; it takes n`},
		{ref, `{"a":{"n":"1"}}`, "a.n: got string, want integer"}, {draft7, `{"a":["x"],"b":1}`, ""}, {draft7, `{"a":[1]}`, "want string"},
		{open, `{"other":1}`, ""}, {open, `{"PATH":1}`, "not an argument"}, {`{"required":["a"]}`, `{}`, "missing property 'a'"},
		{`{"properties":{"a":{"pattern":"^(?!x)"},"n":{"type":"integer"}}}`, `{"a":"y","n":"1"}`, "want integer"},
		{`{"properties":{"a":{"oneOf":[{"pattern":"^(?!x)"},{"pattern":"^(?=x)"}]}}}`, `{"a":"y"}`, ""},
		{`{"properties":{"a":{"not":{"$ref":"other.json"}}}}`, `{"a":{"b":1}}`, ""},
		{`{"properties":{"a":{"anyOf":[{"properties":{"b":{}}},{"type":"object"}]}}}`, `{"a":{"c":1}}`, ""},
		{`{"$schema":"urn:unknown","properties":{"a":{}}}`, `{"a":1}`, ""}, {`{"properties":7,"type":"dict"}`, `{"a":1}`, ""},
		{`{"properties":{"a":{"maximum":9007199254740992}}}`, `{"a":9007199254740993}`, "maximum"},
		{`{"properties":{"a":{"items":{"type":"integer"}}}}`, `{"a":` + list(50_000) + `}`, ""},
		{tree, nest(8), ""}, {tree, nest(100), "limit"},
	} {
		s, args := NewSchema([]byte(c[0])), values(t, c[1])
		err := s.CheckKeys(args, nil)
		if err == nil {
			err = s.Validate(args)
		}
		checkError(t, c[1]+" against "+c[0], err, c[2])
	}
}

func TestConditions(t *testing.T) {
	vars := &Vars{Args: values(t, `{"id":9007199254740995,"n":100.5,"none":null,"some":`+list(10_000)+`,"many":`+list(300_000)+`,"text":"`+strings.Repeat("a", 1<<20)+`"}`)}
	for source, want := range map[string]string{
		"args.id == 9007199254740995 && args.id != 9007199254740996": "", "args.n > 100 && args.none == null": "",
		"args.some.all(x, x >= 0)": "", "args.some.map(x, x).size() > 0": "", "!args.text.contains('b')": "", "args.missing > 1": "missing", "args.n": "true or false",
		"args.some.all(x, args.some.all(y, y >= 0))": "cost", "args.many.all(x, x >= 0)": "cost", "args.many.all(x, x in args.many)": "cost",
		"args.some.all(x, args.many == args.many)": "cost",
		"args.some.all(x, size(args.text) > 0)":    "cost", "args.some.all(x, args.text + args.text != '')": "cost",
	} {
		t.Run(source, func(t *testing.T) {
			e, err := ParseExpr(source, Condition)
			if err != nil {
				t.Fatal(err)
			}
			holds, err := e.Holds(vars)
			if checkError(t, source, err, want); holds != (want == "") {
				t.Errorf("holds is %v", holds)
			}
		})
	}
}
