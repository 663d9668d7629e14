package contract

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// A Lookup is a call that Remit makes itself, to another tool of the same server.
type Lookup struct {
	Tool string
	At   []string // the keys that lead to it in its contract

	args []binding
}

// A binding gives an argument its value.
type binding struct {
	name  string
	value *Expr // nil for one that is only filled as the call leaves
}

// Withheld stands for a value that is filled as the call leaves, wherever the call is judged, shown or stored.
const Withheld = "[set by Remit]"

// Arguments gives the lookup's arguments.
func (l *Lookup) Arguments(vars *Vars) (jsontext.Value, error) {
	return appendBindings([]byte("{}"), true, l.args, vars)
}

func appendBindings(object []byte, empty bool, bindings []binding, vars *Vars) (_ jsontext.Value, err error) {
	out := bytes.Clone(object[:bytes.LastIndexByte(object, '}')])
	for i, b := range bindings {
		value := jsontext.Value(`"` + Withheld + `"`)
		if b.value != nil {
			if value, err = b.value.Value(vars); err != nil {
				return nil, fmt.Errorf("%s (%s): %w", b.name, b.value.Source, err)
			}
		}
		if i > 0 || !empty {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, b.name)
		out = append(append(out, ':'), value...)
	}
	return append(out, '}'), nil
}

// A compiler compiles the expressions of one contract, and reports their faults.
type compiler struct{ report Report }

func (k compiler) parse(source string, use Use, at ...string) *Expr {
	expr, err := ParseExpr(source, use)
	if err != nil {
		k.report(err, at...)
	}
	return expr
}

func (k compiler) optional(source string, use Use, at ...string) *Expr {
	if source == "" {
		return nil
	}
	return k.parse(source, use, at...)
}

func (k compiler) lookup(spec *LookupSpec, use Use, at ...string) *Lookup {
	if spec == nil {
		return nil
	}
	l := &Lookup{Tool: spec.Tool, At: slices.Clip(at)}
	for _, name := range slices.Sorted(maps.Keys(spec.Args)) {
		l.args = append(l.args, binding{name, k.parse(spec.Args[name], use, append(l.At, "args", name)...)})
	}
	return l
}

// Lookups gives those of the contract's own calls that must change nothing.
func (c *Contract) Lookups() (all []*Lookup) {
	for _, check := range c.Checks {
		all = append(all, check.Lookup)
	}
	if c.Verify != nil {
		all = append(all, c.Verify.Lookup)
	}
	if c.Preview != nil {
		all = append(all, c.Preview.DryRun)
	}
	if c.Undo != nil {
		all = append(all, c.Undo.Watch)
	}
	return slices.DeleteFunc(all, func(l *Lookup) bool { return l == nil })
}
