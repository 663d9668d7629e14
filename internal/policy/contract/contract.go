// Package contract holds what the owner declares about a tool, and reads a call's arguments in
// the light of it.
package contract

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/action"
)

// A Contract is a compiled Spec.
type Contract struct {
	Spec        Spec
	Declared    bool // by the owner or a profile, as opposed to assumed
	Effect      action.Effect
	Returns     action.Labels
	Reading     Reading
	Destination *Expr
	Checks      []Check

	roles  []roleRule
	inject []binding
}

// A Check is a compiled CheckSpec.
type Check struct {
	Tool    string // empty if it needs no lookup
	Require *Expr
	Else    string

	args []binding
}

// A binding gives an argument its value.
type binding struct {
	name  string
	value *Expr
}

// Report takes a fault in a Spec, with the keys that lead to it.
type Report func(err error, at ...string)

// Assume gives the contract of a tool of which only the effect is known, or guessed.
func Assume(effect action.Effect) *Contract {
	c := Compile(Spec{Effect: effect}, nil)
	c.Declared = false
	return c
}

// Compile checks and compiles a contract. The result must not be used if report was called.
func Compile(spec Spec, report Report) *Contract {
	c := &Contract{Spec: spec, Declared: true, Effect: spec.Effect}
	c.Returns = action.Labels{Influenced: spec.Returns.Trust != Trusted, Class: cmp.Or(spec.Returns.Class, action.Private)}
	c.Reading = compileReading(spec.Returns, report)
	if spec.Effect == 0 {
		report(fmt.Errorf("a contract needs an effect: read, compute, write, send or destroy"))
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Args)) {
		at, err := ParseSelector(name)
		if err != nil {
			report(err, "args", name)
		} else if len(at) == 0 {
			report(fmt.Errorf(`name an argument, or write "*" for all of them`), "args", name)
		}
		rule := roleRule{at: at}
		for _, role := range spec.Args[name] {
			rule.roles |= role.bit()
		}
		c.roles = append(c.roles, rule)
		if len(at) > 1 {
			c.roles = append(c.roles, roleRule{Selector{name}, rule.roles}) // an argument's own name may hold a dot
		}
	}
	if spec.Base != "" && !slices.Contains(spec.Args[spec.Base], Path) {
		report(fmt.Errorf("base must name an argument that has the role path"), "base")
	}
	parse := func(source string, use Use, at ...string) *Expr {
		expr, err := ParseExpr(source, use)
		if err != nil {
			report(err, at...)
		}
		return expr
	}
	bind := func(sources map[string]string, at ...string) (bindings []binding) {
		for _, name := range slices.Sorted(maps.Keys(sources)) {
			bindings = append(bindings, binding{name, parse(sources[name], AnyValue, append(at, name)...)})
		}
		return bindings
	}
	c.inject = bind(spec.Inject, "inject")
	if spec.Destination != "" {
		c.Destination = parse(spec.Destination, AnyValue, "destination")
	}
	for i, source := range spec.Key {
		parse(source, AnyValue, "key", fmt.Sprint(i))
	}
	for i, s := range spec.Checks {
		check, use, at := Check{Else: s.Else}, Condition, fmt.Sprint(i)
		if s.Lookup != nil {
			check.Tool, check.args, use = s.Lookup.Tool, bind(s.Lookup.Args, "checks", at, "lookup", "args"), ResultCondition
		}
		if s.Require == "" {
			report(fmt.Errorf("a check needs a condition under require"), "checks", at)
			continue
		}
		check.Require = parse(s.Require, use, "checks", at, "require")
		c.Checks = append(c.Checks, check)
	}
	return c
}

// HasRole reports whether any argument has the role.
func (c *Contract) HasRole(role Role) bool {
	return slices.ContainsFunc(c.roles, func(r roleRule) bool { return r.roles.Has(role) })
}

// WholeFolders reports whether a path that names a folder stands for everything in it.
func (c *Contract) WholeFolders() bool {
	return c.Spec.Folders == Contents || c.Spec.Folders == "" && c.Effect.Changes()
}

// Injected lists the arguments that Remit fills, and that the model neither sees nor gives.
func (c *Contract) Injected() []string {
	var names []string
	for _, b := range c.inject {
		names = append(names, b.name)
	}
	return names
}

// Forged gives an argument that the model gave though it is Remit's to fill, or "".
func (c *Contract) Forged(a Arguments) string {
	for _, b := range c.inject {
		for name := range a.Values {
			if foldKey(name) == foldKey(b.name) {
				return name
			}
		}
	}
	return ""
}

// Inject adds the injected arguments.
func (c *Contract) Inject(a Arguments, vars *Vars) (Arguments, error) {
	if len(c.inject) == 0 {
		return a, nil
	}
	raw, err := appendBindings(a.Raw, len(a.Values) == 0, c.inject, vars)
	if err != nil {
		return a, err
	}
	return c.ReadArguments(raw)
}

// Arguments gives the arguments of the check's lookup.
func (c Check) Arguments(vars *Vars) (jsontext.Value, error) {
	return appendBindings([]byte("{}"), true, c.args, vars)
}

func appendBindings(object []byte, empty bool, bindings []binding, vars *Vars) (jsontext.Value, error) {
	out := bytes.Clone(object[:bytes.LastIndexByte(object, '}')])
	for i, b := range bindings {
		value, err := b.value.Value(vars)
		if err != nil {
			return nil, fmt.Errorf("%s (%s): %w", b.name, b.value.Source, err)
		}
		if i > 0 || !empty {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, b.name)
		out = append(append(out, ':'), value...)
	}
	return append(out, '}'), nil
}
