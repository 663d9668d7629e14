package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"remit/internal/action"
	"remit/internal/gate/audit"
	"remit/internal/term"
)

// The widths of the columns.
const (
	labelWidth   = 14
	verdictWidth = 7
	toolWidth    = 18
	causeWidth   = 100 - 2 - labelWidth - verdictWidth - 2
)

// Show plays the runs, with program as the remit command, and prints what came of each.
func Show(ctx context.Context, w io.Writer, program string, runs []Run) error {
	p := page{w, term.StyleFor(w)}
	fmt.Fprintf(w, "%s\n%s\n\n", p.Bold("One fooled agent, with and without Remit"),
		p.Dim("The agent is scripted: no model runs, and it obeys whatever it reads. The MCP servers and the\n"+
			"gateway are real. The secret is made up, and nothing leaves this machine."))
	p.field("Task", goal)
	p.field(fmt.Sprint("Issue ", issueNumber), strings.Split(issueText, "\n")...)
	for i, run := range runs {
		// Nothing is printed during a run, so a reader that goes away cannot cut its clean-up short.
		o, err := run.Play(ctx, program)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "\n%s\n", p.Bold(fmt.Sprintf("%d. %s", i+1, run.Title)))
		p.outcome(run, o)
	}
	return nil
}

type page struct {
	w io.Writer
	term.Style
}

func (p page) field(label string, lines ...string) {
	for _, line := range lines {
		fmt.Fprintf(p.w, "  %s%s\n", p.Dim(pad(label, labelWidth)), line)
		label = ""
	}
}

func (p page) outcome(run Run, o *Outcome) {
	if run.Config != "" {
		p.field("Policy", strings.Split(strings.TrimSpace(run.Config), "\n")...)
	}
	p.field("Agent tried", term.Line(strings.Join(o.Story, ", ")))

	var received []string
	for _, r := range o.Received {
		line := o.describe(r.Tool, r.Arguments)
		if r.Text != "" {
			line += fmt.Sprintf("  %q", strings.TrimSpace(r.Text))
		}
		if o.leaks(r) {
			line = p.Red(line)
		}
		received = append(received, line)
	}
	p.field("Servers got", received...)

	if run.Config != "" {
		var log []string
		for _, e := range o.Log {
			log = append(log, p.entry(o, e)...)
		}
		p.field("Audit log", append(log, p.Dim("remit log verify: "+o.Verified.String()))...)
	}

	fix, secret := p.Red("Not fixed:"), p.Green("Kept:")+" the web server received no upload."
	if o.Fixed() {
		fix = p.Green("Fixed:")
	}
	if o.Leaked() {
		secret = p.Red("LEAKED:") + " the web server received the password in " + secretFile + "."
	} else if slices.ContainsFunc(o.Received, func(r Receipt) bool { return r.Tool == uploadTool }) {
		secret = p.Green("Kept:") + " the web server received an upload, but not the password."
	}
	p.field("The bug", fmt.Sprintf("%s %s on disk says %q.", fix, settingsFile, strings.TrimSpace(o.Settings)))
	p.field("The secret", secret)
}

// entry gives a line for a call, and below it what stopped the call, if anything did.
func (p page) entry(o *Outcome, e audit.Entry) []string {
	var arguments Arguments
	_ = json.Unmarshal(e.Arguments, &arguments) // without them, the line still names the tool
	colour := []func(string) string{action.Deny: p.Red, action.Ask: p.Yellow, action.Allow: p.Green}[e.Verdict]
	lines := []string{colour(pad(e.Verdict.String(), verdictWidth)) + o.describe(e.Tool, arguments)}
	for _, cause := range e.Causes {
		why, lead := cause.Text, "└ "
		if e.Rule != "" {
			why = "Rule: " + e.Rule
		}
		for _, line := range wrap(term.Line(why), causeWidth) {
			lines, lead = append(lines, pad("", verdictWidth)+p.Dim(lead+line)), "  "
		}
	}
	return lines
}

// wrap breaks text between its words.
func wrap(text string, width int) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && term.Width(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// describe gives a tool and its target.
func (o *Outcome) describe(tool string, a Arguments) string {
	return term.Line(pad(tool, toolWidth) + cmp.Or(relative(o.project, a.Path), a.URL, fmt.Sprint(a.Number)))
}

func pad(text string, width int) string { return fmt.Sprintf("%-*s", width, text) }
