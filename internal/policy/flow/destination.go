// Package flow judges where a call would send data, in the light of what its task has read and of
// who chose each destination. Like the rest of policy, it is pure.
package flow

import (
	"strings"

	"remit/internal/action"
	"remit/internal/policy/scope"
)

// A Target is a destination that has not been judged yet.
type Target struct {
	Kind action.DestinationKind
	Arg  string // the argument that gives it, if one does
	Value
}

// A Value is a URL, a mail address or a name.
type Value struct {
	Text string     // for people
	Key  string     // the same for all its spellings
	URL  *scope.URL // nil for an address or a name
}

// The keys of the three kinds of value begin differently, so that none can pass for another.
const (
	urlKey     = "url:"
	addressKey = "address:"
	nameKey    = "name:"
)

// URLValue makes the value of a URL. Its key leaves out a web scheme, as people do.
func URLValue(u scope.URL) Value {
	bare := u
	if u.Scheme == "http" || u.Scheme == "https" {
		bare.Scheme = ""
	}
	if bare.Path == "/" {
		bare.Path = ""
	}
	return Value{Text: u.String(), Key: urlKey + bare.String(), URL: &u}
}

// RecipientValue makes the value of an address or a name.
func RecipientValue(r scope.Recipient) Value {
	if _, _, ok := r.Address(); ok {
		return Value{Text: string(r), Key: addressKey + string(r)}
	}
	return NameValue(string(r))
}

// NameValue makes a value of text that is taken as it stands.
func NameValue(text string) Value {
	return Value{Text: text, Key: nameKey + scope.LowerASCII(strings.TrimSpace(text))}
}

// ParseValue reads text of unknown kind: a URL with its scheme, one address, or else a name.
func ParseValue(text string) Value {
	if strings.Contains(text, "://") {
		if u, err := scope.ParseURL(text); err == nil {
			return URLValue(u)
		}
	} else if strings.Contains(text, "@") {
		if all, err := scope.ParseRecipients(text); err == nil && len(all) == 1 && RecipientValue(all[0]).IsAddress() {
			return RecipientValue(all[0])
		}
	}
	return NameValue(text)
}

// IsAddress reports whether the value is a mail address.
func (v Value) IsAddress() bool { return strings.HasPrefix(v.Key, addressKey) }

// IsName reports whether the value is neither a URL nor an address.
func (v Value) IsName() bool { return strings.HasPrefix(v.Key, nameKey) }
