package contract

import (
	"errors"
	"fmt"
	"slices"
)

// A Reading is the compiled part of Returns that says what to make of a result's fields.
type Reading struct {
	Vouches   []Selector
	Keys      []Selector // maps whose keys vouch
	Authored  []Authored
	Fields    []Selector // nil keeps all
	Untrusted []Selector
}

// Authored finds links and their author inside each of a result's records.
type Authored struct {
	Record, Links, Author Selector
}

// Reshapes reports whether the model gets something other than the server's own result.
func (r *Reading) Reshapes() bool { return r.Fields != nil || r.Untrusted != nil }

func compileReading(spec Returns, report Report) (r Reading) {
	parse := func(text string, at ...string) Selector {
		s, err := ParseSelector(text)
		if err != nil {
			report(err, append([]string{"returns"}, at...)...)
		}
		return s
	}
	if spec.Fields != nil {
		r.Fields = []Selector{}
	}
	for i, text := range spec.Fields {
		r.Fields = append(r.Fields, parse(text, "fields", fmt.Sprint(i)))
	}
	for i, text := range spec.Untrusted {
		r.Untrusted = append(r.Untrusted, parse(text, "untrusted", fmt.Sprint(i)))
	}
	for i, v := range spec.Vouches {
		at := []string{"vouches", fmt.Sprint(i)}
		refuse := func(text string) { report(errors.New(text), append([]string{"returns"}, at...)...) }
		if v.Keys != "" && v.Links+v.Author == "" {
			keys := parse(v.Keys, at...)
			if r.Keys = append(r.Keys, keys); slices.ContainsFunc(r.Untrusted, keys.within) {
				refuse("a field that outsiders write cannot vouch")
			}
			continue
		}
		if v.Keys != "" || v.Field == "" && (v.Links == "" || v.Author == "") {
			// A listed author does not make a whole record safe: people paste and forward.
			refuse("an entry is a field, or has keys alone, or has both links and author")
			continue
		} else if v.Field == "" {
			r.Authored = append(r.Authored, pair(parse(v.Links, at...), parse(v.Author, at...)))
			continue
		}
		field := parse(v.Field, at...)
		if len(field) > 0 && field[len(field)-1] == "*" {
			refuse("name each field that vouches; even a trusted result can quote an outsider")
		} else if slices.ContainsFunc(r.Untrusted, field.within) {
			refuse("a field that outsiders write cannot vouch")
		}
		r.Vouches = append(r.Vouches, field)
	}
	return r
}

// pair finds the record that two fields share, so that links go with their own author.
func pair(links, author Selector) Authored {
	n := 0
	for n < len(links)-1 && n < len(author)-1 && links[n] == author[n] {
		n++
	}
	return Authored{Record: links[:n], Links: links[n:], Author: author[n:]}
}

// within reports whether s could lead to something inside other.
func (s Selector) within(other Selector) bool {
	return len(s) >= len(other) && slices.EqualFunc(s[:len(other)], other, func(a, b string) bool { return a == b || a == "*" || b == "*" })
}
