package sql

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A walker visits a whole statement, and keeps the first reason to refuse it.
type walker struct {
	*Bounds
	err error
}

func (w *walker) refuse(format string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf(format, args...)
	}
}

func (w *walker) unknown(name string) {
	w.refuse("%s", cmp.Or(remedies[name], "it uses syntax that Remit does not allow ("+name+"); write it with plain SELECT clauses"))
}

// visit refuses the fields that a form does not know, and visits the expressions in the others.
func (w *walker) visit(n node, f form, s *scope) {
	for _, field := range slices.Sorted(maps.Keys(n)) {
		if slices.Contains(f.values, field) {
			for _, value := range n.list(field) {
				w.expression(value, s)
			}
		} else if field != "location" && !slices.Contains(f.others, field) {
			w.unknown(field)
		}
	}
}

func (w *walker) expression(wrapped node, s *scope) {
	if w.err != nil || len(wrapped) == 0 { // a plain DISTINCT is an empty node
		return
	}
	kind, n := wrapped.unwrap()
	f, known := expressions[kind]
	if !known {
		w.unknown(kind)
		return
	}
	w.visit(n, f, s)
	switch kind {
	case "ColumnRef":
		w.column(n, s)
	case "FuncCall":
		w.function(n.names("funcname"))
		w.visit(n.child("over"), expressions["WindowDef"], s)
	case "A_Expr":
		if !strings.Contains(n.text("kind"), "BETWEEN") {
			w.operator(n.names("name"))
		}
	case "TypeCast":
		w.cast(n.child("typeName"), s)
	case "SQLValueFunction":
		if !slices.Contains(clocks, n.text("op")) {
			w.refuse("%s is not allowed; remove it", strings.TrimPrefix(n.text("op"), "SVFOP_"))
		}
	case "SubLink":
		if n.text("subLinkType") == "ARRAY_SUBLINK" && w.maxLimit > 0 {
			w.refuse("ARRAY(SELECT …) puts many rows in one; select them as rows")
		}
		w.operator(n.names("operName"))
		w.query(n.child("subselect"), s)
	}
}

func (w *walker) function(parts []string) {
	allowed := w.functions
	if allowed == nil && w.maxLimit > 0 {
		allowed = common
	} else if allowed == nil {
		allowed = slices.Concat(common, gathering)
	}
	name := dotted(parts...)
	if !slices.Contains(implied, name) && !slices.Contains(allowed, name) && !slices.Contains(allowed, builtIn(parts)) {
		w.refuse("the function %.80s is not allowed; the functions are: %s", builtIn(parts), listed(allowed))
	}
}

func (w *walker) operator(parts []string) {
	if len(parts) > 0 && !slices.Contains(operators, dotted(parts...)) {
		w.refuse("the operator %.80s is not allowed; the operators are: %s", dotted(parts...), strings.Join(operators, " "))
	}
}

func (w *walker) cast(to node, s *scope) {
	w.visit(to, typeForm, s)
	if name := builtIn(to.names("names")); !slices.Contains(types, name) {
		w.refuse("a cast to %.80s is not allowed; the types are: %s", name, listed(types))
	}
}

// dotted joins a name's parts. One that holds a dot is quoted, so that it cannot pass for two.
func dotted(parts ...string) string {
	var written []string
	for _, part := range parts {
		if strings.Contains(part, ".") {
			part = `"` + part + `"`
		}
		if part != "" {
			written = append(written, part)
		}
	}
	return strings.Join(written, ".")
}

// builtIn drops the schema that the parser gives to such forms as EXTRACT and INTEGER.
func builtIn(parts []string) string {
	if len(parts) == 2 && parts[0] == "pg_catalog" {
		parts = parts[1:]
	}
	return dotted(parts...)
}
