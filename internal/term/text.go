// Package term prepares text for terminals, so that what a person reads is what is there.
package term

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	joiner       = '\u200D'
	emojiStyle   = '\uFE0F'
	keycap       = '\u20E3'
	blankBraille = '\u2800'
	// maxMarks is how many combining marks may pile on one character before they cover other lines.
	maxMarks = 4
)

// Line gives s as one line in which every control or invisible character is spelt out.
func Line(s string) string { return reveal(s, spell) }

// Block is Line for text of several lines. Each is put behind indent, so that none can pass for one
// of Remit's own, and tabs become spaces. The result does not end in a line break.
func Block(s, indent string) string {
	lines := strings.Split(strings.TrimSuffix(strings.ReplaceAll(s, "\r\n", "\n"), "\n"), "\n")
	for i, line := range lines {
		lines[i] = indent + Line(strings.ReplaceAll(line, "\t", "    "))
	}
	return strings.Join(lines, "\n")
}

// JSON prints v as one indented JSON value, with what Line would spell out as \u escapes.
// Numbers in a jsontext.Value keep their text.
func JSON(w io.Writer, v any) error {
	text, err := encode(v, jsontext.WithIndent("  "))
	if err == nil {
		_, err = w.Write(append(text, '\n'))
	}
	return err
}

// CompactJSON gives what JSON prints as a single line, without a line break.
func CompactJSON(v any) ([]byte, error) { return encode(v, jsontext.Multiline(false)) }

func encode(v any, layout json.Options) ([]byte, error) {
	text, err := json.Marshal(v, layout, json.Deterministic(true),
		jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return nil, err
	}
	return []byte(reveal(string(text), escape)), nil
}

// reveal passes each hidden character of s, and each byte that is not UTF-8, through show.
func reveal(s string, show func(char string) string) string {
	var out strings.Builder
	var previous rune // zero after a hidden character
	done, marks := 0, 0
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		if marks++; r < utf8.RuneSelf || !unicode.In(r, unicode.Mn, unicode.Me) {
			marks = 0
		}
		if r == utf8.RuneError && size == 1 || marks > maxMarks || hidden(r) && !shapesEmoji(previous, r, s[i+size:]) {
			out.WriteString(s[done:i])
			out.WriteString(show(s[i : i+size]))
			done, r = i+size, 0
		}
		previous = r
		i += size
	}
	if done == 0 {
		return s
	}
	out.WriteString(s[done:])
	return out.String()
}

func hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == unicode.MaxASCII
	}
	// Emoji newer than Go's tables are unassigned there, and the wide space belongs to Chinese text.
	visible := unicode.IsPrint(r) || pictograph(r) || r == '\u3000'
	return !visible || r == blankBraille || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func pictograph(r rune) bool {
	return 0x1F300 <= r && r <= 0x1FAFF || r >= utf8.RuneSelf && unicode.Is(unicode.So, r) || strings.ContainsRune("‼⁉ℹ↔⤴⤵◻◼〰〽", r)
}

// shapesEmoji reports whether r is a single selector or joiner inside an emoji.
func shapesEmoji(previous, r rune, rest string) bool {
	next, _ := utf8.DecodeRuneInString(rest)
	switch r {
	case emojiStyle:
		return pictograph(previous) || next == keycap
	case joiner:
		return (pictograph(previous) || previous == emojiStyle) && next != utf8.RuneError && pictograph(next)
	}
	return false
}

func spell(char string) string {
	switch char {
	case "\n":
		return `\n`
	case "\r":
		return `\r`
	case "\t":
		return `\t`
	}
	if len(char) == 1 {
		return fmt.Sprintf(`\x%02x`, char[0])
	}
	return fmt.Sprintf("<%U>", []rune(char)[0])
}

// escape spells a character inside encoded JSON, where a bare line break can only be layout.
func escape(char string) string {
	if char == "\n" {
		return char
	}
	var out []byte
	for _, unit := range utf16.Encode([]rune(char)) {
		out = fmt.Appendf(out, `\u%04x`, unit)
	}
	return string(out)
}
