package policy

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/action"
	"remit/internal/policy/contract"
)

var toolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// linkNarrow sets each of a server's narrow tools on its underlying tool.
func (s *server) linkNarrow(name string, found *problems) {
	for _, tool := range slices.Sorted(maps.Keys(s.contracts)) {
		c := s.contracts[tool]
		if c.Narrow == nil {
			continue
		}
		report := func(err error, keys ...string) {
			found.fail(err, append([]string{"servers", name, "tools", tool}, keys...)...)
		}
		if !toolName.MatchString(tool) {
			report(errors.New("the name of a narrow tool takes up to 64 letters, digits, _ and -"))
		}
		under := s.contracts[c.Narrow.Tool]
		if under == nil {
			report(fmt.Errorf(`%q needs a contract of its own, if only "hidden: true"`, c.Narrow.Tool), "call", "tool")
			continue
		}
		c.StandOn(under, report)
		s.narrow = append(s.narrow, tool)
	}
}

// NarrowTools gives the names of the tools that the owner publishes on a server, in order.
func (p *Policy) NarrowTools(server string) []string { return p.servers[server].narrow }

// Underlying gives an action under the name that its server knows.
func (p *Policy) Underlying(a action.Action) action.Action {
	if narrow := p.Contract(a, Tool{}).Narrow; narrow != nil {
		a.Name, a.Arguments = narrow.Tool, nil
	}
	return a
}

// hiddenTool refuses an agent's call as if there were no such tool.
func hiddenTool(c *Call) action.Decision {
	d := deny(action.Cause{
		Code: action.UnknownTool, Subject: c.Tool, Text: c.Tool + " is hidden from agents.",
		Remedy: `Its contract says "hidden: true".`,
	}, "There is no such tool. List the tools, and use one of those.")
	d.Firm = true
	return d
}

// A ground is what reading a call needs apart from its contract.
type ground struct {
	schema            *contract.Schema
	project, userHome string
}

// narrow builds a narrow tool's underlying call, whose paths, URLs and recipients are then its own.
func (c *Call) narrow(on ground) (err error) {
	if c.Underlying, err = c.build(c.vars, on); err != nil {
		return err
	}
	c.ground = on
	under := c.Underlying.Targets
	c.Paths, c.URLs, c.Recipients = union(c.Paths, under.Paths), union(c.URLs, under.URLs), union(c.Recipients, under.Recipients)
	if under.Base != "" {
		c.Base = under.Base
	}
	if under.fileURL != "" {
		c.fileURL = under.fileURL
	}
	return nil
}

func union[T comparable](own, more []T) []T {
	known := map[T]bool{}
	for _, value := range own {
		known[value] = true
	}
	return append(own, slices.DeleteFunc(slices.Clone(more), func(value T) bool { return known[value] })...)
}

func (c *Call) build(vars contract.Vars, on ground) (*Call, error) {
	narrow := c.Contract.Narrow
	arguments, err := narrow.Arguments(&vars)
	if _, mendable := errors.AsType[contract.ValueError](err); mendable {
		return nil, err
	} else if err != nil {
		return nil, ownError{err}
	}
	a := action.Action{Server: c.Action.Server, Name: narrow.Tool, Arguments: arguments}
	under := &Call{Action: a, Tool: a.Tool(), Contract: narrow.Under, vars: vars}
	mismatch, err := under.read(on.schema)
	if err = errors.Join(err, mismatch); err != nil {
		return nil, ownError{fmt.Errorf("its call does not fit %s: %w", under.Tool, err)}
	}
	return under, under.findTargets(on.schema, on.project, on.userHome)
}

// Rebuild gives a narrow tool's underlying arguments for its own with the withheld values filled in.
func (c *Call) Rebuild(filled jsontext.Value) (_ jsontext.Value, err error) {
	vars := c.vars
	if vars.Args, err = contract.Decode(filled); err != nil {
		return nil, err
	}
	under, err := c.build(vars, c.ground)
	if err != nil {
		return nil, err
	}
	return under.Forward, nil
}
