package term

import (
	"io"
	"os"

	"golang.org/x/term"
)

// A Style adds emphasis where that can be shown. The zero Style adds none.
type Style struct{ on bool }

// StyleFor gives the Style for w: plain unless w is a terminal, and plain under NO_COLOR.
func StyleFor(w io.Writer) Style {
	return Style{on: IsTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Bold marks what matters most.
func (s Style) Bold(text string) string { return s.apply("1", text) }

// Dim marks what matters least.
func (s Style) Dim(text string) string { return s.apply("2", text) }

// Red marks a refusal or a failure.
func (s Style) Red(text string) string { return s.apply("31", text) }

// Green marks a success.
func (s Style) Green(text string) string { return s.apply("32", text) }

// Yellow marks what needs attention.
func (s Style) Yellow(text string) string { return s.apply("33", text) }

func (s Style) apply(code, text string) string {
	if !s.on {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}
