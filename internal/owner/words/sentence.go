package words

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Sentence gives a message its capital and its full stop. A name at its head stays as it is.
func Sentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if first, size := utf8.DecodeRuneInString(text); text != "" && !strings.ContainsAny(word, "._") {
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	return strings.TrimSuffix(text, ".") + "."
}
