package contract

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// CheckKeys refuses a key that a schema with properties does not provide for. JSON Schema would
// let it pass, and a server may act on it though nobody judged it. The names in hidden are not
// offered in the message.
func (s *Schema) CheckKeys(values map[string]JSON, hidden []string) error {
	if s == nil {
		return nil
	}
	root := s.load().document
	return keyCheck{root, hidden, map[string]jsonschema.Regexp{}}.value(values, []JSON{root}, nil)
}

// Optional reports whether the schema lists the argument and never requires it.
func (s *Schema) Optional(name string) bool {
	if s == nil {
		return false
	}
	k := keyCheck{root: s.load().document}
	shapes := k.shapes([]JSON{k.root})
	return slices.Contains(propertyNames(shapes), name) && !slices.ContainsFunc(shapes, func(s shape) bool {
		required, _ := s["required"].([]JSON)
		return slices.Contains(required, JSON(name))
	})
}

type keyCheck struct {
	root     JSON
	hidden   []string
	patterns map[string]jsonschema.Regexp
}

// A shape is a schema object. A value's shapes are all those that could apply to it.
type shape = map[string]JSON

func (k keyCheck) value(value JSON, schemas []JSON, at []string) error {
	if len(schemas) == 0 {
		return nil
	}
	switch value := value.(type) {
	case map[string]JSON:
		return k.object(value, k.shapes(schemas), at)
	case []JSON:
		var items []JSON
		for _, s := range k.shapes(schemas) {
			items = appendSchemas(items, s, "items", "prefixItems", "additionalItems")
		}
		for _, item := range value {
			if err := k.value(item, items, at); err != nil {
				return err
			}
		}
	}
	return nil
}

func (k keyCheck) object(object map[string]JSON, shapes []shape, at []string) error {
	var known map[string]bool // folded; made when a key first needs it
	at = append(at, "")
	for name, value := range object {
		at[len(at)-1] = name
		schemas, declared, closed, open := k.member(name, shapes)
		if closed && !declared {
			if known == nil {
				known = map[string]bool{}
				for _, other := range propertyNames(shapes) {
					known[foldKey(other)] = true
				}
			}
			if !open || known[foldKey(name)] {
				return unknownKey(strings.Join(at, "."), slices.DeleteFunc(propertyNames(shapes), func(other string) bool {
					return len(at) == 1 && slices.Contains(k.hidden, other)
				}))
			}
		}
		if err := k.value(value, schemas, at); err != nil {
			return err
		}
	}
	return nil
}

// member gives the schemas of an object's member, and says whether a shape declares it, lists
// properties at all, or is open to it.
func (k keyCheck) member(name string, shapes []shape) (schemas []JSON, declared, closed, open bool) {
	for _, s := range shapes {
		properties, lists := s["properties"].(shape)
		closed = closed || lists
		if schema, ok := properties[name]; ok {
			schemas, declared = append(schemas, schema), true
			continue
		}
		patterns, _ := s["patternProperties"].(shape)
		for pattern, schema := range patterns {
			if k.patterns[pattern] == nil {
				k.patterns[pattern] = lenientPattern(pattern)
			}
			if k.patterns[pattern].MatchString(name) {
				schemas, open = append(schemas, schema), true
			}
		}
		for _, word := range []string{"additionalProperties", "unevaluatedProperties"} {
			if schema, ok := s[word]; ok && schema != false {
				schemas, open = append(schemas, schema), true
			}
		}
		_, elsewhere := s["$ref"].(string)
		open = open || elsewhere && k.resolve(s["$ref"]) == nil ||
			!lists && slices.ContainsFunc(appendSchemas(nil, s, "anyOf", "oneOf"), anyObject)
	}
	return schemas, declared, closed, open
}

// anyObject reports whether a schema is just {"type": "object"}.
func anyObject(schema JSON) bool {
	s, _ := schema.(shape)
	for word := range s {
		if word != "type" && word != "title" && word != "description" {
			return false
		}
	}
	return s["type"] == "object"
}

func unknownKey(name string, known []string) error {
	if len(known) == 0 {
		return fmt.Errorf("%.80q is not an argument of this tool", name)
	}
	return fmt.Errorf("%.80q is not an argument of this tool; it takes %.400s", name, strings.Join(known, ", "))
}

func propertyNames(shapes []shape) []string {
	var names []string
	for _, s := range shapes {
		properties, _ := s["properties"].(shape)
		names = slices.AppendSeq(names, maps.Keys(properties))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// shapes follows references and combinations. Each reference is followed once, so cycles end.
func (k keyCheck) shapes(schemas []JSON) []shape {
	var shapes []shape
	var followed []string
	for queue := slices.Clone(schemas); len(queue) > 0; queue = queue[1:] {
		s, ok := queue[0].(shape)
		if !ok {
			continue
		}
		shapes = append(shapes, s)
		queue = appendSchemas(queue, s, "allOf", "anyOf", "oneOf", "then", "else")
		for _, word := range []string{"dependentSchemas", "dependencies"} {
			dependent, _ := s[word].(shape)
			queue = slices.AppendSeq(queue, maps.Values(dependent))
		}
		if ref, ok := s["$ref"].(string); ok && !slices.Contains(followed, ref) {
			followed, queue = append(followed, ref), append(queue, k.resolve(ref))
		}
	}
	return shapes
}

func appendSchemas(to []JSON, s shape, keywords ...string) []JSON {
	for _, word := range keywords {
		switch v := s[word].(type) {
		case []JSON:
			to = append(to, v...)
		case shape:
			to = append(to, v)
		}
	}
	return to
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// resolve follows a JSON pointer into the schema, and gives nil for any other reference.
func (k keyCheck) resolve(ref JSON) JSON {
	text, _ := ref.(string)
	text, _ = url.PathUnescape(text)
	steps := strings.Split(text, "/")
	if steps[0] != "#" {
		return nil
	}
	at := k.root
	for _, step := range steps[1:] {
		list, _ := at.([]JSON)
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(list) {
			at = list[i]
			continue
		}
		object, _ := at.(shape)
		at = object[pointerEscapes.Replace(step)]
	}
	return at
}
