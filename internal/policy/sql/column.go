package sql

import (
	"slices"
	"strings"
)

// maxOffered is how many columns a refusal lists.
const maxOffered = 200

// A relation is something in FROM. Remit never sees the database, so it knows only some of the
// columns: those that are listed, or those that a subquery is sure to make.
type relation struct {
	name    string
	table   string // the listed table that it is, if any
	columns []string
}

// partial reports whether the relation may have columns that must not be read.
func (r relation) partial() bool { return r.table != "" }

// renamed forgets the columns after the new names, whose places are not known.
func (r relation) renamed(columns []string) relation {
	if columns != nil {
		r.columns = columns
	}
	return r
}

// A scope is what one level of a query can name: its relations, or one WITH query.
type scope struct {
	outer     *scope
	relations []relation
	cte       *relation
}

func offers(relations []relation, column string) bool {
	return slices.ContainsFunc(relations, func(r relation) bool { return slices.Contains(r.columns, column) })
}

func (s *scope) find(name string) (relation, bool) {
	for ; s != nil; s = s.outer {
		if i := slices.IndexFunc(s.relations, func(r relation) bool { return r.name == name }); i >= 0 {
			return s.relations[i], true
		}
	}
	return relation{}, false
}

// column accepts a name only where PostgreSQL is sure to resolve it to a known column. Otherwise
// it could be a closed column, a whole row, or in the form t.f a call of the function f.
func (w *walker) column(ref node, s *scope) {
	switch parts := ref.names("fields"); {
	case w.tables == nil:
	case parts[len(parts)-1] == "":
		w.refuse("%.130s* stands for a whole row; name each column", strings.Join(parts, "."))
	case len(parts) == 1:
		w.bareColumn(parts[0], s)
	default:
		if r := w.qualifier(parts[:len(parts)-1], s); !slices.Contains(r.columns, parts[len(parts)-1]) {
			w.refuse("%.130s is not an allowed column; there are: %s", dotted(parts...), offered(r))
		}
	}
}

func (w *walker) qualifier(parts []string, s *scope) relation {
	r, found := s.find(parts[0])
	if len(parts) > 1 {
		w.refuse("write a column as table.column, without the schema")
	} else if !found {
		w.refuse("nothing in FROM is called %.80s here", parts[0])
	}
	return r
}

func (w *walker) bareColumn(name string, s *scope) {
	r, isRow := s.find(name)
	var seen []relation
	for ; s != nil; s = s.outer {
		// If a table is wrongly listed with a column of its own name, that name is its whole row.
		if slices.ContainsFunc(s.relations, func(r relation) bool {
			return slices.Contains(r.columns, name) && (!isRow || !r.partial())
		}) {
			return
		}
		if seen = append(seen, s.relations...); slices.ContainsFunc(s.relations, relation.partial) {
			break // it may have a closed column of this name, which would win over one further out
		}
	}
	if isRow {
		w.refuse("%.80s stands for a whole row; name its columns, from: %s", name, offered(r))
	}
	w.refuse("%.80s is not an allowed column here; there are: %s. Write a column of an outer query as table.column", name, offered(seen...))
}

// star gives the columns of * or t.*, which may cover only subqueries.
func (w *walker) star(qualifier []string, s *scope) (columns []string) {
	relations := s.relations
	if w.tables == nil {
		return nil
	} else if len(qualifier) > 0 {
		relations = []relation{w.qualifier(qualifier, s)}
	}
	for _, r := range relations {
		if r.partial() {
			w.refuse("* would read every column of %s; name those that you need, from: %s", r.table, listed(r.columns))
		}
		columns = append(columns, r.columns...)
	}
	slices.Sort(columns)
	return slices.Compact(columns) // or stars in nested queries would multiply them
}

func offered(relations ...relation) string {
	var names []string
	for _, r := range relations {
		for _, column := range r.columns {
			if column != "" && len(names) < maxOffered {
				names = append(names, dotted(r.name, column))
			}
		}
	}
	return listed(names)
}
