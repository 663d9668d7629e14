package pool

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// MaxAlias is the longest tool name that every model API accepts.
const MaxAlias = 64

const maxPrefix = 24

// Prefix gives what begins the names of a server's tools, such as "files__". No server's prefix
// begins another's, so a name leads to one server without asking any.
func Prefix(server string) string {
	if plain(server) == server && len(server) <= maxPrefix && !strings.Contains(server+"_", "__") {
		return server + "__"
	}
	words := strings.FieldsFunc(plain(server), func(r rune) bool { return r == '_' })
	stem := "s"
	if len(words) > 0 {
		stem = strings.Join(words, "-")
	}
	return marked(stem, server, maxPrefix) + "__"
}

// Alias gives a tool's prefixed name. It depends on nothing but the two names, so it is stable.
func Alias(server, name string) string {
	prefix := Prefix(server)
	if plain(name) == name && len(prefix)+len(name) <= MaxAlias {
		return prefix + name
	}
	return prefix + marked(plain(name), name, MaxAlias-len(prefix))
}

// marked cuts stem to fit, and ends it with a hash that keeps apart the names it stands for.
func marked(stem, name string, room int) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%.*s-%x", room-9, stem, sum[:4])
}

func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
}
