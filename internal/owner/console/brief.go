package console

import (
	"strconv"
	"strings"

	"remit/internal/config/yamlfile"
	"remit/internal/owner/api"
	"remit/internal/policy"
)

// A formField is a list in a brief's form.
type formField struct{ Name, Label, Example string }

func newFormField(name, label, example string) formField { return formField{name, label, example} }

// list gives a field's lines, or nil if it is empty and so sets no limit.
func (v *visit) list(name string) (items []string) {
	for line := range strings.Lines(v.text(name)) {
		if line = strings.TrimSpace(line); line != "" {
			items = append(items, line)
		}
	}
	return items
}

func (v *visit) brief() (policy.Brief, error) {
	b := policy.Brief{
		Goal: v.text("goal"), Done: v.list("done"), Output: v.text("output"), Tools: v.list("tools"), Paths: v.list("paths"),
		Hosts: v.list("hosts"), Recipients: v.list("recipients"), Forbid: v.list("forbid"),
	}
	if text := v.text("autonomy"); text != "" {
		if err := b.Autonomy.UnmarshalText([]byte(text)); err != nil {
			return b, api.UsageError{Err: err}
		}
	}
	if text := v.text("after"); text != "" {
		after, err := yamlfile.ParseDuration(text)
		if err != nil {
			return b, usagef("%q is not a time; write one like 30m, 2h or 7d", text)
		}
		b.Stop.After = &after
	}
	if text := v.text("calls"); text != "" {
		calls, err := strconv.Atoi(text)
		if err != nil {
			return b, usagef("%q is not a number of calls", text)
		}
		b.Stop.Calls = &calls
	}
	if _, err := b.Scope(); err != nil {
		return b, api.UsageError{Err: err}
	}
	return b, nil
}

func showBriefForm(v *visit) (view, error) {
	return view{Template: "new-task", Title: "New task", Section: "tasks", Data: v.session.project}, nil
}

func startTask(v *visit) (outcome, error) {
	brief, err := v.brief()
	if err != nil {
		return outcome{}, err
	} else if brief.Goal == "" {
		return outcome{}, usagef("say what the task is for")
	}
	t, err := call(v, api.StartTask, api.StartRequest{Who: api.Who{Agent: api.DefaultAgent, Project: v.session.project}, Brief: brief})
	return outcome{Text: strings.Join(t.Warnings, "\n"), Token: t.Token, Link: rootOf(v.session.id) + TaskPath(t.ID)}, err
}

func narrowTask(v *visit) (outcome, error) {
	brief, err := v.brief()
	if err != nil {
		return outcome{}, err
	} else if brief.Empty() {
		return outcome{}, usagef("fill in at least one limit; nothing was changed")
	}
	return v.steer(api.SteerRequest{Verb: api.Narrow, Brief: brief})
}
