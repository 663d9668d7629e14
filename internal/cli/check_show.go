package cli

import (
	"fmt"
	"slices"
	"strings"

	"remit/internal/action"
	"remit/internal/owner/api"
	"remit/internal/reach"
	"remit/internal/term"
)

// How much of a long list the text shows. JSON has it all.
const (
	notesShown  = 4
	causesShown = 12
)

func (a *app) showCheck(found api.Checked) {
	r := &found.Report
	a.printf("Policy %s, pins %s: %s could run.\n", r.Policy, r.Pins, plural(len(r.Tools), "tool"))
	if len(r.Unlisted) > 0 {
		a.hang("", "Analysed from contracts alone, since their tools are not known: "+strings.Join(r.Unlisted, ", ")+".")
	}
	if found.Stale != nil {
		a.showStale(r, found.Stale)
	}
	if len(r.Paths) > 0 {
		a.showSources(r)
		a.showOutlets(r)
	}
	a.showUnguarded(r)
	a.showExceptions(r)
	a.showNotes(r.Notes)
	switch total := plural(len(r.Paths), "path"); {
	case r.Unguarded > 0:
		a.printf("\n%s\n", a.style.Red(fmt.Sprintf("Unguarded: %d of %s.", r.Unguarded, total)))
	case len(r.Tools) == 0:
		a.printf("\n")
		a.hang("", `There was no tool to analyse. Only the servers in remit.yaml count, and not one that "remit mcp -- COMMAND" guards.`)
	case len(r.Paths) == 0:
		a.printf("\n%s\n", a.style.Green("No path leads from a source to a way out."))
	default:
		a.printf("\n%s\n", a.style.Green(fmt.Sprintf("No unguarded path among %s. --json lists each one.", total)))
	}
}

func (a *app) section(title string) { a.printf("\n%s\n", a.style.Bold(title)) }

// hang prints text after a lead, with its later lines under its first.
func (a *app) hang(lead, text string) { a.printf("%s", term.Hang(lead, term.Width(lead), text)) }

func (a *app) showSources(r *reach.Report) {
	a.section("What a task could read")
	a.hang("  untrusted  ", reach.Summary(reach.Names(r.Untrusted, nil)))
	for _, class := range []action.Class{action.Private, action.Secret} {
		lead := fmt.Sprintf("  %-11s", class)
		for _, files := range []bool{false, true} {
			tools := reach.Names(r.Sensitive, func(s reach.Source) bool { return s.Class == class && s.Files == files })
			switch {
			case tools == nil:
				continue
			case files:
				a.hang(lead, "credential files and files labelled secret, through "+reach.Summary(tools))
			default:
				a.hang(lead, reach.Summary(tools))
			}
			lead = strings.Repeat(" ", len(lead))
		}
	}
}

func (a *app) showOutlets(r *reach.Report) {
	a.section("Where a fooled model could then send it, and what guards the way")
	for _, outlets := range reach.GroupBy(r.Outlets(), func(o reach.Outlet) reach.Way { return o.Way }) {
		a.printf("  %s\n", outlets[0].Way.Title())
		for _, o := range outlets {
			var guards []string
			for _, p := range o.Paths {
				guards = append(guards, strings.TrimPrefix(p.Load()+": "+p.Guard.Title(), "influence: "))
			}
			a.hang("    ", reach.Summary(o.Tools))
			a.hang("      → ", strings.Join(guards, "; "))
		}
	}
	a.printf("\n")
	detours := slices.DeleteFunc(slices.Clone(r.Paths), func(p reach.Path) bool { return p.Via == nil })
	for _, paths := range reach.GroupBy(detours, reach.Path.Load) {
		p := slices.MinFunc(paths, func(p, q reach.Path) int { return int(p.Guard) - int(q.Guard) })
		a.hang("  ", fmt.Sprintf("%q: a label could be lost through %s. %s", p.Load(), reach.Summary(p.Via), p.Fix))
	}
	a.hang("  ", `"vouched only" runs unasked just to destinations that you chose. The rule "ask: TOOL" would make `+
		`such a path ask, and "deny: TOOL" would close any path.`)
}

func (a *app) showUnguarded(r *reach.Report) {
	if r.Unguarded == 0 {
		return
	}
	a.section("Unguarded")
	paths := slices.DeleteFunc(slices.Clone(r.Paths), func(p reach.Path) bool { return p.Guard != reach.Nothing })
	causes := reach.GroupBy(paths, func(p reach.Path) string { return p.Why + p.Fix })
	for i, alike := range causes[:min(len(causes), causesShown)] {
		a.hang(fmt.Sprintf("%3d. ", i+1), alike[0].Why)
		for _, same := range reach.GroupBy(alike, func(p reach.Path) reach.Way { return p.Way }) {
			a.hang("     Path  ", describePaths(same))
		}
		a.hang("     Fix   ", alike[0].Fix)
	}
	a.more(len(causes) - causesShown)
}

// describePaths puts paths that share a way out in one line.
func describePaths(paths []reach.Path) string {
	var loads, tools []string
	for _, p := range paths {
		if tools = append(tools, p.Tool); !slices.Contains(loads, p.Load()) {
			loads = append(loads, p.Load())
		}
	}
	return fmt.Sprintf("%s → %s → %s", strings.Join(loads, ", "), reach.Summary(tools), paths[0].Way.Title())
}

func (a *app) more(n int) {
	if n > 0 {
		a.printf("    and %d more, which --json lists\n", n)
	}
}

func (a *app) showStale(r *reach.Report, stale *api.Stale) {
	var changed []string
	if stale.Policy != r.Policy {
		changed = append(changed, "the policy")
	}
	if stale.Pins != r.Pins {
		changed = append(changed, "the pins")
	}
	a.section("The last analysis was stale: " + strings.Join(changed, " and ") + " changed")
	list := func(lead string, changes []reach.Change) {
		for _, alike := range reach.GroupBy(changes, func(c reach.Change) string { return fmt.Sprint(c.Way, c.Guard, c.Was) }) {
			var paths []reach.Path
			for _, c := range alike {
				paths = append(paths, c.Path)
			}
			a.hang(lead, fmt.Sprintf("%s: %s (was %s)", describePaths(paths), changedGuard(alike[0].Guard), changedGuard(alike[0].Was)))
		}
	}
	list("  new     ", stale.Opened)
	list("  closed  ", stale.Closed)
	sources := reach.Names(slices.Concat(stale.Untrusted, stale.Sensitive), nil)
	if sources != nil {
		a.hang("  new     ", "sources: "+reach.Summary(sources))
	} else if len(stale.Opened)+len(stale.Closed) == 0 {
		a.printf("  No path opened or closed.\n")
	}
}

// changedGuard names a guard in a comparison, where a denied path and a missing one are alike.
func changedGuard(g reach.Guard) string {
	if g == reach.Denied {
		return "not possible"
	}
	return g.Title()
}

func (a *app) showExceptions(r *reach.Report) {
	if len(r.Waivers)+len(r.Follows) > 0 {
		a.section("Exceptions that you made")
	}
	for _, w := range r.Waivers {
		a.hang("  despite  ", w.Rule+": a fooled model could use "+reach.Summary(w.Tools)+" as if it had read nothing untrusted")
	}
	for _, f := range r.Follows {
		a.hang("  follow   ", fmt.Sprintf("%s: a task could follow %s, and its choice among them could leak a few bits", f.Party, plural(f.Limit, "link")))
	}
}

func (a *app) showNotes(notes []reach.Note) {
	if len(notes) > 0 {
		a.section("Design notes")
	}
	for _, alike := range reach.GroupBy(notes, func(n reach.Note) reach.NoteKind { return n.Kind }) {
		a.hang("  ", alike[0].Text+" "+alike[0].Fix)
		if alike[0].Detail == "" && alike[0].Kind != reach.ConfigWarning {
			var tools []string
			for _, n := range alike {
				tools = append(tools, n.Subject)
			}
			a.hang("    ", reach.Summary(tools))
			continue
		}
		for _, n := range alike[:min(len(alike), notesShown)] {
			a.hang("    ", strings.TrimSuffix(n.Subject+": "+n.Detail, ": "))
		}
		a.more(len(alike) - notesShown)
	}
}
