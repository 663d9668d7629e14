package contract

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// CheckKeys refuses a key that a schema with properties does not provide for. JSON Schema would
// let it pass, and a server may act on it though nobody judged it. The names in hidden are not
// offered in the message.
func (s *Schema) CheckKeys(values map[string]JSON, hidden []string) error {
	if s == nil {
		return nil
	}
	root := s.load().document
	return keyCheck{root, hidden}.value(values, []JSON{root}, "")
}

type keyCheck struct {
	root   JSON
	hidden []string
}

// A shape is a schema object. A value's shapes are all those that could apply to it.
type shape = map[string]JSON

func (k keyCheck) value(value JSON, schemas []JSON, at string) error {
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

func (k keyCheck) object(object map[string]JSON, shapes []shape, at string) error {
	for name, value := range object {
		var schemas []JSON
		closed, open, declared := false, false, false
		for _, s := range shapes {
			properties, lists := s["properties"].(shape)
			closed = closed || lists
			if schema, ok := properties[name]; ok {
				schemas, declared = append(schemas, schema), true
				continue
			}
			patterns, _ := s["patternProperties"].(shape)
			for pattern, schema := range patterns {
				if re, _ := lenientPattern(pattern); re.MatchString(name) {
					schemas, open = append(schemas, schema), true
				}
			}
			for _, word := range []string{"additionalProperties", "unevaluatedProperties"} {
				if schema, ok := s[word]; ok && schema != false {
					schemas, open = append(schemas, schema), true
				}
			}
			_, elsewhere := s["$ref"].(string)
			open = open || elsewhere && k.resolve(s["$ref"]) == nil
		}
		if closed && !declared {
			known := k.names(shapes, at)
			if !open || slices.ContainsFunc(known, func(other string) bool { return strings.EqualFold(other, name) }) {
				return unknownKey(at+name, known)
			}
		}
		if err := k.value(value, schemas, at+name+"."); err != nil {
			return err
		}
	}
	return nil
}

func unknownKey(name string, known []string) error {
	if len(known) == 0 {
		return fmt.Errorf("%.80q is not an argument of this tool", name)
	}
	return fmt.Errorf("%.80q is not an argument of this tool; it takes %.400s", name, strings.Join(known, ", "))
}

func (k keyCheck) names(shapes []shape, at string) []string {
	var names []string
	for _, s := range shapes {
		properties, _ := s["properties"].(shape)
		names = slices.AppendSeq(names, maps.Keys(properties))
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return at == "" && slices.Contains(k.hidden, name) })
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
		if dependent, ok := s["dependentSchemas"].(shape); ok {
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
