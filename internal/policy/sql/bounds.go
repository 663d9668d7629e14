package sql

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// A Spec is a contract's sql block.
type Spec struct {
	Dialect   string              `yaml:"dialect"`
	Tables    map[string][]string `yaml:"tables"` // the columns of each table or view
	Functions []string            `yaml:"functions"`
	MaxLimit  *int                `yaml:"max_limit"`
	Timeout   time.Duration       `yaml:"timeout"`
	Show      bool                `yaml:"show"` // the result ends with the statement that ran
}

// What holds where a Spec is silent.
const (
	DefaultMaxLimit = 1000
	DefaultTimeout  = 30 * time.Second
)

// Bounds say what a model's statement may do. The zero Bounds allow one read-only statement on any
// table outside PostgreSQL's own catalogue, with the common functions.
type Bounds struct {
	tables    map[string][]string // nil allows any
	functions []string            // nil allows the common ones
	maxLimit  int                 // 0 requires no LIMIT
}

// Compile checks a Spec. It passes each fault to report, with the keys that lead to it.
func Compile(spec Spec, report func(err error, at ...string)) *Bounds {
	b := &Bounds{tables: spec.Tables, functions: spec.Functions, maxLimit: DefaultMaxLimit}
	if dialect := strings.ToLower(cmp.Or(spec.Dialect, "postgresql")); dialect != "postgresql" && dialect != "postgres" {
		report(fmt.Errorf("the dialect %.40q is not supported: Remit parses only postgresql, and would misread another", spec.Dialect), "dialect")
	}
	if spec.MaxLimit != nil {
		if b.maxLimit = *spec.MaxLimit; b.maxLimit < 1 {
			report(errors.New("max_limit must be at least 1"), "max_limit")
		}
	}
	for _, table := range slices.Sorted(maps.Keys(spec.Tables)) {
		if parts := strings.Split(table, "."); len(parts) > 2 || slices.Contains(parts, "") || strings.ContainsAny(table, `*"`) {
			report(errors.New(`write a table as "orders" or "shop.orders", spelt as the database stores it`), "tables", table)
		}
		if slices.Contains(spec.Tables[table], "*") {
			report(errors.New("name each column, so that one which is added later stays closed"), "tables", table)
		}
	}
	return b
}

// Check returns nil if text is one read-only statement within the bounds. Its error is for the
// model, and says what to change.
func (b *Bounds) Check(text string) error {
	statement, err := parse(text, false)
	switch {
	case err != nil:
		return err
	// What follows guards against a server that does not end a string where this parser does.
	case strings.Contains(strings.TrimRight(text, "; \t\r\n"), ";"):
		return errors.New(`a semicolon may stand only at the end; in a string, write it as E'\x3b'`)
	case strings.Contains(text, `\'`):
		return errors.New(`a backslash stands before a quote; double a quote to put it in a string, and write a last backslash as E'\x5c'`)
	}
	w := walker{Bounds: b}
	w.query(statement, &scope{})
	if w.err == nil && b.maxLimit > 0 {
		return b.checkLimit(statement.child("SelectStmt"))
	}
	return w.err
}

func (b *Bounds) checkLimit(query node) error {
	count := query.child("limitCount").child("A_Const").child("ival")
	rows, _ := count["ival"].(float64) // the field is left out when it is 0
	switch {
	case query.text("limitOption") == "LIMIT_OPTION_WITH_TIES":
		return fmt.Errorf("WITH TIES can give any number of rows; use LIMIT, with at most %d", b.maxLimit)
	case count == nil || rows < 0 || rows > float64(b.maxLimit):
		return fmt.Errorf("the whole statement must end with LIMIT and a plain number, at most %d", b.maxLimit)
	}
	return nil
}

// Describe tells the model the bounds, so that its first statement can fit them.
func (b *Bounds) Describe() string {
	text := "Give one read-only PostgreSQL SELECT, without comments."
	if b.maxLimit > 0 {
		text += fmt.Sprintf(" End it with a LIMIT of at most %d.", b.maxLimit)
	}
	if len(b.tables) > 0 {
		var tables []string
		for _, name := range slices.Sorted(maps.Keys(b.tables)) {
			tables = append(tables, name+"("+strings.Join(b.tables[name], ", ")+")")
		}
		text += " Name each column; * is refused. Tables: " + strings.Join(tables, ", ") + "."
	}
	if b.functions != nil {
		text += " Functions: " + listed(b.functions) + "."
	}
	return text
}

func listed(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }
