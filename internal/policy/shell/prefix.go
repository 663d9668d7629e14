package shell

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"remit/internal/policy/scope"
)

// A Prefix is an entry of a rule's commands: the first words of a command, in which * stands for any text.
type Prefix struct {
	words []Word
	// The same as a command, for rules that refuse or ask.
	operands []Word
	flags    []string
}

// ParsePrefix reads an entry.
func ParsePrefix(text string) (p Prefix, err error) {
	w := &walker{}
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(text)) {
		if err != nil {
			return p, fmt.Errorf("%q can never match: each command of a line is judged by itself, so give only the first words of one", text)
		}
		p.words = append(p.words, w.words([]*syntax.Word{word})...)
	}
	if len(p.words) == 0 || w.err != nil || slices.ContainsFunc(p.words, func(w Word) bool { return !w.Known }) {
		return p, errors.New("a command needs plain words, such as git push")
	}
	r := read(p.words)
	p.operands = r.Command.operands
	for _, word := range p.words[1:] {
		name, _, _ := strings.Cut(word.Text, "=")
		switch {
		case name == "--" || !strings.HasPrefix(name, "-"):
		case slices.Contains(r.flags, name):
			p.flags = append(p.flags, name)
		default:
			for _, letter := range name[1:] {
				if flag := "-" + string(letter); slices.Contains(r.flags, flag) {
					p.flags = append(p.flags, flag)
				}
			}
		}
	}
	return p, nil
}

// Covers reports whether a command certainly begins with the words.
func (p Prefix) Covers(c *Command) bool {
	return c.Plain && len(c.Words) >= len(p.words) && slices.EqualFunc(p.words, c.Words[:len(p.words)], func(want, got Word) bool {
		return scope.Wildcard(want.Text, got.Text)
	})
}

// Touches reports whether a command could be the one that is meant, wherever its program lies and
// however its flags are placed and spelt.
func (p Prefix) Touches(c *Command) bool {
	could := func(want string, got Word) bool { return !got.Known || scope.Wildcard(want, got.Text) }
	if len(c.Words) == 0 || !could(program(p.words[0]), Word{Text: program(c.Words[0]), Known: c.Words[0].Known}) {
		return false
	}
	// Without the table, or in the arguments of a script, a flag's value cannot be told from an operand.
	e := table()[program(c.Words[0])]
	loose, rest := e == nil || e.Opaque && e.Strict, c.operands
	for _, want := range p.operands {
		at := slices.IndexFunc(rest, func(got Word) bool { return could(want.Text, got) })
		if at < 0 || at > 0 && !loose {
			return false
		}
		if rest[at].Known { // an unknown word may become several
			rest = rest[at+1:]
		}
	}
	return slices.ContainsFunc(c.operands, func(w Word) bool { return !w.Known }) ||
		!slices.ContainsFunc(p.flags, func(flag string) bool { return !slices.Contains(c.flags, flag) })
}
