package flow

import (
	"errors"
	"slices"
	"strings"

	"remit/internal/action"
	"remit/internal/policy/scope"
)

// A Party is a set of destinations that the owner vouches for.
type Party struct {
	Name     string // for messages, and for counting follows
	Match    []Pattern
	Receives action.Class
	Follow   int
}

// A Pattern matches destinations: a host, an address, or a name such as "github:acme/*".
type Pattern struct {
	text      string
	host      *scope.HostPattern
	recipient scope.RecipientPattern
	name      string
}

// ParsePattern reads an entry of a party's match list.
func ParsePattern(text string) (Pattern, error) {
	p := Pattern{text: text}
	text = strings.TrimSpace(text)
	authority, _, _ := strings.Cut(text, "/")
	_, _, isAddress := scope.Recipient(authority).Address()
	var err error
	switch {
	case text == "":
		return p, errors.New("a party must not be empty")
	case isAddress || strings.HasPrefix(text, "@") && strings.Contains(text, "."):
		p.recipient, err = scope.ParseRecipientPattern(text)
		return p, err
	}
	// A plain word is somebody's name, and not a machine on the local network.
	mustBeHost := strings.Contains(text, "://") || strings.HasPrefix(text, "*.") && strings.Count(text, ".") > 1
	if host, err := scope.ParseHostPattern(text); err == nil && (text == "*" || strings.ContainsAny(authority, ".:") || authority == "localhost") {
		p.host = &host
	} else if mustBeHost {
		return p, err
	}
	if p.host == nil || !strings.Contains(text, "*") || text == "*" {
		p.name = scope.LowerASCII(text)
	}
	return p, nil
}

// HostPattern makes a pattern that matches only URLs.
func HostPattern(host scope.HostPattern) Pattern { return Pattern{text: host.String(), host: &host} }

// RecipientPattern makes a pattern that matches only addresses, or only names.
func RecipientPattern(r scope.RecipientPattern) Pattern {
	if _, _, isAddress := scope.Recipient(r).Address(); isAddress {
		return Pattern{text: string(r), recipient: r}
	}
	return Pattern{text: string(r), name: string(r)}
}

func (p Pattern) String() string { return p.text }

// Covers reports whether the pattern matches the value.
func (p Pattern) Covers(v Value) bool {
	switch {
	case v.URL != nil:
		return p.host != nil && p.host.Covers(*v.URL)
	case v.IsAddress():
		return p.name == "*" || p.recipient != "" && p.recipient.Covers(scope.Recipient(v.Text))
	case !v.IsName() || p.name == "":
		return false
	}
	// A wildcard must not carry a name such as "github:acme/../other" out of its owner's space.
	name := strings.TrimPrefix(v.Key, nameKey)
	return name == p.name || scope.Wildcard(p.name, name) && (p.name == "*" || !strings.Contains(name, "..") && !strings.ContainsAny(name, "%\\,;\n"))
}

// Covers reports whether the value is one of the party's.
func (p *Party) Covers(v Value) bool {
	return slices.ContainsFunc(p.Match, func(pattern Pattern) bool { return pattern.Covers(v) })
}

// Hosts gives those of the party's patterns that match URLs.
func (p *Party) Hosts() (hosts scope.Hosts) {
	for _, pattern := range p.Match {
		if pattern.host != nil {
			hosts = append(hosts, *pattern.host)
		}
	}
	return hosts
}
