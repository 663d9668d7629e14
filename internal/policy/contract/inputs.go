package contract

import (
	"maps"
	"slices"
	"strings"
)

// The limits of the search for a schema's inputs. A schema can refer to itself.
const (
	maxInputDepth = 6
	maxInputs     = 2000
)

// An Input is a place in a tool's arguments at which the model can put a value.
type Input struct {
	At     Selector
	Roles  Roles
	Format string // the schema's, such as "uri"
	Free   bool   // it takes any text, as opposed to a number, a flag or one of a list
}

func (in Input) String() string { return strings.Join(in.At, ".") }

// Inputs lists what the model can give under a schema, or without one what the contract names. It
// reports whether the list is complete: if not, the model may be able to give more.
func (c *Contract) Inputs(s *Schema) (inputs []Input, complete bool) {
	if c.Narrow != nil {
		s = c.Narrow.Schema
	}
	w := inputWalk{left: maxInputs, complete: s != nil}
	if s != nil {
		w.root = s.load().document
		w.walk([]JSON{w.root}, nil)
	}
	if !w.complete {
		for _, name := range slices.Sorted(maps.Keys(c.Spec.Args)) {
			at, _ := ParseSelector(name) // the contract has been compiled
			if !slices.ContainsFunc(w.found, func(in Input) bool { return in.At.within(at) }) {
				w.found = append(w.found, Input{At: at, Free: true})
			}
		}
	}
	injected := c.Injected()
	for _, in := range w.found {
		if slices.Contains(injected, in.At[0]) {
			continue
		}
		rules := c.roles
		for _, name := range in.At {
			var more Roles
			more, rules = enter(rules, name)
			in.Roles |= more
		}
		inputs = append(inputs, in)
	}
	return inputs, w.complete
}

type inputWalk struct {
	keyCheck
	found    []Input
	left     int
	complete bool
}

func (w *inputWalk) walk(schemas []JSON, at Selector) {
	if w.left--; w.left < 0 {
		w.complete = false
		return
	}
	shapes := w.shapes(schemas)
	for level, depth := shapes, 0; len(level) > 0 && depth < maxInputDepth; depth++ { // a list stands for its items
		var items []JSON
		for _, s := range level {
			items = appendSchemas(items, s, "items", "prefixItems")
		}
		level = w.shapes(items)
		shapes = append(shapes, level...)
	}
	names := propertyNames(shapes)
	if _, _, closed, open := w.member("\x00", shapes); open || !closed && len(at) == 0 {
		w.complete = false
	}
	if len(at) > 0 && (len(names) == 0 || len(at) == maxInputDepth) {
		w.found = append(w.found, leafInput(shapes, at))
		return
	}
	for _, name := range names {
		inner, _, _, _ := w.member(name, shapes)
		w.walk(inner, append(slices.Clone(at), name))
	}
}

func leafInput(shapes []shape, at Selector) Input {
	in, typed := Input{At: at}, false
	for _, s := range shapes {
		if format, ok := s["format"].(string); ok {
			in.Format = format
		}
		types, isList := s["type"].([]JSON)
		if !isList {
			types = []JSON{s["type"]}
		}
		listed := s["enum"] != nil || s["const"] != nil
		typed = typed || listed || s["type"] != nil && s["type"] != "array"
		in.Free = in.Free || !listed && (slices.Contains(types, "string") || slices.Contains(types, "object"))
	}
	in.Free = in.Free || !typed
	return in
}
