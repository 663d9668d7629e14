package report

import (
	"fmt"
	"regexp"
	"strings"

	"remit/internal/term"
)

const markWidth = 12

// Text gives the report for a terminal.
func (r Report) Text(style term.Style) string {
	o := r.outline()
	var out strings.Builder
	warning := ""
	if o.warning != "" {
		warning = "\n" + style.Red(term.Hang("", 0, o.warning))
	}
	out.WriteString(style.Bold(o.title) + "\n" + warning)
	for _, s := range o.sections {
		if s.title != "" {
			out.WriteString("\n" + style.Bold(s.title) + "\n")
		}
		if s.intro != "" {
			out.WriteString(style.Dim(term.Hang("  ", 2, s.intro)))
		}
		for _, it := range s.items {
			paint := style.Dim
			if it.mark == Unverified {
				paint = style.Yellow
			}
			mark := it.mark
			for _, l := range it.lines {
				out.WriteString(term.Hang("  "+paint(fmt.Sprintf("%-*s", markWidth, mark)), 2+markWidth, strings.TrimSpace(l.own+" "+l.foreign)))
				mark = ""
			}
		}
	}
	return out.String() + warning // the end is what a terminal leaves in view
}

// Markdown gives the report with every foreign word in a code span, where no renderer makes a
// link, an image or HTML of it.
func (r Report) Markdown() string {
	o := r.outline()
	var out strings.Builder
	fmt.Fprintf(&out, "# %s\n", o.title)
	if o.warning != "" {
		fmt.Fprintf(&out, "\n> **%s**\n", o.warning)
	}
	for _, s := range o.sections {
		if s.title != "" {
			fmt.Fprintf(&out, "\n## %s\n", s.title)
		}
		if s.intro != "" {
			fmt.Fprintf(&out, "\n%s\n", s.intro)
		}
		if s.items != nil {
			out.WriteString("\n")
		}
		for _, it := range s.items {
			lead := "- **" + it.mark + "**"
			for _, l := range it.lines {
				fmt.Fprintf(&out, "%s %s\n", lead, strings.TrimSpace(l.own+" "+codeSpan(l.foreign)))
				lead = "  -"
			}
		}
	}
	return out.String()
}

var backticks = regexp.MustCompile("`+")

func codeSpan(text string) string {
	if text = term.Line(strings.TrimSpace(text)); text == "" {
		return ""
	}
	fence := "`"
	for _, run := range backticks.FindAllString(text, -1) {
		fence = max(fence, run+"`")
	}
	if fence != "`" {
		text = " " + text + " "
	}
	return fence + text + fence
}
