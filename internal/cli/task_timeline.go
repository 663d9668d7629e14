package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"remit/internal/action"
	"remit/internal/gate/audit"
	"remit/internal/gate/task"
	"remit/internal/owner/report"
	"remit/internal/owner/words"
	"remit/internal/term"
)

// timelineEntry gives an entry as its time, a word, what happened, and notes below that.
func (a *app) timelineEntry(t task.Info, e audit.Entry) string {
	const wordWidth, indent = 11, 2 + len(time.TimeOnly) + 2 + 11
	if e.Code == action.OwnTool {
		return "" // its event says more
	}
	word, text := words.EventWords(e)
	paint, notes := a.style.Dim, []string(nil)
	if e.Event == "" {
		word, notes = words.CallWord(e), words.CallNotes(e)
		text = e.Tool + " " + cmp.Or(report.Targets(e, t.Project), clip(string(e.Arguments), 60))
		if e.Number > 0 {
			text = fmt.Sprintf("#%d %s", e.Number, text)
		}
		if paint = a.style.Yellow; word == "ran" {
			paint = a.style.Green
		} else if word == "refused" || word == "failed" {
			paint = a.style.Red
		}
	}
	if e.Task != t.ID {
		text = "[subtask " + e.Task + "] " + text
	}
	lines := term.Hang(fmt.Sprintf("  %s  %s", a.style.Dim(e.Time.Local().Format(time.TimeOnly)), paint(fmt.Sprintf("%-*s", wordWidth, word))), indent, text)
	for _, note := range notes {
		lines += a.style.Dim(term.Hang(strings.Repeat(" ", indent+2), indent+2, note))
	}
	return lines
}
