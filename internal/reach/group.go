package reach

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// GroupBy gathers the items that have the same key, in the order in which each key first appears.
func GroupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	place := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, met := place[k]; !met {
			place[k], groups = len(groups), append(groups, nil)
		}
		groups[place[k]] = append(groups[place[k]], item)
	}
	return groups
}

// An Outlet is a way out, with the tools on which it is guarded alike.
type Outlet struct {
	Way   Way
	Tools []string
	Paths []Path // those of the first tool
}

// Outlets groups the report's paths by way out.
func (r *Report) Outlets() (outlets []Outlet) {
	byTool := GroupBy(r.Paths, func(p Path) string { return string(p.Way) + ":" + p.Tool })
	for _, alike := range GroupBy(byTool, func(paths []Path) (key string) {
		for _, p := range paths {
			key += strings.TrimPrefix(p.ID, p.Tool) + p.Guard.String()
		}
		return key
	}) {
		o := Outlet{Way: alike[0][0].Way, Paths: alike[0]}
		for _, paths := range alike {
			o.Tools = append(o.Tools, paths[0].Tool)
		}
		outlets = append(outlets, o)
	}
	return outlets
}

// Load says in a word or two what travels the path.
func (p Path) Load() string {
	load, mistaken, lost := strings.Cut(p.ID[strings.LastIndexByte(p.ID, ':')+1:], "-as-")
	if lost {
		load += " as " + strings.ReplaceAll(mistaken, "-as-", " and ")
	}
	return load
}

// The lengths past which Summary counts in place of naming.
const (
	toolsNamed   = 3
	serversNamed = 8
)

// Summary names tools in about a line, however many there are.
func Summary(tools []string) string {
	server := func(tool string) string {
		name, _, _ := strings.Cut(tool, ".")
		return name
	}
	// Every server might have resources and prompts, so they are named only where no tool is.
	named := slices.DeleteFunc(slices.Clone(tools), func(tool string) bool { return isKind(tool[strings.IndexByte(tool, '.')+1:]) })
	if len(named) == 0 {
		named = slices.Clone(tools)
	}
	var parts []string
	for _, own := range GroupBy(distinct(named), server) {
		if len(own) > toolsNamed {
			own = []string{fmt.Sprintf("%s (and %d more)", own[0], len(own)-1)}
		}
		parts = append(parts, strings.Join(own, ", "))
	}
	if len(parts) > serversNamed {
		parts = append(parts[:serversNamed], fmt.Sprintf("and %d more servers", len(parts)-serversNamed))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

// Names gives the tools of the sources that fit.
func Names(sources []Source, fits func(Source) bool) (tools []string) {
	for _, s := range sources {
		if fits == nil || fits(s) {
			tools = append(tools, s.Tool)
		}
	}
	return tools
}
