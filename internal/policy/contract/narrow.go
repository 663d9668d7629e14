package contract

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Narrow is a tool that the owner publishes on top of one of the server's.
type Narrow struct {
	Tool        string // the underlying one
	InputSchema jsontext.Value
	Schema      *Schema
	// Under is the underlying tool's contract, of which the roles and inject apply.
	Under *Contract

	params   map[string]ParamSpec
	builders []builder
	carried  Roles // of the underlying arguments, whose paths, URLs and recipients are the narrow call's
}

func (k compiler) narrow(c *Contract) *Narrow {
	spec := c.Spec
	switch {
	case spec.Call == nil && (spec.Params != nil || spec.Description != ""):
		k.report(errors.New("description and params belong to a narrow tool, which needs a call"))
		return nil
	case spec.Call == nil:
		return nil
	case spec.Call.Tool == "":
		k.report(errors.New("name the server's tool under tool"), "call")
	case spec.Description == "" && !spec.Hidden:
		k.report(errors.New("a narrow tool needs a description, which is all that the model knows of it"))
	}
	n := &Narrow{Tool: spec.Call.Tool, InputSchema: k.inputSchema(spec.Params, c.Injected()), params: spec.Params}
	n.Schema = NewSchema(n.InputSchema)
	for _, name := range slices.Sorted(maps.Keys(spec.Call.Args)) {
		n.builders = append(n.builders, k.builder(c, name))
	}
	return n
}

// StandOn completes a narrow tool's contract with that of its underlying tool.
func (c *Contract) StandOn(under *Contract, report Report) {
	n := c.Narrow
	if under.Narrow != nil {
		report(fmt.Errorf("%q is a narrow tool; name one of the server's own", n.Tool), "call", "tool")
		return
	}
	c.Spec.Folders = cmp.Or(c.Spec.Folders, under.Spec.Folders)
	if under.Spec.IdempotencyKey != "" && c.Spec.IdempotencyKey == "" {
		report(fmt.Errorf("the contract of %s has an idempotency_key, so this one needs one too", n.Tool), "call", "tool")
	}
	n.Under = new(*under)
	given := under.Injected()
	for _, b := range n.builders {
		if given = append(given, b.name); slices.Contains(under.Injected(), b.name) {
			report(fmt.Errorf("the contract of %s injects %q already", n.Tool, b.name), "call", "args", b.name)
		} else if err := c.checkCode(b, under); err != nil {
			report(err, "call", "args", b.name)
		}
		if strings.HasPrefix(b.spec.URL, "http") {
			n.Under.roles = append(slices.Clip(n.Under.roles), roleRule{Selector{b.name}, URL.bit()})
		}
	}
	for _, name := range given {
		roles, deeper := enter(n.Under.roles, name)
		for _, rule := range deeper {
			roles |= rule.roles
		}
		n.carried |= roles & (Path.bit() | URL.bit() | Recipient.bit())
	}
}

// checkCode refuses CEL that could splice the model's text into a statement, a command or a URL.
func (c *Contract) checkCode(b builder, under *Contract) error {
	roles, _ := enter(under.roles, b.name)
	for _, role := range []Role{SQL, Command, URL} {
		if !roles.Has(role) && b.name != string(role) || !mentions(b.spec.CEL, "args") {
			continue
		}
		if name := plainArg.FindStringSubmatch(b.spec.CEL); name == nil || !slices.Contains(c.Spec.Args[name[1]], role) {
			remedy := fmt.Sprintf("pass on a whole argument that has the role %s", role)
			if role != Command {
				remedy = fmt.Sprintf("write a template, as in {%s: …{{args.name}}…}, or %s", role, remedy)
			}
			return fmt.Errorf("CEL does not keep a value from becoming part of the %s; %s", role, remedy)
		}
	}
	return nil
}

// Arguments gives the arguments of the underlying call. An error is the owner's, unless it is a ValueError.
func (n *Narrow) Arguments(vars *Vars) (jsontext.Value, error) {
	out := []byte("{")
	for _, b := range n.builders {
		value, err := b.build(n.params, vars)
		if err != nil {
			return nil, err
		} else if value == nil {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, b.name)
		out = append(append(out, ':'), value...)
	}
	return append(out, '}'), nil
}

// Faults parses the SQL templates, and says what is wrong with them.
func (n *Narrow) Faults() (faults []error) {
	for _, b := range n.builders {
		if err := b.fault(); err != nil {
			faults = append(faults, err)
		}
	}
	return faults
}

// Statements names the underlying arguments that SQL templates fill.
func (n *Narrow) Statements() (names []string) {
	for _, b := range n.builders {
		if b.statement != nil {
			names = append(names, b.name)
		}
	}
	return names
}
