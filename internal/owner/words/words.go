// Package words puts times, briefs, arguments and log entries into the words that commands and the
// console share. What it gives may hold an agent's text, which each of them must keep as text.
package words

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"remit/internal/policy"
)

// Roughly gives a duration as a person would say it.
func Roughly(d time.Duration) string {
	switch {
	case d < 90*time.Second:
		return fmt.Sprintf("%.0f s", max(0, d.Seconds()))
	case d < 90*time.Minute:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0f h", d.Hours())
	}
	return fmt.Sprintf("%.0f days", d.Hours()/24)
}

// Ago gives a past time as a person would say it.
func Ago(t time.Time) string {
	if d := time.Since(t); d >= 5*time.Second {
		return Roughly(d) + " ago"
	}
	return "just now"
}

// Plural counts a noun that takes an s.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Clip cuts text to so many characters, and marks the cut.
func Clip(text string, characters int) string {
	if cut := fmt.Sprintf("%.*s", characters, text); cut != text {
		return cut + "…"
	}
	return text
}

// ScopeLines gives the limits that a brief sets, one key to a line.
func ScopeLines(b policy.Brief) (lines []string) {
	for _, list := range []struct {
		key   string
		items []string
	}{{"tools", b.Tools}, {"paths", b.Paths}, {"hosts", b.Hosts}, {"recipients", b.Recipients}, {"sources", b.Sources}, {"forbid", b.Forbid}} {
		if list.items != nil {
			lines = append(lines, list.key+": "+cmp.Or(strings.Join(list.items, ", "), "none"))
		}
	}
	if b.Autonomy != 0 {
		lines = append(lines, "autonomy: "+b.Autonomy.String())
	}
	if !b.Stop.IsZero() {
		lines = append(lines, "stop: "+b.Stop.String())
	}
	return lines
}

// ChangeWords gives a narrowing or an extension in one line.
func ChangeWords(b policy.Brief) string {
	lines := ScopeLines(b)
	if b.Goal != "" {
		lines = append(lines, "goal: "+b.Goal)
	}
	return cmp.Or(strings.Join(lines, "; "), "nothing in particular")
}
