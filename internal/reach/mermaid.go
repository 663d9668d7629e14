package reach

import (
	"fmt"
	"strings"
	"unicode"

	"remit/internal/action"
)

// Mermaid draws the report as a flowchart: sources, the model, and each outlet.
func (r *Report) Mermaid() string {
	var b strings.Builder
	b.WriteString("flowchart LR\n  model([\"a fooled model\"])\n")
	node := func(id, title string, tools []string) {
		fmt.Fprintf(&b, "  %s[\"%s<br>%s\"]\n", id, label(title), label(Summary(tools)))
	}
	source := func(id, title string, tools []string) {
		if tools != nil {
			node(id, title, tools)
			fmt.Fprintf(&b, "  %s --> model\n", id)
		}
	}
	source("untrusted", "untrusted content", Names(r.Untrusted, nil))
	for _, class := range []action.Class{action.Private, action.Secret} {
		source(class.String(), class.String()+" data", Names(r.Sensitive, func(s Source) bool { return s.Class == class }))
	}
	detours := map[string]string{}
	for i, o := range r.Outlets() {
		id, unguarded := fmt.Sprint("out", i), false
		node(id, o.Way.Title(), o.Tools)
		for _, p := range o.Paths {
			from := "model"
			if p.Via != nil {
				if from = detours[p.Load()]; from == "" {
					from = fmt.Sprint("via", len(detours))
					detours[p.Load()] = from
					node(from, "a label is lost", p.Via)
					fmt.Fprintf(&b, "  model --> %s\n", from)
				}
			}
			arrow := []string{Denied: "-.-x", Asks: "-.->", Vouched: "-->", Nothing: "==>"}[p.Guard]
			fmt.Fprintf(&b, "  %s %s|\"%s: %s\"| %s\n", from, arrow, p.Load(), p.Guard.Title(), id)
			unguarded = unguarded || p.Guard == Nothing
		}
		if unguarded {
			fmt.Fprintf(&b, "  style %s stroke:#c00,stroke-width:3px\n", id)
		}
	}
	return b.String()
}

func plain(r rune) bool { return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) }

// label keeps text from being read as Mermaid, Markdown or HTML. What cannot be seen is spelt out.
func label(text string) string {
	var b strings.Builder
	for i, r := range text {
		// An underscore that follows a letter or a digit cannot begin emphasis.
		switch {
		case plain(r) || strings.ContainsRune(" .,-()", r) || r == '_' && i > 0 && plain(rune(text[i-1])):
			b.WriteRune(r)
		case unicode.IsPrint(r):
			fmt.Fprintf(&b, "#%d;", r)
		default:
			fmt.Fprintf(&b, " U#43;%04X ", r)
		}
	}
	return b.String()
}
