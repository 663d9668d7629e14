package flow

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"remit/internal/policy/scope"
)

// Words are the owner's own words. The nil Words hold nothing.
type Words struct {
	text      string // in lower case
	mentions  []Mention
	templates []template
	secure    map[string]bool // by key in lower case: whether the owner wrote it only with https
}

// NewWords reads the owner's words.
func NewWords(text string) *Words {
	w := &Words{text: lower(text), secure: map[string]bool{}}
	for m := range Scan(w.text) {
		secure, known := w.secure[m.Key]
		w.secure[m.Key] = (secure || !known) && m.URL != nil && m.URL.Scheme == "https"
		w.mentions = append(w.mentions, m)
	}
	w.templates = findTemplates(w.text)
	return w
}

// lower ignores case, but keeps look-alikes such as the kelvin sign apart from ASCII letters.
func lower(s string) string {
	return strings.Map(func(r rune) rune {
		if low := unicode.ToLower(r); r < utf8.RuneSelf || low >= utf8.RuneSelf {
			return low
		}
		return r
	}, s)
}

// Has reports whether the value stands whole in the words: not inside a longer word, address or URL.
func (w *Words) Has(v Value) bool {
	if w == nil {
		return false
	}
	if secure, ok := w.secure[lower(v.Key)]; ok {
		return !secure || v.URL.Scheme != "http"
	}
	text := lower(strings.TrimSpace(v.Text))
	switch {
	case v.IsName():
		return w.stands(text)
	case v.URL != nil && v.URL.Scheme == "": // the scan has passed it over, as it does a file's name
		return false
	case v.URL != nil:
		return w.stands(text) || w.stands(strings.Replace(text, v.URL.Host, unicodeHost(v.URL.Host), 1))
	}
	local, domain, ok := scope.Recipient(text).Address()
	return ok && v.IsAddress() && (w.stands(text) || w.stands(local+"@"+unicodeHost(domain)))
}

func unicodeHost(host string) string {
	name, _ := idna.Punycode.ToUnicode(host)
	return name
}

// stands looks for text with a boundary at each end.
func (w *Words) stands(text string) bool {
	for from := 0; text != ""; {
		i := strings.Index(w.text[from:], text)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(text)
		if w.whole(start, end) {
			return true
		}
		from = start + 1
	}
	return false
}

// cuts reports whether a position lies inside a URL or an address.
func (w *Words) cuts(at int) bool {
	i := sort.Search(len(w.mentions), func(i int) bool { return w.mentions[i].end > at })
	return i < len(w.mentions) && w.mentions[i].start < at
}

// boundary reports whether a word can end between inner and next, which far follows. A mark that
// joins two words, as in lin-wei or 1.5, is no boundary.
func boundary(inner, next, far rune) bool {
	if strings.ContainsRune(".-_@+/", next) {
		return !isWordRune(far)
	}
	return !isWordRune(next) || unspaced(inner)
}

func first(s string) (r rune, rest string) {
	r, size := utf8.DecodeRuneInString(s)
	return r, s[size:]
}

func last(s string) (r rune, rest string) {
	r, size := utf8.DecodeLastRuneInString(s)
	return r, s[:len(s)-size]
}

// whole reports whether the text between start and end has a boundary on each side.
func (w *Words) whole(start, end int) bool {
	opening, _ := first(w.text[start:end])
	before, earlier := last(w.text[:start])
	farBefore, _ := last(earlier)
	closing, _ := last(w.text[start:end])
	after, later := first(w.text[end:])
	farAfter, _ := first(later)
	return !w.cuts(start) && !w.cuts(end) && boundary(opening, before, farBefore) && boundary(closing, after, farAfter)
}
