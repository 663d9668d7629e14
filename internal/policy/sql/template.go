package sql

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// A Template is the owner's statement, with gaps for values. Servers take only text, so each value
// is written as a literal, and the result is parsed to prove that it is still the same statement.
type Template struct {
	pieces []string // a gap lies between each two
	shape  func() (node, error)
}

// NewTemplate makes a template, which is parsed when it is first used.
func NewTemplate(pieces []string, readOnly bool) *Template {
	t := &Template{pieces: pieces}
	t.shape = sync.OnceValues(func() (node, error) { return t.parse(readOnly) })
	return t
}

// Fault says what is wrong with the template itself, or is nil.
func (t *Template) Fault() error {
	_, err := t.shape()
	return err
}

func (t *Template) join(gaps []string) string {
	var text strings.Builder
	for i, gap := range gaps {
		text.WriteString(t.pieces[i] + gap)
	}
	return text.String() + t.pieces[len(gaps)]
}

// writes are the kinds and fields that a read-only statement lacks.
var writes = []string{"InsertStmt", "UpdateStmt", "DeleteStmt", "MergeStmt", "CallStmt", "intoClause", "lockingClause"}

// parse reads the template with a parameter in each gap, since one can stand only where a value can.
func (t *Template) parse(readOnly bool) (node, error) {
	gaps := make([]string, len(t.pieces)-1)
	for i := range gaps {
		gaps[i] = fmt.Sprint("$", i+1)
	}
	statement, err := parse(t.join(gaps), true)
	if err != nil {
		return nil, err
	} else if kind, _ := statement.unwrap(); kind != "SelectStmt" && !slices.Contains(writes, kind) {
		return nil, errors.New("it must be a SELECT, INSERT, UPDATE, DELETE, MERGE or CALL")
	}
	var found []string
	each(statement, func(n node, field string) {
		switch {
		case field == "ParamRef":
			found = append(found, fmt.Sprint("$", n.child(field)["number"]))
		case readOnly && slices.Contains(writes, field):
			err = errors.New("it writes or takes locks, but the tool's effect says that it only reads")
		case field == "SortBy" && n.child(field).child("node")["ParamRef"] != nil,
			(field == "groupClause" || field == "distinctClause") && slices.ContainsFunc(n.list(field), isGap):
			err = errors.New("a placeholder may not stand alone in ORDER BY, GROUP BY or DISTINCT ON, where a number picks a column")
		}
	})
	slices.Sort(found)
	if slices.Sort(gaps); !slices.Equal(found, gaps) {
		return nil, errors.New("each placeholder must stand where a value can, and not in quotes, a name or a comment; $1 and the like cannot be used")
	}
	return statement, err
}

func isGap(n node) bool { return n["ParamRef"] != nil }

// each visits every field of a tree.
func each(n node, visit func(n node, field string)) {
	for field := range n {
		visit(n, field)
		for _, child := range n.list(field) {
			each(child, visit)
		}
	}
}

// Fill gives the statement with a value in each gap. A value is decoded JSON, with json.Number.
func (t *Template) Fill(values []any) (string, error) {
	shape, err := t.shape()
	if err != nil {
		return "", err
	}
	literals := make([]string, len(values))
	for i, value := range values {
		if literals[i], err = literal(value); err != nil {
			return "", err
		}
	}
	text := t.join(literals)
	filled, err := parse(text, true)
	if err != nil {
		return "", fmt.Errorf("with these values the statement is refused: %w", err)
	} else if !sameShape(shape, filled) {
		return "", errors.New("these values would change the form of the statement")
	}
	return text, nil
}

// sameShape reports whether filled differs from shape only in having a constant in each gap.
func sameShape(shape, filled node) bool {
	if filled["A_Const"] != nil {
		inner := shape
		for e := inner.child("A_Expr"); e["lexpr"] == nil && slices.Equal(e.names("name"), []string{"-"}); e = inner.child("A_Expr") {
			inner = e.child("rexpr") // the parser folds a minus into the number after it
		}
		if isGap(inner) {
			return true
		}
	}
	for field, value := range filled {
		if _, expected := shape[field]; !expected && !strings.HasSuffix(field, "location") {
			return false
		}
		switch value.(type) {
		case map[string]any, []any:
			if !slices.EqualFunc(shape.list(field), filled.list(field), sameShape) {
				return false
			}
		default:
			if value != shape[field] && !strings.HasSuffix(field, "location") {
				return false
			}
		}
	}
	return len(shape) == len(filled)
}

func literal(value any) (string, error) {
	switch v := value.(type) {
	case nil:
		return "NULL", nil
	case bool:
		return fmt.Sprint(v), nil
	case json.Number:
		if strings.HasPrefix(string(v), "-") {
			return "(" + string(v) + ")", nil // after a minus it would begin a comment
		}
		return string(v), nil
	case []any:
		return arrayLiteral(v)
	}
	return quote(plain(value))
}

// plain gives a string as it is, and any other value as JSON.
func plain(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was decoded from JSON
	return strings.TrimSuffix(out.String(), "\n")
}

var (
	stringEscapes  = strings.NewReplacer(`\`, `\x5c`, ";", `\x3b`)
	elementEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// quote writes a string that ends at the same place whatever standard_conforming_strings says, and
// that a server which splits statements at semicolons leaves whole.
func quote(text string) (string, error) {
	if strings.Contains(text, "\x00") {
		return "", errors.New("PostgreSQL cannot take text that holds a NUL")
	}
	text = strings.ReplaceAll(text, "'", "''")
	if escaped := stringEscapes.Replace(text); escaped != text {
		return "E'" + escaped + "'", nil
	}
	return "'" + text + "'", nil
}

// arrayLiteral writes a list as a string, which takes its type from what it is compared with.
func arrayLiteral(list []any) (string, error) {
	elements := make([]string, len(list))
	for i, item := range list {
		if elements[i] = "NULL"; item != nil {
			elements[i] = `"` + elementEscapes.Replace(plain(item)) + `"`
		}
	}
	return quote("{" + strings.Join(elements, ",") + "}")
}
