// Package plan lays the approvals of one plan out as a table for the owner.
package plan

import (
	"slices"

	"remit/internal/gate/approval"
	"remit/internal/wire"
)

// A Table has a column for each thing in which its rows differ, and says the rest once.
type Table struct {
	Tool    []string // the one tool of all rows, if there is one
	Shared  []string // "name: value", for the arguments that all rows have alike
	Columns []string
	Rows    []Row
	Impacts []string
	Reasons []string
}

// A Row is one approval.
type Row struct {
	*approval.Approval
	Cells   []string
	Reasons []int // places in the table's, from 1
}

// Of lays out the approvals that belong to a plan.
func Of(id string, all []*approval.Approval) (t Table) {
	var names []string
	values := map[string][]string{}
	rows := slices.DeleteFunc(slices.Clone(all), func(a *approval.Approval) bool { return a.Plan != id })
	slices.SortStableFunc(rows, func(a, b *approval.Approval) int { return a.Row - b.Row })
	var tools []string
	for i, a := range rows {
		row := Row{Approval: a}
		for _, cause := range a.Causes {
			row.Reasons = append(row.Reasons, place(&t.Reasons, cause.Text)+1)
		}
		place(&t.Impacts, a.Impact)
		t.Rows, tools = append(t.Rows, row), append(tools, a.Tool)
		arguments, _ := wire.ParseObject(a.Arguments) // policy has read them
		for _, m := range arguments {
			if values[m.Name] == nil {
				names, values[m.Name] = append(names, m.Name), make([]string, len(rows))
			}
			if values[m.Name][i] = string(m.Value); m.Value.Kind() == '"' && len(m.Value) > 2 {
				values[m.Name][i] = wire.Text(m.Value)
			}
		}
	}
	if t.add("tool", tools) {
		t.Tool, t.Shared = tools[:1], nil
	}
	for _, name := range names {
		t.add(name, values[name])
	}
	return t
}

// add gives a value its column, unless all rows share it.
func (t *Table) add(name string, values []string) (shared bool) {
	if len(slices.Compact(slices.Clone(values))) == 1 {
		t.Shared = append(t.Shared, name+": "+values[0])
		return true
	}
	t.Columns = append(t.Columns, name)
	for i := range t.Rows {
		t.Rows[i].Cells = append(t.Rows[i].Cells, values[i])
	}
	return false
}

// place gives where a text stands in a list, adding it if need be.
func place(list *[]string, text string) int {
	if i := slices.Index(*list, text); i >= 0 {
		return i
	}
	*list = append(*list, text)
	return len(*list) - 1
}
