package cli

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/action"
	"remit/internal/term"
	"remit/internal/wire"
)

const fieldIndent = "           "

// field prints a label with lines beside it. Each line stays one line, whatever it holds.
func (a *app) field(label string, lines ...string) {
	for i, line := range lines {
		lead := fieldIndent
		if i == 0 {
			lead = "  " + a.style.Dim(fmt.Sprintf("%-*s", len(fieldIndent)-2, label))
		}
		a.printf("%s%s\n", lead, term.Line(line))
	}
}

func (a *app) causes(label string, causes []action.Cause) {
	var lines []string
	for _, cause := range causes {
		lines = append(lines, cause.Text)
	}
	a.field(label, lines...)
}

// underlying shows the call behind a narrow tool's, and reports whether some of it was cut.
func (a *app) underlying(call *action.Underlying, whole bool) bool {
	if call == nil {
		return false
	}
	lines, cut := outline(call.Arguments, whole)
	a.field("Sent as", append([]string{call.Tool}, lines...)...)
	return cut
}

// How much of one value a list shows.
const (
	briefLines = 20
	briefWidth = 1000
	briefItems = 200
)

// outline gives arguments as lines of "name: value". Unless whole is set, long ones are cut.
func outline(arguments jsontext.Value, whole bool) (lines []string, cut bool) {
	var walk func(name string, v jsontext.Value)
	walk = func(name string, v jsontext.Value) {
		members, _ := wire.ParseObject(v)
		items, _ := wire.ParseArray(v)
		for _, m := range members {
			walk(strings.TrimPrefix(name+"."+m.Name, "."), m.Value)
		}
		for i, item := range items {
			walk(fmt.Sprintf("%s[%d]", name, i), item)
		}
		if len(members)+len(items) > 0 {
			return
		} else if !whole && len(lines) > briefItems {
			cut = true
			return
		}
		text := string(v)
		if v.Kind() == '"' && len(v) > 2 {
			text = wire.Text(v)
		}
		value, long := block(text, whole)
		if cut = cut || long; len(value) == 1 {
			lines = append(lines, name+": "+value[0])
		} else {
			lines = append(append(lines, name+":"), quoted(value)...)
		}
	}
	if members, _ := wire.ParseObject(arguments); len(members) == 0 {
		return []string{"no arguments"}, false
	}
	walk("", arguments)
	return lines, cut
}

// block gives a text as lines. Unless whole is set, a long one is cut.
func block(text string, whole bool) (lines []string, cut bool) {
	lines = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if !whole && len(lines) > briefLines {
		lines, cut = append(lines[:briefLines], fmt.Sprintf("… %d more lines", len(lines)-briefLines)), true
	}
	for i, line := range lines {
		if !whole && utf8.RuneCountInString(line) > briefWidth {
			lines[i], cut = fmt.Sprintf("%.*s… %d more characters", briefWidth, line, utf8.RuneCountInString(line)-briefWidth), true
		}
	}
	return lines, cut
}

// quoted marks lines as someone else's.
func quoted(lines []string) (marked []string) {
	for _, line := range lines {
		marked = append(marked, "│ "+strings.ReplaceAll(line, "\t", "    "))
	}
	return marked
}

// roughly gives a duration as a person would say it.
func roughly(d time.Duration) string {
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

// ago gives a past time as a person would say it.
func ago(t time.Time) string {
	if d := time.Since(t); d >= 5*time.Second {
		return roughly(d) + " ago"
	}
	return "just now"
}

func (a *app) verdict(v action.Verdict) string {
	return []func(string) string{action.Deny: a.style.Red, action.Ask: a.style.Yellow, action.Allow: a.style.Green}[v](v.String())
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
