package sql

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// query visits what must be a SELECT, and gives the names that its columns are sure to have.
func (w *walker) query(wrapped node, outer *scope) (columns []string) {
	kind, n := wrapped.unwrap()
	if kind != "SelectStmt" {
		w.refuse("only SELECT may run, inside WITH too, and this has a statement of the kind %s", strings.TrimSuffix(kind, "Stmt"))
		return nil
	}
	return w.selection(n, outer)
}

func (w *walker) selection(n node, outer *scope) (columns []string) {
	outer = w.with(n.child("withClause"), outer)
	s := &scope{outer: outer}
	for _, item := range n.list("fromClause") {
		s.relations = append(s.relations, w.from(item, s.relations, outer)...)
	}
	w.visit(n, selectForm, s)
	if n.text("op") != "SETOP_NONE" {
		columns = w.selection(n.child("larg"), outer)
		w.selection(n.child("rarg"), outer)
	}
	if rows := n.list("valuesLists"); rows != nil {
		for i := range rows[0].child("List").list("items") {
			columns = append(columns, fmt.Sprint("column", i+1))
		}
	}
	for _, target := range n.list("targetList") {
		columns = append(columns, w.target(target.child("ResTarget"), s)...)
	}
	// Here a bare name means a column of the result before one of a table.
	ordering := n.list("distinctClause")
	for _, item := range n.list("sortClause") {
		w.visit(item.child("SortBy"), orderForm, s)
		ordering = append(ordering, item.child("SortBy").child("node"))
	}
	for _, item := range ordering {
		if name := bareName(item); name == "" || !slices.Contains(columns, name) {
			w.expression(item, s)
		}
	}
	// In GROUP BY it is the other way round, so an alias could stand for a column that is not listed.
	for _, item := range n.list("groupClause") {
		if name := bareName(item); name == "" || !slices.Contains(columns, name) || offers(s.relations, name) {
			w.expression(item, s)
		} else if slices.ContainsFunc(s.relations, relation.partial) {
			w.refuse("GROUP BY cannot use the alias %.80s; give its position, as in GROUP BY 1", name)
		}
	}
	for _, item := range slices.Concat(n.list("limitCount"), n.list("limitOffset")) {
		if item["A_Const"] == nil {
			w.refuse("LIMIT and OFFSET take a plain number")
		}
	}
	return columns
}

// with adds a WITH clause's names to the scope. Each is seen only by what follows it.
func (w *walker) with(clause node, s *scope) *scope {
	w.visit(clause, withForm, s)
	for _, item := range clause.list("ctes") {
		cte := item.child("CommonTableExpr")
		w.visit(cte, cteForm, s)
		r := relation{name: cte.text("ctename"), columns: w.query(cte.child("ctequery"), s)}
		w.ownName(r.name)
		s = &scope{outer: s, cte: new(r.renamed(cte.names("aliascolnames")))}
	}
	return s
}

// ownName refuses a name that a reader would take for a listed table.
func (w *walker) ownName(name string) {
	for table := range w.tables {
		if name == table[strings.IndexByte(table, '.')+1:] {
			w.refuse("%s is the name of a table; choose another for the alias or the WITH query", name)
		}
	}
}

// from visits an item of FROM. Only a LATERAL subquery sees the relations before it.
func (w *walker) from(wrapped node, before []relation, outer *scope) []relation {
	kind, n := wrapped.unwrap()
	var r relation
	switch kind {
	case "JoinExpr":
		return w.join(n, before, outer)
	case "RangeVar":
		w.visit(n, tableForm, outer)
		r = w.table(n, outer)
	case "RangeSubselect":
		w.visit(n, subqueryForm, outer)
		if n["lateral"] == true {
			outer = &scope{outer: outer, relations: before}
		}
		r.columns = w.query(n.child("subquery"), outer)
	default:
		w.unknown(kind)
	}
	alias := n.child("alias")
	if name := alias.text("aliasname"); name != "" && name != r.name {
		w.ownName(name)
		r.name = name
	}
	if alias["colnames"] != nil && r.partial() {
		w.refuse("an alias may not rename the columns of %s; rename them with AS after SELECT", r.table)
	}
	return []relation{r.renamed(alias.names("colnames"))}
}

func (w *walker) join(n node, before []relation, outer *scope) []relation {
	left := w.from(n.child("larg"), before, outer)
	right := w.from(n.child("rarg"), slices.Concat(before, left), outer)
	both := slices.Concat(left, right)
	w.visit(n, joinForm, &scope{outer: outer, relations: both})
	for _, name := range n.names("usingClause") {
		if w.tables != nil && (!offers(left, name) || !offers(right, name)) {
			w.refuse("USING needs %.80s to be an allowed column on both sides; join with ON", name)
		}
	}
	return both
}

func (w *walker) table(n node, s *scope) relation {
	schema, name := n.text("schemaname"), n.text("relname")
	for ; s != nil && schema == ""; s = s.outer {
		if s.cte != nil && s.cte.name == name {
			return *s.cte
		}
	}
	table := dotted(schema, name)
	columns, isListed := w.tables[table]
	switch {
	case w.tables == nil && (strings.HasPrefix(schema, "pg_") || strings.HasPrefix(name, "pg_")):
		w.refuse("%.130s is PostgreSQL's own; use information_schema", table)
	case w.tables == nil:
		return relation{name: name}
	case !isListed:
		w.refuse("the table %.130s is not allowed; write one of these, exactly so: %s", table, listed(slices.Sorted(maps.Keys(w.tables))))
	}
	return relation{name: name, table: table, columns: columns}
}

// target visits an item after SELECT, and gives the names of the columns that it is sure to make.
func (w *walker) target(n node, s *scope) []string {
	w.visit(n, targetForm, s)
	value := n.child("val")
	if parts := value.child("ColumnRef").names("fields"); len(parts) > 0 && parts[len(parts)-1] == "" {
		return w.star(parts[:len(parts)-1], s)
	}
	w.expression(value, s)
	return []string{cmp.Or(n.text("name"), impliedName(value))}
}

// impliedName gives the name of a column that has no AS, or "" if Remit does not know it.
func impliedName(value node) string {
	for value["TypeCast"] != nil {
		value = value.child("TypeCast").child("arg")
	}
	parts := append(value.child("ColumnRef").names("fields"), value.child("FuncCall").names("funcname")...)
	if len(parts) == 0 {
		return ""
	}
	return parts[len(parts)-1]
}

func bareName(value node) string {
	if parts := value.child("ColumnRef").names("fields"); len(parts) == 1 {
		return parts[0]
	}
	return ""
}
