package redact

import (
	"slices"
	"strings"
)

// nameTail is how much of a name's end is looked at.
const nameTail = 32

var (
	// A credential's name ends in one of these, whatever its case and punctuation.
	credentialEndings = []string{
		"password", "passwords", "passwd", "passphrase", "secret", "secrets", "token", "credential", "credentials",
		"authorization", "cookie", "cookies", "apikey", "apikeys", "privatekey", "secretkey", "accesskey",
		"signingkey", "encryptionkey", "accountkey", "subscriptionkey", "masterkey", "authkey", "secretkeybase",
	}
	// These tokens mark a position and open nothing.
	cursorEndings = []string{
		"pagetoken", "nexttoken", "paginationtoken", "continuationtoken", "synctoken", "progresstoken",
	}
	// These are credentials in a URL's query, and ordinary words elsewhere.
	queryNames = []string{
		"key", "sig", "signature", "auth", "code", "pass", "pwd", "jwt", "session", "sessionid", "session_id",
		"x-amz-signature", "x-goog-signature",
	}
	// The values of these headers contain spaces.
	headerEndings = []string{"authorization", "cookie"}
)

func credentialName(name string) bool {
	return endsIn(name, credentialEndings) && !endsIn(name, cursorEndings)
}

func credentialInQuery(name string) bool {
	return slices.ContainsFunc(queryNames, func(known string) bool { return strings.EqualFold(name, known) })
}

// endsIn reports whether the letters of name, in lower case, end in one of endings.
func endsIn(name string, endings []string) bool {
	var tail [nameTail]byte
	start := len(tail)
	for i := len(name) - 1; i >= max(0, len(name)-nameTail); i-- {
		if c := name[i] | 0x20; 'a' <= c && c <= 'z' {
			start--
			tail[start] = c
		}
	}
	for _, ending := range endings {
		at := len(tail) - len(ending)
		if at >= start && tail[at] == ending[0] && string(tail[at:]) == ending {
			return true
		}
	}
	return false
}
