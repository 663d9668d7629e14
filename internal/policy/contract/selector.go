package contract

import (
	"errors"
	"slices"
	"strings"
)

// A Selector leads to values inside JSON: "to", "edits[*].file" or "[*].payee". Each step is a
// member's name, or * for every member. Lists on the way are entered whether or not [*] says so.
type Selector []string

// ParseSelector reads a selector.
func ParseSelector(text string) (Selector, error) {
	plain := strings.TrimPrefix(strings.ReplaceAll(text, "[*]", ""), ".")
	if plain == "" && text != "" {
		return Selector{}, nil
	}
	steps := strings.Split(plain, ".")
	if slices.Contains(steps, "") || strings.ContainsAny(plain, "[]") {
		return nil, errors.New(`a field is written like "name", "outer.inner" or "list[*].name"`)
	}
	return steps, nil
}

// Roles is a set of roles.
type Roles uint16

var roleOrder = Role("").Choices()

func (r Role) bit() Roles { return 1 << slices.Index(roleOrder, string(r)) }

// Has reports whether the set holds the role.
func (rs Roles) Has(r Role) bool { return rs != 0 && rs&r.bit() != 0 }

// A roleRule gives roles to everything under a selector.
type roleRule struct {
	at    Selector
	roles Roles
}

// enter steps into the named member. It gives the roles that begin there, and the rules that lead
// further in. Case is ignored, as it is by many servers.
func enter(rules []roleRule, name string) (roles Roles, deeper []roleRule) {
	if len(rules) == 0 {
		return 0, nil
	}
	folded := foldKey(name)
	for _, rule := range rules {
		switch {
		case len(rule.at) == 0:
		case rule.at[0] != "*" && rule.at[0] != name && foldKey(rule.at[0]) != folded:
		case len(rule.at) == 1:
			roles |= rule.roles
		default:
			deeper = append(deeper, roleRule{rule.at[1:], rule.roles})
		}
	}
	return roles, deeper
}
