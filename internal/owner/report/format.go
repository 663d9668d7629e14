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
	o := r.Outline()
	var out strings.Builder
	warning := ""
	if o.Warning != "" {
		warning = "\n" + style.Red(term.Hang("", 0, o.Warning))
	}
	out.WriteString(style.Bold(o.Title) + "\n" + warning)
	for _, s := range o.Sections {
		if s.Title != "" {
			out.WriteString("\n" + style.Bold(s.Title) + "\n")
		}
		if s.Intro != "" {
			out.WriteString(style.Dim(term.Hang("  ", 2, s.Intro)))
		}
		for _, it := range s.Items {
			paint := style.Dim
			if it.Mark == Unverified {
				paint = style.Yellow
			}
			mark := it.Mark
			for _, l := range it.Lines {
				out.WriteString(term.Hang("  "+paint(fmt.Sprintf("%-*s", markWidth, mark)), 2+markWidth, strings.TrimSpace(l.Own+" "+l.Foreign)))
				mark = ""
			}
		}
	}
	return out.String() + warning // the end is what a terminal leaves in view
}

// Markdown gives the report with every foreign word in a code span, where no renderer makes a
// link, an image or HTML of it.
func (r Report) Markdown() string {
	o := r.Outline()
	var out strings.Builder
	fmt.Fprintf(&out, "# %s\n", o.Title)
	if o.Warning != "" {
		fmt.Fprintf(&out, "\n> **%s**\n", o.Warning)
	}
	for _, s := range o.Sections {
		if s.Title != "" {
			fmt.Fprintf(&out, "\n## %s\n", s.Title)
		}
		if s.Intro != "" {
			fmt.Fprintf(&out, "\n%s\n", s.Intro)
		}
		if s.Items != nil {
			out.WriteString("\n")
		}
		for _, it := range s.Items {
			lead := "- **" + it.Mark + "**"
			for _, l := range it.Lines {
				fmt.Fprintf(&out, "%s %s\n", lead, strings.TrimSpace(l.Own+" "+codeSpan(l.Foreign)))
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
