package flow

import (
	"regexp"
	"strings"
	"unicode"
)

// A template is a quoted phrase of the owner's with one blank, such as 'Dinner at {restaurant}'.
type template struct{ before, after string }

// maxTemplates is far more than a request holds. Each is tried on every named value.
const maxTemplates = 100

const (
	quotes = "'\"`‘’“”「」"
	phrase = "([^" + quotes + "{}\n]*)"
)

var quotedBlank = regexp.MustCompile("[" + quotes + "]" + phrase + `\{[\pL_][\pL\pN_ ]*\}` + phrase + "[" + quotes + "]")

func findTemplates(text string) (found []template) {
	for _, at := range quotedBlank.FindAllStringSubmatchIndex(text, maxTemplates) {
		t := template{text[at[2]:at[3]], text[at[4]:at[5]]}
		opening, _ := last(text[:at[0]])
		closing, _ := first(text[at[1]:])
		// An apostrophe is no quote. A blank alone would stand for any name in any argument.
		if !isWordRune(opening) && !isWordRune(closing) && strings.ContainsFunc(t.before+t.after, unicode.IsLetter) {
			found = append(found, t)
		}
	}
	return found
}

// Fillings gives each name with which one of the owner's templates would become the value.
func (w *Words) Fillings(v Value) (names []Value) {
	if w == nil || !v.IsName() {
		return nil
	}
	text := []rune(strings.TrimSpace(v.Text))
	for _, t := range w.templates {
		start, end := len([]rune(t.before)), len(text)-len([]rune(t.after))
		if start < end && lower(string(text[:start])) == t.before && lower(string(text[end:])) == t.after {
			names = append(names, NameValue(string(text[start:end])))
		}
	}
	return names
}

// named reports whether the owner chose a value: it is in their words, or it is a phrase of theirs
// with a vouched name in its blank.
func (c *Case) named(v Value) bool {
	for _, name := range c.Words.Fillings(v) {
		if c.Sightings[name.Key].Vouched {
			return true
		}
	}
	return c.Words.Has(v)
}
