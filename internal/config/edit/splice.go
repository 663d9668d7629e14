package edit

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const (
	byteOrderMark = "\uFEFF"
	defaultStep   = "  "
)

var (
	lineEnd = regexp.MustCompile(`\r\n|\r|\n`)

	errLayout = errors.New("its layout leaves no safe place for the new entries")
)

// A source is a file's text, with where each line lies in it.
type source struct {
	text   string
	lines  []string
	starts []int
	eol    string
}

func newSource(text string) *source {
	s := &source{text: text, eol: cmp.Or(lineEnd.FindString(text), "\n")}
	start := len(text) - len(strings.TrimPrefix(text, byteOrderMark))
	for _, end := range append(lineEnd.FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		s.lines, s.starts, start = append(s.lines, text[start:end[0]]), append(s.starts, start), end[1]
	}
	return s
}

func (s *source) root() (node ast.Node, err error) {
	file, err := parser.ParseBytes([]byte(strings.Join(s.lines, "\n")+"\n"), 0)
	if err != nil {
		return nil, errLayout // the parser's message would quote the file
	}
	for _, doc := range file.Docs {
		if doc.Body != nil && doc.Body.Type() != ast.DirectiveType {
			node = doc.Body
		}
	}
	return node, nil
}

// splice gives the text, which must be a valid config, with the addition inserted.
func splice(text string, a addition) (string, error) {
	s := newSource(text)
	node, err := s.root()
	if err != nil {
		return "", err
	}
	for {
		switch n := node.(type) {
		case *ast.AnchorNode:
			node = n.Value
		case *ast.SequenceNode:
			if n.IsFlowStyle {
				return s.intoFlow(n.Start, len(n.Values) == 0, a)
			}
			return s.belowBlock(n.Start.Position.Line-1, true, a), nil
		case *ast.MappingNode:
			i := slices.IndexFunc(n.Values, func(pair *ast.MappingValueNode) bool {
				return len(a.path) > 0 && pair.Key.GetToken().Value == a.path[0]
			})
			switch {
			case i >= 0:
				node, a.path = n.Values[i].Value, a.path[1:]
			case n.IsFlowStyle:
				return s.intoFlow(n.Start, len(n.Values) == 0, a)
			default:
				return s.belowBlock(n.Values[0].Key.GetToken().Position.Line-1, false, a), nil
			}
		default:
			return "", fmt.Errorf("%w, which would go under an alias", errLayout)
		}
	}
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " "))] }

// step is how far the file indents.
func (s *source) step() string {
	for _, line := range s.lines {
		if rest := strings.TrimSpace(line); indentOf(line) != "" && rest != "" && rest[0] != '#' {
			return indentOf(line)
		}
	}
	return defaultStep
}

// belowBlock adds to the end of the list or mapping that is written by indentation from a line on.
// Comments below it that are indented no further belong to what follows.
func (s *source) belowBlock(first int, isList bool, a addition) string {
	indent, last := indentOf(s.lines[first]), first
	for i := first; i < len(s.lines); i++ {
		rest, depth := strings.TrimSpace(s.lines[i]), len(indentOf(s.lines[i]))-len(indent)
		if rest == "" || depth <= 0 && rest[0] == '#' {
			continue
		}
		sibling := depth == 0 && (!isList || rest[0] == '-') && !strings.HasPrefix(rest, "...") && !strings.HasPrefix(rest, "---")
		if depth <= 0 && !sibling && rest[0] != ']' && rest[0] != '}' {
			break
		}
		last = i
	}
	return s.insert(s.starts[last]+len(s.lines[last]), s.eol+strings.Join(a.block(indent, s.step()), s.eol))
}

// intoFlow adds right after an opening bracket, where no comma has to be put into the owner's text.
func (s *source) intoFlow(open *token.Token, empty bool, a addition) (string, error) {
	row := open.Position.Line - 1
	column := bracketColumn(s.lines[row], open)
	if column < 0 {
		return "", errLayout
	}
	indent := indentOf(s.lines[row]) + s.step()
	var lines []string
	for i, e := range a.entries {
		if i < len(a.entries)-1 {
			e.text += ","
		}
		lines = append(lines, e.lines(indent)...)
	}
	text := s.eol + strings.Join(lines, s.eol)
	for i, key := range slices.Backward(a.path) {
		if a.list && i == len(a.path)-1 {
			text = key + ": [" + text + "]"
		} else {
			text = key + ": {" + text + "}"
		}
	}
	if rest := strings.TrimSpace(s.lines[row][column+1:]); !empty && rest != "" {
		text += "," + s.eol + indent
	} else if !empty {
		text += ","
	}
	return s.insert(s.starts[row]+column+1, text), nil
}

// bracketColumn finds a bracket in its line by counting those before it, in strings too, since the
// lexer's columns drift after escapes.
func bracketColumn(line string, open *token.Token) int {
	before := 0
	for t := open.Prev; t != nil && t.Position.Line == open.Position.Line; t = t.Prev {
		before += strings.Count(t.Value, open.Value)
	}
	parts := strings.SplitAfter(line, open.Value)
	if before >= len(parts)-1 {
		return -1
	}
	return len(strings.Join(parts[:before+1], "")) - 1
}

func (s *source) insert(at int, text string) string { return s.text[:at] + text + s.text[at:] }
