package contract

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// MaxSchemaSteps bounds one check against a schema. A step is one value against one subschema, and
// counts for more the deeper the value lies.
const MaxSchemaSteps = 4_000_000

// MaxSchemaParts bounds the objects and booleans in a schema that Remit checks values against.
const MaxSchemaParts = 10_000

// compilable reports whether the library can be trusted with a server's schema. Its work grows with
// the square of the parts and the cube of the depth, and it panics on a number that it cannot hold.
func compilable(part JSON, depth int, room *int) bool {
	var inner []JSON
	switch part := part.(type) {
	case json.Number:
		return checkNumber(string(part)) == nil
	case bool:
		*room--
	case map[string]JSON:
		*room--
		inner = slices.Collect(maps.Values(part))
	case []JSON:
		inner = part
	}
	return *room >= 0 && depth <= MaxDepth && !slices.ContainsFunc(inner, func(v JSON) bool { return !compilable(v, depth+1, room) })
}

// An effort counts the steps that validation could take. The validator cannot be stopped, and a
// recursive anyOf doubles its work at each level of a value.
type effort struct{ left int }

// fits charges for checking value against s. The schemas in open are already being applied to it.
func (e *effort) fits(s *jsonschema.Schema, value JSON, depth int, open []*jsonschema.Schema) bool {
	if s == nil || slices.Contains(open, s) {
		return true
	}
	e.left -= 1 + depth/4
	same := func(schemas ...*jsonschema.Schema) {
		for _, other := range schemas {
			if other != nil && e.left >= 0 {
				e.fits(other, value, depth, append(open, s))
			}
		}
	}
	inner := func(item JSON, schemas ...*jsonschema.Schema) {
		for _, other := range schemas {
			if e.left >= 0 {
				e.fits(other, item, depth+1, nil)
			}
		}
	}
	same(s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else)
	same(s.AllOf...)
	same(s.AnyOf...)
	same(s.OneOf...)
	if s.DynamicRef != nil {
		same(s.DynamicRef.Ref)
	}
	switch value := value.(type) {
	case map[string]JSON:
		e.left -= len(value) / 8
		for name, item := range value {
			same(s.DependentSchemas[name], single(s.Dependencies[name]))
			if declared, ok := s.Properties[name]; ok {
				inner(item, declared)
			} else {
				inner(item, single(s.AdditionalProperties), s.UnevaluatedProperties)
			}
			for pattern, other := range s.PatternProperties {
				if pattern.MatchString(name) {
					inner(item, other)
				}
			}
		}
	case []JSON:
		e.left -= len(value) / 8
		first, ok := s.Items.([]*jsonschema.Schema)
		if !ok {
			first = s.PrefixItems
		}
		for i, item := range value {
			if inner(item, s.Contains); i < len(first) {
				inner(item, first[i])
			} else {
				inner(item, s.Items2020, single(s.Items), single(s.AdditionalItems), s.UnevaluatedItems)
			}
		}
	}
	return e.left >= 0
}

// single gives a keyword's schema, where the keyword may also hold a list or a boolean.
func single(keyword any) *jsonschema.Schema {
	s, _ := keyword.(*jsonschema.Schema)
	return s
}
