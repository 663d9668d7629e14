// Package scope parses and matches the things that a rule or a grant can name: tools, paths, hosts
// and recipients.
//
// A pattern has two readings. Touches is the wide one, for what forbids: it holds if any reading of
// the value could match. Covers is the narrow one, for what permits: every reading must match.
package scope

import (
	"slices"
	"strings"
)

// Wildcard reports whether text fits pattern, in which * stands for any run of characters.
func Wildcard(pattern, text string) bool {
	first, rest, wild := strings.Cut(pattern, "*")
	if !wild {
		return pattern == text
	}
	text, ok := strings.CutPrefix(text, first)
	for ok {
		var part string
		if part, rest, wild = strings.Cut(rest, "*"); !wild {
			return strings.HasSuffix(text, part)
		}
		_, text, ok = strings.Cut(text, part)
	}
	return false
}

// Tools is a list of tool patterns, such as "files.read_*".
type Tools []string

// Match reports whether any pattern fits the tool.
func (t Tools) Match(tool string) bool {
	return slices.ContainsFunc(t, func(pattern string) bool { return Wildcard(pattern, tool) })
}

// Exactly reports whether the list names the tool in full.
func (t Tools) Exactly(tool string) bool {
	return !strings.Contains(tool, "*") && slices.Contains(t, tool)
}

// MayMatchServer reports whether pattern could fit some tool of the server.
func MayMatchServer(pattern, server string) bool {
	literal, _, wild := strings.Cut(pattern, "*")
	return strings.HasPrefix(literal, server+".") || wild && strings.HasPrefix(server+".", literal)
}
