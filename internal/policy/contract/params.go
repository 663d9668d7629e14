package contract

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// What bounds a param that has no max.
const (
	defaultMaxLength = 10_000
	defaultMaxItems  = 100
)

// inputSchema makes the strict JSON Schema of a narrow tool. As in a server's own, the injected
// arguments are in it, and are taken out when it is listed.
func (k compiler) inputSchema(params map[string]ParamSpec, injected []string) jsontext.Value {
	properties, required := shape{}, []string{}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if slices.Contains(injected, name) {
			k.report(fmt.Errorf("%q is injected, so the model cannot give it; remove it here", name), "params", name)
		}
		if properties[name] = k.param(params[name], "params", name); !params[name].Optional {
			required = append(required, name)
		}
	}
	for _, name := range injected {
		properties[name] = shape{}
	}
	raw, _ := json.Marshal(shape{"type": "object", "properties": properties, "required": required, "additionalProperties": false}) // param has checked its numbers
	return raw
}

func (k compiler) param(p ParamSpec, at ...string) shape {
	refuse := func(err error, key string) { k.report(err, append(slices.Clip(at), key)...) }
	kind := cmp.Or(p.Type, "string")
	s, least, most := shape{"type": kind}, "minimum", "maximum"
	switch kind {
	case "string":
		if least, most = "minLength", "maxLength"; p.Enum == nil {
			s[most] = defaultMaxLength
		}
	case "list":
		s["type"], s["items"] = "array", k.param(*cmp.Or(p.Items, &ParamSpec{}), append(slices.Clip(at), "items")...)
		least, most, s["maxItems"] = "minItems", "maxItems", defaultMaxItems
	case "integer", "number", "boolean":
	default:
		refuse(fmt.Errorf("unknown type %.40q; write string, integer, number, boolean or list", kind), "type")
		return s
	}
	numeric := kind == "integer" || kind == "number"
	for _, key := range []struct {
		name        string
		given, fits bool
	}{
		{"enum", p.Enum != nil, numeric || kind == "string"}, {"pattern", p.Pattern != "", kind == "string"},
		{"min", p.Min != "", kind != "boolean"}, {"max", p.Max != "", kind != "boolean"}, {"items", p.Items != nil, kind == "list"},
	} {
		if key.given && !key.fits {
			refuse(fmt.Errorf("%s does not apply to the type %s", key.name, kind), key.name)
		}
	}
	number := func(text, key string) JSON {
		value, _ := Decode([]byte(text))
		if _, isNumber := value.(json.Number); !isNumber {
			refuse(fmt.Errorf("%.40q is not a number", text), key)
		} else if _, err := strconv.ParseUint(text, 10, 31); err != nil && !numeric {
			refuse(errors.New("a length is a whole number, from 0"), key)
		}
		return value
	}
	if p.Min != "" {
		s[least] = number(p.Min, "min")
	}
	if p.Max != "" {
		s[most] = number(p.Max, "max")
	}
	if p.Enum != nil {
		values := []JSON{}
		for _, text := range p.Enum {
			if values = append(values, text); numeric {
				values[len(values)-1] = number(text, "enum")
			}
		}
		s["enum"] = values
	}
	// A schema leaves a pattern that Go cannot compile to the server, which never sees this one.
	if _, err := regexp.Compile(p.Pattern); err != nil {
		refuse(err, "pattern")
	} else if p.Pattern != "" {
		s["pattern"] = "^(?:" + p.Pattern + ")$"
	}
	if p.Description != "" {
		s["description"] = p.Description
	}
	return s
}
