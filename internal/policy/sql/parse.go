// Package sql reads statements with PostgreSQL's own parser. It bounds those that a model writes,
// and puts values into those that the owner writes.
//
// The parser is WebAssembly, which is compiled when the first statement arrives.
package sql

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/wasilibs/go-pgquery/parser"
	"google.golang.org/protobuf/encoding/protowire"
)

// The limits of one statement.
const (
	MaxBytes = 1 << 20
	// MaxWords counts everything but commas, strings and numbers. It bounds the nesting too, which
	// matters because the parser recurses, and does not survive running out of stack.
	MaxWords = 1500
)

// A node is a part of the parse tree, with the parser's own field names. Where a field can hold
// nodes of several kinds, each is wrapped as {"Kind": node}.
type node map[string]any

func asNode(v any) node {
	n, _ := v.(map[string]any)
	return n
}

func (n node) child(field string) node { return asNode(n[field]) }

func (n node) text(field string) string {
	text, _ := n[field].(string)
	return text
}

// list gives a field's nodes, whether it holds one or several.
func (n node) list(field string) (nodes []node) {
	items, several := n[field].([]any)
	if !several && n[field] != nil {
		items = []any{n[field]}
	}
	for _, item := range items {
		nodes = append(nodes, asNode(item))
	}
	return nodes
}

// names gives the parts of a dotted name.
func (n node) names(field string) (parts []string) {
	for _, part := range n.list(field) {
		parts = append(parts, part.child("String").text("sval"))
	}
	return parts
}

func (n node) unwrap() (kind string, inner node) {
	for kind := range n {
		return kind, n.child(kind)
	}
	return "", nil
}

// parse gives the one statement in text. Unless the text is the owner's, it may have no comments.
func parse(text string, comments bool) (statement node, err error) {
	switch {
	case len(text) > MaxBytes:
		return nil, fmt.Errorf("it is longer than Remit's limit of %d bytes", MaxBytes)
	case strings.Contains(text, "\x00") || !utf8.ValidString(text): // the parser would stop at a NUL
		return nil, errors.New("it holds a NUL, or bytes that are not UTF-8")
	}
	defer func() {
		if failure := recover(); failure != nil {
			statement, err = nil, fmt.Errorf("the parser failed on it: %.100v", failure)
		}
	}()
	if err := screen(text, comments); err != nil {
		return nil, err
	}
	raw, err := parser.ParseToJSON(text)
	if err != nil {
		return nil, syntaxError(err)
	}
	var tree node
	if err := json.Unmarshal([]byte(raw), &tree); err != nil {
		return nil, err
	}
	statements := tree.list("stmts")
	if len(statements) != 1 {
		return nil, fmt.Errorf("it holds %d statements; give exactly one", len(statements))
	}
	return statements[0].child("stmt"), nil
}

func syntaxError(err error) error {
	return fmt.Errorf("it is not valid PostgreSQL: %.200s", err.Error())
}

// screen looks at the tokens, which the scanner finds without recursion.
func screen(text string, comments bool) error {
	scanned, err := parser.ScanToProtobuf(text)
	if err != nil {
		return syntaxError(err)
	}
	words := 0
	for _, start := range tokenStarts(scanned) {
		switch token := text[start:]; {
		case !comments && (strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*")):
			return errors.New("it has a comment; remove it") // servers and other dialects end one elsewhere
		case !strings.ContainsAny(token[:1], ",'0123456789"):
			words++
		}
	}
	if words > MaxWords {
		return fmt.Errorf("it has more than %d words and signs, which is Remit's limit; make it simpler", MaxWords)
	}
	return nil
}

// tokenStarts reads a ScanResult. Its generated Go type is in a package that would bring in cgo.
func tokenStarts(result []byte) (starts []uint64) {
	const tokensField, startField = 2, 1
	for len(result) > 0 {
		field, _, tag := protowire.ConsumeTag(result)
		_, _, size := protowire.ConsumeField(result)
		if field == tokensField {
			var start uint64 // the field is left out when it is 0
			token, _ := protowire.ConsumeBytes(result[tag:])
			if first, _, tag := protowire.ConsumeTag(token); first == startField {
				start, _ = protowire.ConsumeVarint(token[tag:])
			}
			starts = append(starts, start)
		}
		result = result[size:]
	}
	return starts
}
