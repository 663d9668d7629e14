package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"remit/internal/config"
	"remit/internal/daemon"
	"remit/internal/owner/api"
	"remit/internal/reach"
	"remit/internal/skill"
	"remit/internal/term"
)

func skillDir(given string) (string, error) {
	here, err := os.Getwd()
	return skill.Resolve(here, given), err
}

func (a *app) checkSkill(ctx context.Context, o checkOptions) error {
	h, err := a.home()
	if err != nil {
		return err
	}
	// A running gateway would keep its last good policy, and so hide a fault in the file.
	userHome, _ := os.UserHomeDir()
	if _, err := config.Load(h.Config(), daemon.Places(h, userHome)); err != nil && !o.withdraw {
		return err
	}
	dir, err := skillDir(o.skill)
	if err != nil {
		return err
	}
	found, err := ask(ctx, a, api.CheckSkill, api.SkillRequest{CheckRequest: o.CheckRequest, Dir: dir, Accept: o.accept, Withdraw: o.withdraw})
	if err != nil {
		return err
	}
	for _, problem := range found.Problems {
		a.warn(problem)
	}
	switch {
	case o.format == "json":
		err = term.JSON(a.out, found)
	case o.withdraw:
		a.hang("", "The skill in "+found.Dir+" is no longer accepted.")
		a.showStopped(found.Stopped)
	case o.format == "mermaid":
		a.printf("%s", found.Analysis.Mermaid())
	default:
		a.showSkill(found)
	}
	if found.Moved {
		a.warn("nothing was accepted: the skill, or what it would get, has changed since you last checked it; read this review, and run the command again")
		return errReported
	} else if err == nil && !o.accept && !o.withdraw && (found.Analysis.Unguarded+found.Undeclared > 0 || found.Why != "") {
		return errReported
	}
	return err
}

func (a *app) showStopped(tasks []string) {
	if len(tasks) > 0 {
		a.hang("", "Stopped the tasks that ran under it: "+strings.Join(tasks, ", ")+".")
	}
}

func (a *app) showSkill(found api.CheckedSkill) {
	r := &found.Review
	a.printf("%s %s\n", a.style.Bold("Skill "+r.Name), a.style.Dim(fmt.Sprintf("%s, hash %.12s", plural(r.Files, "file"), r.Hash)))
	a.wrapped("Folder", r.Dir)
	a.wrapped("Goal", "Its author says: "+r.Brief.Goal)
	var needs, limits []string
	for _, d := range r.Dependencies {
		needs = append(needs, d.Name+" in "+d.Dir)
	}
	a.wrapped("Needs", needs...)
	if len(r.Brief.Forbid) > 0 {
		limits = append(limits, "forbid: "+strings.Join(r.Brief.Forbid, ", "))
	}
	if r.Brief.Autonomy != 0 {
		limits = append(limits, "autonomy: "+r.Brief.Autonomy.String())
	}
	if !r.Brief.Stop.IsZero() {
		limits = append(limits, "stop: "+r.Brief.Stop.String())
	}
	a.wrapped("Limits", limits...)
	a.showSkillRequests(r)
	a.showSkillEffects(r)
	a.showOpenings(r)
	a.showUnguarded(r.Analysis)
	a.printf("\n")
	if len(r.Analysis.Unlisted) > 0 {
		a.hang("", "Analysed from contracts alone, since their tools are not known: "+strings.Join(r.Analysis.Unlisted, ", ")+".")
	}
	if r.Undeclared > 0 {
		a.printf("%s\n", a.style.Red("Its tools allow "+plural(r.Undeclared, "effect")+" that no manifest declares."))
	}
	if r.Analysis.Unguarded > 0 {
		a.printf("%s\n", a.style.Red(fmt.Sprintf("Unguarded: %d of %s.", r.Analysis.Unguarded, plural(len(r.Opens), "path"))))
	}
	switch r.State {
	case skill.Accepted:
		a.printf("%s Agents can delegate to it until one of its files changes.\n", a.style.Green("Accepted."))
	case skill.NotAccepted:
		a.printf("Not accepted. With --accept, agents can delegate to it as shown here.\n")
	default:
		a.hang("", fmt.Sprintf("Your acceptance is %s: %s. With --accept, agents can delegate to it again.", r.State, r.Why))
	}
	a.showStopped(found.Stopped)
}

// by names the dependency from which a line comes.
func by(r *skill.Review, name string) string {
	if name == r.Name {
		return ""
	}
	return " (for " + name + ")"
}

func (a *app) showSkillRequests(r *skill.Review) {
	a.section("Requested, and whether it could be granted")
	if len(r.Requests) == 0 {
		a.printf("  nothing\n")
	}
	for _, request := range r.Requests {
		a.hang(fmt.Sprintf("  %-7s %-11s", request.Grantable, request.Key), request.Pattern+by(r, request.Skill))
		lead := strings.Repeat(" ", 23)
		if request.Key == "tools" && len(request.Tools) == 0 {
			a.hang(lead, "no known tool matches")
		}
		for _, alike := range reach.GroupBy(request.Tools, func(t reach.Standing) string { return fmt.Sprint(t.Effect, t.Use, t.Why) }) {
			t, names := alike[0], ": "+strings.Join(toolNames(alike), ", ")
			if names == ": "+request.Pattern {
				names = ""
			}
			a.hang(lead, strings.TrimSpace(fmt.Sprintf("%s, %s%s. %s", t.Effect, strings.ReplaceAll(string(t.Use), "_", " "), names, t.Why)))
		}
		for _, limit := range request.Limits {
			a.hang(lead, limit)
		}
	}
}

func toolNames(tools []reach.Standing) (names []string) {
	for _, t := range tools {
		names = append(names, t.Tool)
	}
	return names
}

func (a *app) showSkillEffects(r *skill.Review) {
	if len(r.Effects) > 0 {
		a.section("Declared effects, and the tools whose contracts allow them")
	}
	for _, e := range r.Effects {
		declared := `"` + strings.Join(e.Declared, `", "`) + `"`
		if e.Undeclared {
			declared = "NOT DECLARED"
		}
		a.hang(fmt.Sprintf("  %-10s", e.Kind), declared+by(r, e.Skill))
		if e.Kind != "inputs" {
			a.hang(strings.Repeat(" ", 14), "tools: "+reach.Summary(e.Tools))
		}
	}
}

func (a *app) showOpenings(r *skill.Review) {
	a.section("Paths that it opens, under a parent that has read private and untrusted content")
	if len(r.Opens) == 0 {
		a.printf("  none\n")
	}
	opens := slices.Clone(r.Opens)
	slices.SortStableFunc(opens, func(p, q skill.Opening) int { return int(q.Guard) - int(p.Guard) })
	for _, alike := range reach.GroupBy(opens, func(o skill.Opening) string { return fmt.Sprint(o.Way, o.Guard, o.Through, o.New) }) {
		var paths []reach.Path
		for _, o := range alike {
			paths = append(paths, o.Path)
		}
		lead, text := "  known  ", describePaths(paths)+": "+alike[0].Guard.Title()
		if alike[0].New {
			lead = "  new    "
		}
		if through := alike[0].Through; through != nil {
			text += ", through " + strings.Join(through, " and ")
		}
		a.hang(lead, text)
	}
}
