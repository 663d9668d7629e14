package yamlfile

import "github.com/goccy/go-yaml/token"

// Limits on a file's shape. The parser's cost grows faster than each of these, so they are checked
// on the tokens, before it runs.
const (
	MaxDepth    = 32      // lists and mappings inside one another
	MaxKeys     = 5000    // keys of one mapping
	MaxKeyBytes = 256     // length of one key
	MaxValues   = 100_000 // keys and values, with every alias expanded
)

// A level is a list or mapping that is written by indentation and still open.
type level struct{ column, keys int }

// screen refuses what the parser should not be given, and reports whether the tokens may go on.
func (d *Document) screen(tokens token.Tokens) bool {
	var (
		open         []level
		flow, values int
		begun, ended bool
		directive    int // the line of the last %YAML directive
		previous     *token.Token
	)
	enter := func(t *token.Token) *level {
		column := t.Position.Column
		for len(open) > 0 && open[len(open)-1].column > column {
			open = open[:len(open)-1]
		}
		if len(open) == 0 || open[len(open)-1].column < column {
			open = append(open, level{column: column})
		}
		return &open[len(open)-1]
	}
	for _, t := range tokens {
		if t.Type == token.DirectiveType {
			directive = t.Position.Line
		}
		if t.Type == token.CommentType || t.Position.Line == directive {
			continue
		}
		switch t.Type {
		case token.DocumentHeaderType, token.DocumentEndType:
			ended = begun
			continue
		case token.TagType:
			d.fail(position(t), "%s", bangHint)
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow = max(flow-1, 0)
		case token.SequenceEntryType, token.MappingKeyType:
			enter(t)
		case token.CollectEntryType:
		case token.MappingValueType:
			if previous == nil {
				break
			}
			if len(previous.Value) > MaxKeyBytes {
				d.fail(position(previous), "a key is longer than the limit of %d bytes", MaxKeyBytes)
			}
			if flow == 0 {
				l := enter(previous)
				if l.keys++; l.keys > MaxKeys {
					d.fail(position(previous), "a mapping has more than the limit of %d keys", MaxKeys)
				}
			}
		default:
			values++
		}
		switch {
		case ended:
			d.fail(position(t), "a second YAML document begins here; remove the --- or ... above it")
		case len(open)+flow > MaxDepth:
			d.fail(position(t), "this is nested deeper than the limit of %d levels", MaxDepth)
		case values > MaxValues:
			d.fail(position(t), "the file has more than the limit of %d values", MaxValues)
		}
		if len(d.faults) > 0 {
			return false
		}
		begun, previous = true, t
	}
	return true
}
