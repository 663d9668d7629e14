// Package result reads what a tool returned in the light of its contract. It is pure.
package result

import (
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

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
	} else if format != contract.YAMLText {
		return nil, errors.New("its text is not JSON")
	} else if len(text) > MaxYAML || strings.Count(text, "[")+strings.Count(text, "{") > 20_000 {
		return nil, fmt.Errorf("its text is more YAML than Remit reads (%d MiB)", MaxYAML>>20)
	}
	file, err := parser.ParseBytes([]byte(text), 0)
	if err != nil || len(file.Docs) != 1 || file.Docs[0].Body == nil {
		return nil, errors.New("its text is not one YAML document")
	}
	c := converter{anchors: map[string]jsontext.Value{}, room: 8 * MaxYAML}
	return c.convert(file.Docs[0].Body, 0)
}

// A converter turns YAML into JSON itself, to keep number text and to bound what aliases expand to.
type converter struct {
	anchors map[string]jsontext.Value
	room    int
}

func (c *converter) convert(node ast.Node, depth int) (value jsontext.Value, err error) {
	if depth > maxDepth {
		return nil, errors.New("its YAML is nested too deeply")
	}
	switch n := node.(type) {
	case *ast.MappingNode:
		object := wire.Object{}
		for _, pair := range n.Values {
			if value, err = c.convert(pair.Value, depth+1); err != nil {
				return nil, err
			}
			object = append(object, wire.Member{Name: pair.Key.GetToken().Value, Value: value})
		}
		return object.JSON(), nil
	case *ast.SequenceNode:
		items := make([]jsontext.Value, len(n.Values))
		for i, item := range n.Values {
			if items[i], err = c.convert(item, depth+1); err != nil {
				return nil, err
			}
		}
		return wire.Array(items...), nil
	case *ast.AnchorNode:
		value, err = c.convert(n.Value, depth+1)
		c.anchors[n.Name.GetToken().Value] = value
		return value, err
	case *ast.AliasNode:
		value = c.anchors[n.Value.GetToken().Value]
		if c.room -= len(value); value == nil || c.room < 0 {
			return nil, errors.New("its YAML has an unknown alias, or aliases that expand too far")
		}
		return value, nil
	case *ast.TagNode:
		return c.convert(n.Value, depth+1)
	case nil, *ast.NullNode:
		return jsontext.Value("null"), nil
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		if value = jsontext.Value(n.GetToken().Value); value.IsValid() {
			return value, nil
		}
		return wire.String(string(value)), nil
	}
	var text string
	err = yaml.NodeToValue(node, &text)
	return wire.String(text), err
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
