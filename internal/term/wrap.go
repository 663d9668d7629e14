package term

import (
	"strings"
	"unicode/utf8"
)

// Columns is the width that long output keeps to.
const Columns = 100

// Wrap passes s through Line, and breaks it into lines of at most so many columns, at spaces where it can.
func Wrap(s string, columns int) (lines []string) {
	s = Line(s)
	for {
		end, space := 0, 0
		for used := 0; end < len(s); {
			r, size := utf8.DecodeRuneInString(s[end:])
			if r == ' ' {
				space = end
			}
			if used += Width(s[end : end+size]); used > columns && end > 0 {
				break
			}
			end += size
		}
		if end == len(s) {
			return append(lines, s)
		}
		if space > 0 {
			end = space
		}
		lines, s = append(lines, s[:end]), strings.TrimPrefix(s[end:], " ")
	}
}

// Hang wraps s to Columns behind lead, which may be styled and is indent columns wide. Later lines
// are indented as far, so none can pass for one of Remit's own.
func Hang(lead string, indent int, s string) string {
	return lead + strings.Join(Wrap(s, Columns-indent), "\n"+strings.Repeat(" ", indent)) + "\n"
}
