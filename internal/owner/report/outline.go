package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"remit/internal/action"
	"remit/internal/gate/task"
)

// An outline is a report in words. It keeps Remit's own apart from those of agents, servers and
// files, which each format must keep as text.
type outline struct {
	title, warning string
	sections       []section
}

type section struct {
	title, intro string
	items        []item
}

type item struct {
	mark  string
	lines []line
}

// A line has Remit's words, and then anyone else's.
type line struct{ own, foreign string }

func (r Report) outline() outline {
	o := outline{title: "Report on task " + r.Task}
	if !r.Log.OK {
		o.warning = fmt.Sprintf(`DO NOT RELY ON THIS REPORT. The audit log is damaged at record %d, so calls may be missing from it `+
			`or altered. "remit log verify" says more.`, r.Log.FirstBad)
	}
	o.sections = []section{r.briefSection(), r.claimSection()}
	var empty []string
	for _, list := range []struct {
		title, intro string
		rows         []*Row
	}{
		{"Done", "", r.Done},
		{"Changes that no claim mentions", "", r.Unclaimed},
		{"Not done", "", r.NotDone},
		{"Unconfirmed", "Check these where they were sent before you repeat them.", r.Unconfirmed},
		{"Still waiting", "", r.Waiting},
		{"Blocked attempts", "", r.Blocked},
		{"Let through by observe mode", "These ran. An enforced policy would have asked or refused.", r.Unenforced},
		{"Data that left", "The class is the highest that the call could have carried, given what the task had read.", r.Left},
	} {
		s := section{title: list.title, intro: list.intro}
		for _, row := range list.rows {
			s.items = append(s.items, r.rowItem(row))
		}
		if s.items != nil {
			o.sections = append(o.sections, s)
		} else if list.title != "Let through by observe mode" {
			empty = append(empty, strings.ToLower(list.title))
		}
	}
	if empty != nil {
		o.sections = append(o.sections, section{title: "Nothing else", intro: "The log has nothing under these headings: " + strings.Join(empty, "; ") + "."})
	}
	return o
}

func (r Report) briefSection() section {
	var s section
	add := func(mark string, l line) { s.items = append(s.items, item{mark, []line{l}}) }
	if r.Parent != "" {
		add("Goal", line{"An agent wrote this under task " + r.Parent + ":", r.Goal})
	} else if r.Goal != "" {
		add("Goal", line{foreign: r.Goal})
	}
	if r.Status == task.Active {
		add("Status", line{own: "active: it has not stopped, so this report may grow."})
	} else {
		add("Status", line{strings.ReplaceAll(r.Status, "_", " ") + ".", r.Stopped})
	}
	add("Labels", line{own: r.Labels.String()})
	if r.Log.OK {
		add("Log", line{own: "intact"})
	}
	return s
}

func (r Report) claimSection() section {
	s := section{title: "What was asked, and what the agent says"}
	for _, criterion := range r.Criteria {
		s.items = append(s.items, item{"Done when", []line{{foreign: criterion}}})
	}
	if r.Output != "" {
		s.items = append(s.items, item{"Output", []line{{foreign: r.Output}}})
	}
	if r.Filed.IsZero() {
		s.items = append(s.items, item{"Claims", []line{{own: "The agent has filed no report."}}})
	} else {
		s.intro = `Filed ` + r.Filed.Local().Format(time.DateTime) + `. "Backed" means that a call with the claim's tool and target succeeded. ` +
			"Remit does not check the sentence itself, nor whether the brief is met."
	}
	if r.Summary != "" {
		s.items = append(s.items, item{"Summary", []line{{"The agent says, unchecked:", r.Summary}}})
	}
	for _, c := range r.Claims {
		it := item{c.Status, []line{{foreign: c.Text}}}
		if named := strings.TrimSpace(c.Tool + " " + c.Target); named != "" {
			it.lines = append(it.lines, line{"Names:", named})
		}
		it.lines = append(it.lines, line{own: c.Why})
		s.items = append(s.items, it)
	}
	if r.Reporters != nil {
		s.items = append(s.items, item{"See also", []line{{own: "The reports filed by subtasks: " + strings.Join(r.Reporters, ", ") + "."}}})
	}
	return s
}

var kindWords = map[action.DestinationKind]string{
	action.ToFetched: "In a URL that was fetched", action.ToQuoted: "A link in the text, if anyone opens it",
	action.ToArgument: "An argument that could be a destination", action.ToTool: "Wherever this tool sends it",
}

func (r Report) rowItem(row *Row) item {
	it := item{mark: cmp.Or(row.Class.String(), row.Effect.String(), "call")}
	var facts []string
	if row.Calls > 1 {
		facts = append(facts, fmt.Sprint(row.Calls, " calls"))
	}
	if row.Task != r.Task && row.Task != "" {
		facts = append(facts, "by subtask "+row.Task)
	}
	lead := ""
	if facts != nil {
		lead = "(" + strings.Join(facts, ", ") + ")"
	}
	switch {
	case row.Rest:
		it.lines = []line{{fmt.Sprintf("%d more, on other targets:", row.Calls), cmp.Or(row.Tool, "other tools")}}
	case row.Kind != "":
		it.lines = []line{{strings.TrimSpace(lead + " to"), row.Target + ", through " + row.Tool}}
	default:
		it.lines = []line{{lead, strings.TrimSpace(row.Tool + " " + row.Target)}}
	}
	if words := kindWords[row.Kind]; words != "" {
		it.lines = append(it.lines, line{words + ":", row.Why})
	} else if row.Why != "" {
		it.lines = append(it.lines, line{foreign: row.Why})
	}
	return it
}
