package yamlfile

import (
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/token"
)

// Limits on a file's shape. The parser's cost grows faster than each of these, so they are checked
// on the tokens, before it runs.
const (
	MaxDepth    = 32      // lists and mappings inside one another
	MaxKeys     = 5000    // keys of one mapping
	MaxKeyBytes = 256     // length of one key
	MaxValues   = 100_000 // keys and values, with every alias expanded

	maxEmpty = 200 // keys and items with no value; each is a fault, reported singly up to here
)

// A level is a list or mapping that is written by indentation and still open.
type level struct{ column, keys int }

// A shape follows a file's structure from its tokens alone.
type shape struct {
	open          []level
	flow          []token.Type // the brackets and braces that are open
	values, empty int
	last, before  *token.Token // the two tokens before this one
}

// screen refuses what the parser should not be given, and reports whether the tokens may go on.
func (d *Document) screen(tokens token.Tokens) bool {
	s := shape{last: &token.Token{}, before: &token.Token{}}
	var begun, ended bool
	var directive int // the line of the last %YAML directive
	for _, t := range tokens {
		switch {
		case t.Type == token.DirectiveType:
			directive = t.Position.Line
		case t.Type == token.CommentType, t.Position.Line == directive:
		case t.Type == token.DocumentHeaderType, t.Type == token.DocumentEndType:
			ended = begun
		case ended:
			d.fail(position(t), "a second YAML document begins here; remove the --- or ... above it")
			return false
		default:
			if fault := s.next(t); fault != "" {
				d.fail(position(t), "%s", fault)
				return false
			}
			begun, s.before, s.last = true, s.last, t
		}
	}
	return true
}

// next takes in one token, and says what is wrong with it, if anything.
func (s *shape) next(t *token.Token) string {
	if s.followsEmpty(t) {
		s.empty++
	}
	switch t.Type {
	case token.TagType:
		return bangHint
	case token.MappingKeyType:
		return `a key marked with ? is not supported; write "key: value", or put the text in quotes`
	case token.SequenceStartType, token.MappingStartType:
		s.flow = append(s.flow, t.Type)
	case token.SequenceEndType, token.MappingEndType:
		s.flow = s.flow[:max(len(s.flow)-1, 0)]
	case token.SequenceEntryType:
		s.enter(t)
	case token.CollectEntryType:
	case token.MappingValueType:
		if len(s.last.Value) > MaxKeyBytes {
			return fmt.Sprintf("a key is longer than the limit of %d bytes", MaxKeyBytes)
		}
		if len(s.flow) == 0 {
			l := s.enter(s.last)
			if l.keys++; l.keys > MaxKeys {
				return fmt.Sprintf("a mapping has more than the limit of %d keys", MaxKeys)
			}
		}
	default:
		s.values++
	}
	switch {
	case losesTab(t, s.last):
		return `this value holds a tab; use a space, or write \t inside double quotes`
	case len(s.open)+len(s.flow) > MaxDepth:
		return fmt.Sprintf("this is nested deeper than the limit of %d levels", MaxDepth)
	case s.values > MaxValues:
		return fmt.Sprintf("the file has more than the limit of %d values", MaxValues)
	case s.empty > maxEmpty:
		return fmt.Sprintf("more than %d keys and items have no value; give each one, or remove them", maxEmpty)
	}
	return ""
}

// enter gives the level of a key or a list item, and closes those that are indented further.
func (s *shape) enter(t *token.Token) *level {
	column := position(t).Column
	for len(s.open) > 0 && s.open[len(s.open)-1].column > column {
		s.open = s.open[:len(s.open)-1]
	}
	if len(s.open) == 0 || s.open[len(s.open)-1].column < column {
		s.open = append(s.open, level{column: column})
	}
	return &s.open[len(s.open)-1]
}

// followsEmpty reports whether t shows that the key or item before it has no value.
func (s *shape) followsEmpty(t *token.Token) bool {
	if len(s.flow) > 0 {
		if t.Type != token.CollectEntryType && t.Type != token.MappingEndType {
			return false
		}
		loneKey := s.flow[len(s.flow)-1] == token.MappingStartType && s.last.Indicator != token.FlowCollectionIndicator &&
			(s.before.Type == token.CollectEntryType || s.before.Type == token.MappingStartType)
		return loneKey || s.last.Type == token.MappingValueType
	}
	if s.last.Type != token.MappingValueType && s.last.Type != token.SequenceEntryType {
		return false
	}
	indent := t.Position.Column - s.open[len(s.open)-1].column
	listUnderKey := s.last.Type == token.MappingValueType && t.Type == token.SequenceEntryType
	return indent < 0 || indent == 0 && !listUnderKey
}

// losesTab reports whether t has a tab where the lexer drops it or what follows it.
func losesTab(t, last *token.Token) bool {
	block := last.Type == token.LiteralType || last.Type == token.FoldedType
	return !block && (t.Type == token.StringType || t.Type == token.DoubleQuoteType) &&
		strings.Contains(strings.TrimSpace(t.Origin), "\t")
}
