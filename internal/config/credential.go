package config

import (
	"cmp"
	"slices"
)

// A Credential says whose sign-in a server uses. It is the owner's declaration, and decides nothing.
type Credential string

// The kinds of credential.
const (
	PersonalCredential Credential = "personal" // the owner's own
	SharedCredential   Credential = "shared"   // a team's, or a service account's
	NoCredential       Credential = "none"
)

// Choices lists the values that a file may give.
func (Credential) Choices() []string {
	return []string{string(PersonalCredential), string(SharedCredential)}
}

// Whose gives the declared credential of an unresolved server. Without a declaration, one that its
// entry seems to hold is personal, since a home has one owner.
func (s *Server) Whose() Credential {
	var m masker
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for name, value := range values {
			m.named(name, value)
		}
	}
	m.args(s.Args)
	m.text(s.URL)
	holds := slices.ContainsFunc(m.found, func(value string) bool { return value != "" })
	s.rewrite(func(text string, at ...string) string {
		_, _ = expand(text, func(r reference) (string, error) { // the entry has been checked
			holds = holds || r.source == fromFile || r.source == fromEnv && (at[0] == "headers" || credentialName.MatchString(r.name))
			return "", nil
		})
		return text
	})
	if holds {
		return cmp.Or(s.Credential, PersonalCredential)
	}
	return cmp.Or(s.Credential, NoCredential)
}
