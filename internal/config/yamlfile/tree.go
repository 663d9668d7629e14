package yamlfile

import (
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

type kind uint8

const (
	faulty kind = iota // already reported
	null
	scalar
	list
	mapping
)

// A node is a value with its aliases and merge keys resolved. Aliases share their anchor's children.
type node struct {
	kind    kind
	at      Position
	text    string // of a scalar, or a null as it was written
	items   []*node
	entries []entry
	index   map[string]int // into entries
	size    int            // the values inside once aliases are expanded, counted up to just past MaxValues
}

type entry struct {
	key   string
	at    Position
	value *node
}

func (n *node) add(e entry) {
	n.index[e.key] = len(n.entries)
	n.entries = append(n.entries, e)
}

func (n *node) count(child *node) { n.size = min(n.size+child.size+1, MaxValues+1) }

// A builder turns the parser's tree into nodes.
type builder struct {
	*Document
	anchors map[string]*node
	merged  int // entries copied by merge keys
}

func (b *builder) build(source ast.Node) *node {
	n := &node{at: position(source.GetToken())}
	switch source := source.(type) {
	case *ast.AnchorNode:
		n = b.build(source.Value)
		b.anchors[source.Name.GetToken().Value] = n // only now, so that no value can hold itself
	case *ast.AliasNode:
		if anchor := b.anchors[source.Value.GetToken().Value]; anchor != nil {
			alias := *anchor
			alias.at = n.at
			return &alias
		}
		b.fail(n.at, "no anchor above has this name: %s", starHint)
	case *ast.MappingNode:
		b.mapping(n, source.Values)
		if !source.IsFlowStyle && len(source.Values) > 0 {
			n.at = position(source.Values[0].Key.GetToken())
		}
	case *ast.MappingValueNode:
		b.mapping(n, []*ast.MappingValueNode{source})
	case *ast.SequenceNode:
		b.list(n, source)
	case *ast.NullNode:
		n.kind = null
		if source.Token.Type != token.ImplicitNullType {
			n.text = source.Token.Value
		}
	case *ast.LiteralNode:
		n.kind, n.text = scalar, source.Value.Value
	case ast.ScalarNode:
		switch t := source.GetToken(); {
		case plain(source) && curlyQuoted.MatchString(t.Value):
			b.fail(n.at, "%s", quoteHint)
		case t.Type == token.DoubleQuoteType && escapedDrive.MatchString(t.Value):
			b.fail(n.at, "%s", escapeHint)
		default:
			n.kind, n.text = scalar, t.Value
		}
	default:
		b.fail(n.at, "this kind of YAML value is not supported")
	}
	return n
}

// plain reports whether a node is text with no quotes around it.
func plain(n ast.Node) bool {
	return n.Type() == ast.StringType && n.GetToken().Type == token.StringType
}

func (b *builder) list(n *node, source *ast.SequenceNode) {
	n.kind = list
	for _, value := range source.Values {
		item := b.build(value)
		if source.IsFlowStyle && plain(value) && strings.ContainsAny(item.text, "，、") {
			b.fail(item.at, "%s", commaHint)
			item.kind = faulty
		}
		n.items = append(n.items, item)
		n.count(item)
	}
}

func (b *builder) mapping(n *node, pairs []*ast.MappingValueNode) {
	n.kind, n.index = mapping, make(map[string]int, len(pairs))
	var bases []*node
	for _, pair := range pairs {
		key, value := b.build(pair.Key), b.build(pair.Value)
		n.count(value)
		first, repeated := n.index[key.text]
		switch {
		case pair.Key.IsMergeKey() && value.kind == list:
			bases = append(bases, value.items...)
		case pair.Key.IsMergeKey():
			bases = append(bases, value)
		case key.kind == faulty:
		case key.kind != scalar && key.text == "":
			b.fail(key.at, "a key must be text")
		case strings.TrimLeft(key.text, "\u00a0\u3000") != key.text:
			b.fail(key.at, "%s", spaceHint)
		case repeated:
			b.fail(key.at, "duplicate key %s; it is also on line %d", Quote(key.text), n.entries[first].at.Line)
		default:
			n.add(entry{key.text, key.at, value})
		}
		if n.size > MaxValues || b.merged > MaxValues {
			n.size = MaxValues + 1 // Decode refuses the file
			return
		}
	}
	for _, base := range bases {
		b.merge(n, base)
	}
}

// merge gives n the entries of base that it does not have yet.
func (b *builder) merge(n, base *node) {
	if b.merged += len(base.entries) + 1; b.merged > MaxValues {
		n.size = MaxValues + 1
		return
	}
	if base.kind != mapping && base.kind != faulty {
		b.fail(base.at, "<< takes a mapping, or a list of mappings")
	}
	for _, e := range base.entries {
		if _, own := n.index[e.key]; !own {
			n.add(e)
		}
	}
}
