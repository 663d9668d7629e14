package settings

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

var bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func decodeTOML(text []byte) (root table, err error) {
	err = toml.Unmarshal(text, &root)
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := fault.Position()
		return nil, fmt.Errorf("line %d, column %d: %s", line, column, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return root, err
}

// A statement is a table's header, or a key with its value.
type statement struct {
	path, table       []string // from the root; table is the header in force
	header            bool
	start, value, end int // value is where that begins
	comments          []string
}

func statements(text []byte) (all []statement, err error) {
	parser := unstable.Parser{KeepComments: true}
	parser.Reset(text)
	var current []string
	for parser.NextExpression() {
		node := parser.Expression()
		if node.Kind == unstable.Comment {
			continue
		}
		s := statement{header: node.Kind != unstable.KeyValue}
		for keys := node.Key(); keys.Next(); {
			key := keys.Node()
			s.path, s.end = append(s.path, string(key.Data)), int(key.Raw.Offset+key.Raw.Length)
			if len(s.path) == 1 {
				s.start = int(key.Raw.Offset)
			}
		}
		if s.header {
			current = s.path
			s.start = len(bytes.TrimRight(bytes.TrimRight(text[:s.start], " \t"), "["))
			s.end = len(text) - len(bytes.TrimLeft(bytes.TrimLeft(text[s.end:], " \t"), "]"))
		} else {
			s.path, s.comments = slices.Concat(current, s.path), commentsIn(node.Value())
			s.value = len(text) - len(bytes.TrimLeft(text[s.end:], " \t="))
			s.end = int(node.Raw.Offset + node.Raw.Length)
		}
		s.table = current
		all = append(all, s)
	}
	return all, parser.Error()
}

func commentsIn(node *unstable.Node) (comments []string) {
	if node.Kind == unstable.Comment {
		comments = append(comments, strings.TrimRight(string(node.Data), "\r"))
	}
	for children := node.Children(); children.Next(); {
		comments = append(comments, commentsIn(children.Node())...)
	}
	return comments
}

func under(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

// A tomlEditor holds a file's text as it is edited.
type tomlEditor struct {
	text []byte
	eol  string
}

func editTOML(text []byte, eol string, edits []Edit) ([]byte, error) {
	t := &tomlEditor{text, eol}
	for _, e := range edits {
		if err := t.edit(e); err != nil {
			return nil, err
		}
	}
	return t.text, nil
}

func (t *tomlEditor) edit(e Edit) error {
	all, err := statements(t.text)
	if err != nil {
		return err
	}
	root, err := decodeTOML(t.text)
	if err != nil {
		return err
	}
	if root, err = with(root, e); err != nil {
		return err
	}
	for _, s := range all {
		// The key itself, or an inline table that holds it, is written afresh.
		if value, stays := find(root, s.path); stays && !s.header && under(e.Path, s.path) {
			t.splice(s.value, s.end, inline(value))
			t.splice(s.start, s.start, t.comments(s))
			return nil
		}
	}
	for _, s := range slices.Backward(all) {
		if under(s.path, e.Path) {
			t.remove(s)
		}
	}
	if value, stays := find(root, e.Path); stays {
		return t.add(e.Path, inline(value))
	}
	return nil
}

func (t *tomlEditor) splice(start, end int, text string) {
	t.text = slices.Concat(t.text[:start], []byte(text), t.text[end:])
}

func (t *tomlEditor) lineStart(at int) int { return bytes.LastIndexByte(t.text[:at], '\n') + 1 }

// lineEnd gives where the line's end begins.
func (t *tomlEditor) lineEnd(at int) int {
	if n := bytes.IndexAny(t.text[at:], "\r\n"); n >= 0 {
		return at + n
	}
	return len(t.text)
}

func (t *tomlEditor) indent(s statement) string { return string(t.text[t.lineStart(s.start):s.start]) }

// comments gives those inside a statement's value as lines to stand before it.
func (t *tomlEditor) comments(s statement) (lines string) {
	for _, comment := range s.comments {
		lines += comment + t.eol + t.indent(s)
	}
	return lines
}

func (t *tomlEditor) remove(s statement) {
	end := t.lineEnd(s.end)
	if comment := bytes.TrimSpace(t.text[s.end:end]); len(comment) > 0 {
		s.comments = append(s.comments, string(comment))
	}
	if len(s.comments) > 0 {
		t.splice(s.start, end, strings.Join(s.comments, t.eol+t.indent(s)))
		return
	}
	rest := bytes.TrimPrefix(bytes.TrimPrefix(t.text[end:], []byte("\r")), []byte("\n"))
	t.splice(t.lineStart(s.start), len(t.text)-len(rest), "")
}

// add writes a key after the last of its table's, or in a new table at the end.
func (t *tomlEditor) add(path []string, value string) error {
	all, err := statements(t.text)
	parent := path[:len(path)-1]
	for _, s := range slices.Backward(all) {
		if under(s.path, parent) && under(parent, s.table) {
			at := t.lineEnd(s.end)
			t.splice(at, at, t.eol+t.indent(s)+dotted(path[len(s.table):])+" = "+value)
			return err
		}
	}
	line := dotted(path[len(parent):]) + " = " + value + t.eol
	if len(parent) == 0 {
		t.splice(0, 0, line)
		return err
	}
	if len(t.text) > 0 && !bytes.HasSuffix(t.text, []byte("\n")) {
		t.text = append(t.text, t.eol...)
	}
	if len(t.text) > 0 {
		t.text = append(t.text, t.eol...)
	}
	t.text = append(t.text, "["+dotted(parent)+"]"+t.eol+line...)
	return err
}

func dotted(path []string) string {
	keys := slices.Clone(path)
	for i, key := range keys {
		if !bareKey.MatchString(key) {
			keys[i] = inline(key)
		}
	}
	return strings.Join(keys, ".")
}

// inline writes a value on one line. JSON's strings, numbers and truth values are TOML's too.
func inline(value any) string {
	var parts []string
	switch value := value.(type) {
	case table:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, dotted([]string{key})+" = "+inline(value[key]))
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	case []any:
		for _, item := range value {
			parts = append(parts, inline(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return strings.ReplaceAll(string(encode(value)), "\x7f", `\u007f`)
}
