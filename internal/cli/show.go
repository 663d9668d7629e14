package cli

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/action"
	"remit/internal/owner/words"
	"remit/internal/term"
)

// Words that most commands use.
var roughly, ago, plural, clip, scopeLines = words.Roughly, words.Ago, words.Plural, words.Clip, words.ScopeLines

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
	for name, text := range words.Fields(arguments) {
		if !whole && len(lines) > briefItems {
			return lines, true
		}
		value, long := block(text, whole)
		if cut = cut || long; len(value) == 1 {
			lines = append(lines, name+": "+value[0])
		} else {
			lines = append(append(lines, name+":"), quoted(value)...)
		}
	}
	if lines == nil {
		return []string{"no arguments"}, false
	}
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

func (a *app) verdict(v action.Verdict) string {
	return []func(string) string{action.Deny: a.style.Red, action.Ask: a.style.Yellow, action.Allow: a.style.Green}[v](v.String())
}
