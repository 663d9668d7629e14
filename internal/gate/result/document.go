// Package result reads what a tool returned in the light of its contract. It is pure.
package result

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"remit/internal/policy/contract"
	"remit/internal/wire"
)

// Limits on text that is read as fields.
const (
	MaxYAML  = 1 << 20
	maxDepth = 128
)

// Value gives a result's structured content, or else its text, as JSON.
func Value(result wire.Object, format contract.Format) (jsontext.Value, error) {
	if structured := result.Get("structuredContent"); format == "" && structured != nil && structured.Kind() != 'n' {
		return structured, nil
	}
	// Only the first block: a later one is often a body or an attachment, which anyone can write.
	for _, block := range blocks(result) {
		if block.Text("type") == "text" {
			return parse(block.Text("text"), format)
		}
	}
	return nil, errors.New("it has no text")
}

func blocks(result wire.Object) []wire.Object {
	items, _ := wire.ParseArray(result.Get("content"))
	all := make([]wire.Object, len(items))
	for i, item := range items {
		all[i], _ = wire.ParseObject(item)
	}
	return all
}

func parse(text string, format contract.Format) (jsontext.Value, error) {
	value := jsontext.Value(strings.TrimSpace(text))
	if value.IsValid() {
		return value, nil
	}
	if format != contract.YAMLText {
		return nil, errors.New("its text is not JSON")
	} else if len(text) > MaxYAML {
		return nil, fmt.Errorf("its text is more YAML than Remit reads (%d MiB)", MaxYAML>>20)
	}
	// The config's parser is not used here: its cost grows with the square of a mapping's size.
	var document yaml.Node
	d := yaml.NewDecoder(strings.NewReader(text))
	if d.Decode(&document) != nil || len(document.Content) != 1 || !errors.Is(d.Decode(new(yaml.Node)), io.EOF) {
		return nil, errors.New("its text is not one YAML document")
	}
	c := converter{anchors: map[*yaml.Node]jsontext.Value{}, room: 8 * MaxYAML}
	return c.convert(document.Content[0], 0)
}

// A converter turns YAML into JSON itself, to keep number text and to bound what aliases expand to.
type converter struct {
	anchors map[*yaml.Node]jsontext.Value
	room    int
}

func (c *converter) convert(n *yaml.Node, depth int) (value jsontext.Value, err error) {
	switch {
	case depth > maxDepth:
		return nil, errors.New("its YAML is nested too deeply")
	case n.Kind == yaml.MappingNode:
		value, err = c.mapping(n.Content, depth)
	case n.Kind == yaml.SequenceNode:
		items := make([]jsontext.Value, len(n.Content))
		for i, item := range n.Content {
			if items[i], err = c.convert(item, depth+1); err != nil {
				return nil, err
			}
		}
		value = wire.Array(items...)
	case n.Kind == yaml.AliasNode:
		value = c.anchors[n.Alias]
		if c.room -= len(value); value == nil || c.room < 0 {
			return nil, errors.New("its YAML has an alias inside its own anchor, or aliases that expand too far")
		}
	case n.Tag == "!!null":
		value = jsontext.Value("null")
	case n.Style == 0 && n.Tag != "!!str" && jsontext.Value(n.Value).IsValid():
		value = jsontext.Value(n.Value)
	default:
		value = wire.String(n.Value)
	}
	if n.Anchor != "" {
		c.anchors[n] = value
	}
	return value, err
}

func (c *converter) mapping(pairs []*yaml.Node, depth int) (jsontext.Value, error) {
	object, met := wire.Object{}, map[string]bool{}
	for pair := range slices.Chunk(pairs, 2) {
		key := pair[0]
		if key.Kind != yaml.ScalarNode || met[key.Value] {
			return nil, errors.New("its YAML has a key that is repeated, or is not text")
		}
		value, err := c.convert(pair[1], depth+1)
		if err != nil {
			return nil, err
		}
		object, met[key.Value] = append(object, wire.Member{Name: key.Value, Value: value}), true
	}
	return object.JSON(), nil
}

// Select gives the values that a selector leads to. A list stands for its items.
func Select(v jsontext.Value, s contract.Selector) iter.Seq[jsontext.Value] {
	return func(yield func(jsontext.Value) bool) { selectFrom(v, s, 0, yield) }
}

func selectFrom(v jsontext.Value, s contract.Selector, depth int, yield func(jsontext.Value) bool) bool {
	switch {
	case depth > maxDepth:
	case v.Kind() == '[':
		items, _ := wire.ParseArray(v)
		for _, item := range items {
			if !selectFrom(item, s, depth+1, yield) {
				return false
			}
		}
	case len(s) == 0:
		return yield(v)
	case v.Kind() == '{':
		members, _ := wire.ParseObject(v)
		for _, m := range members {
			if (s[0] == "*" || s[0] == m.Name) && !selectFrom(m.Value, s[1:], depth+1, yield) {
				return false
			}
		}
	}
	return true
}
