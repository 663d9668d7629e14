package console

import (
	"fmt"
	"slices"
	"strings"

	"remit/internal/action"
	"remit/internal/owner/access"
	"remit/internal/owner/words"
	"remit/internal/reach"
)

// An exit is the tools on which one way out is guarded alike, at its weakest.
type exit struct {
	Way   reach.Way
	Guard reach.Guard
	Tools []string
	Curve string
}

// Title names the way out, as a heading.
func (e exit) Title() string { return strings.TrimSuffix(words.Sentence(e.Way.Title()), ".") }

// Guarded says in plain words what stands in the way.
func (e exit) Guarded() string {
	return map[reach.Guard]string{reach.Asks: "Asks you first", reach.Vouched: "Only where you chose", reach.Nothing: "Unguarded"}[e.Guard]
}

// Tag gives the guard's colour.
func (e exit) Tag() string {
	return map[reach.Guard]string{reach.Asks: "good", reach.Nothing: "bad"}[e.Guard]
}

// exits gives the ways out, with the weakest guard first.
func exits(paths []reach.Path) (all []exit) {
	for _, same := range reach.GroupBy(paths, func(p reach.Path) string { return string(p.Way) + " " + p.Tool }) {
		p := slices.MaxFunc(same, func(a, b reach.Path) int { return int(a.Guard) - int(b.Guard) })
		i := slices.IndexFunc(all, func(e exit) bool { return e.Way == p.Way && e.Guard == p.Guard })
		if i < 0 {
			i, all = len(all), append(all, exit{Way: p.Way, Guard: p.Guard})
		}
		all[i].Tools = append(all[i].Tools, p.Tool)
	}
	slices.SortStableFunc(all, func(a, b exit) int { return int(b.Guard) - int(a.Guard) })
	return all
}

// summary names tools in about a line, even if a server gave them very long names.
func summary(tools []string) string {
	short := make([]string, len(tools))
	for i, tool := range tools {
		short[i] = words.Clip(tool, 48)
	}
	return reach.Summary(short)
}

type source struct {
	Title string
	Tools []string
	Curve string
}

// A gap is the unguarded paths that have one cause.
type gap struct {
	Why, Fix string
	Tools    []string
}

type dataMap struct {
	subject
	Sources []source
	Exits   []exit
	Gaps    []gap
}

// curve joins two heights across a square of 100, which the page stretches between two columns.
func curve(from, to float64) string {
	return fmt.Sprintf("M0 %.1f C50 %.1f 50 %.1f 100 %.1f", from, from, to, to)
}

// middle gives the height of one of a column's boxes, whose rows are all as tall.
func middle(i, of int) float64 { return (float64(i) + 0.5) * 100 / float64(of) }

func showMap(v *visit) (view, error) {
	s, err := v.subject(access.Query{NoHistory: true})
	r := s.Reachable
	class := func(c action.Class) []string {
		return reach.Names(r.Sensitive, func(s reach.Source) bool { return s.Class == c })
	}
	m := dataMap{subject: s, Exits: exits(r.Paths), Sources: slices.DeleteFunc([]source{
		{Title: "Outsiders’ words", Tools: reach.Names(r.Untrusted, nil)},
		{Title: "Private data", Tools: class(action.Private)}, {Title: "Secrets", Tools: class(action.Secret)},
	}, func(s source) bool { return s.Tools == nil })}
	for i := range m.Sources {
		m.Sources[i].Curve = curve(middle(i, len(m.Sources)), 50)
	}
	for i := range m.Exits {
		m.Exits[i].Curve = curve(50, middle(i, len(m.Exits)))
	}
	unguarded := slices.DeleteFunc(slices.Clone(r.Paths), func(p reach.Path) bool { return p.Guard != reach.Nothing })
	for _, alike := range reach.GroupBy(unguarded, func(p reach.Path) string { return p.Why + p.Fix }) {
		g := gap{Why: alike[0].Why, Fix: alike[0].Fix}
		for _, p := range alike {
			g.Tools = append(g.Tools, p.Tool)
		}
		m.Gaps = append(m.Gaps, g)
	}
	return view{Template: "map", Title: "Map", Section: "map", Data: m}, err
}
