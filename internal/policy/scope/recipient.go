package scope

import (
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"unicode"
)

// A Recipient is a mail address in canonical form, or a name such as a chat handle, a channel or
// an account number. ASCII letters are in lower case.
type Recipient string

// MaxRecipientText is the length in bytes of the longest list of recipients in one string.
const MaxRecipientText = 256 << 10

const maxAddress = 1024 // with its display name

const separators = ",;，；、"

// ParseRecipients reads one recipient, or a list of them in one string.
func ParseRecipients(text string) ([]Recipient, error) {
	switch {
	case len(text) > MaxRecipientText:
		return nil, fmt.Errorf("a list of recipients may be at most %d KiB long", MaxRecipientText>>10)
	case strings.ContainsFunc(text, unicode.IsControl):
		return nil, errors.New("a recipient must not hold line breaks or other control characters")
	case strings.Count(text, `"`)%2 != 0:
		return nil, errors.New("a quotation mark in the recipients is not closed")
	}
	var all []Recipient
	quoted := false
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool {
		quoted = quoted != (r == '"')
		return !quoted && strings.ContainsRune(separators, r)
	}) {
		found, err := parseRecipient(strings.TrimSpace(item))
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

var errAddress = errors.New(`write each address as name@example.com or "Name <name@example.com>", with commas between them`)

func parseRecipient(item string) ([]Recipient, error) {
	if item == "" {
		return nil, nil
	} else if !strings.Contains(item[1:], "@") {
		return []Recipient{Recipient(LowerASCII(item))}, nil
	}
	if len(item) > maxAddress {
		return nil, errAddress
	}
	parsed, err := mail.ParseAddress(item)
	if err != nil {
		return nil, errAddress
	}
	address, err := ParseAddress(parsed.Address)
	if err != nil {
		return nil, err
	}
	// A server that splits the string by hand would find an address in a display name or a
	// comment, so one that stands there counts too.
	found := []Recipient{address}
	for word := range strings.FieldsFuncSeq(item, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(`<>()":`+separators, r)
	}) {
		if !strings.Contains(strings.Trim(word, "@"), "@") {
			continue
		}
		if other, err := ParseAddress(word); err != nil {
			return nil, err
		} else if !slices.Contains(found, other) {
			found = append(found, other)
		}
	}
	return found, nil
}

// ParseAddress reads one bare mail address.
func ParseAddress(text string) (Recipient, error) {
	local, domain, ok := strings.Cut(text, "@")
	// Relays may route on % and !, or decode =?…?=, and so deliver to a domain other than the one judged.
	if !ok || local == "" || strings.ContainsAny(local, `%!" <>():\`+separators) || strings.Contains(local, "=?") {
		return "", errAddress
	}
	host, err := Host(domain)
	if err != nil {
		return "", errAddress
	}
	return Recipient(LowerASCII(local) + "@" + host), nil
}

// Address splits a mail address, and reports false for a name.
func (r Recipient) Address() (local, domain string, ok bool) {
	local, domain, ok = strings.Cut(string(r), "@")
	return local, domain, ok && local != ""
}

// LowerASCII lowers only A to Z: Unicode would also turn look-alikes, such as the kelvin sign, into them.
func LowerASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, s)
}

// A RecipientPattern is a recipient in which * stands for any text, such as "*@example.com".
type RecipientPattern string

// ParseRecipientPattern reads a pattern.
func ParseRecipientPattern(text string) (RecipientPattern, error) {
	text = strings.TrimSpace(text)
	local, domain, isAddress := Recipient(text).Address()
	switch {
	case text == "" || strings.ContainsAny(text, separators+"<>"):
		return "", errors.New("a recipient pattern is one bare address or name, such as lin@example.com or *@example.com")
	case strings.HasPrefix(text, "@") && strings.Contains(text, "."):
		return "", fmt.Errorf("for every address at a domain, write *%s", text)
	case !isAddress || domain == "*":
		return RecipientPattern(LowerASCII(text)), nil
	}
	name, below := strings.CutPrefix(domain, "*.")
	host, err := Host(name)
	if err != nil {
		return "", errors.New("after the @ comes a domain, such as example.com or *.example.com")
	}
	if below {
		host = "*." + host
	}
	return RecipientPattern(LowerASCII(local) + "@" + host), nil
}

// Covers reports whether the pattern fits the recipient. A pattern for names fits no address.
func (p RecipientPattern) Covers(r Recipient) bool {
	_, _, wantsAddress := Recipient(p).Address()
	_, _, isAddress := r.Address()
	return p == "*" || wantsAddress == isAddress && Wildcard(string(p), string(r))
}

// Touches is like Covers, and also sees through case and a +tag.
func (p RecipientPattern) Touches(r Recipient) bool {
	pattern, name := foldCase(string(p)), foldCase(string(r))
	local, domain, isAddress := Recipient(name).Address()
	untagged, _, _ := strings.Cut(local, "+")
	return Wildcard(pattern, name) || isAddress && Wildcard(pattern, untagged+"@"+domain)
}

// Recipients is a list of recipient patterns.
type Recipients []RecipientPattern

// Touches reports whether any pattern touches the recipient.
func (rs Recipients) Touches(r Recipient) bool {
	return slices.ContainsFunc(rs, func(p RecipientPattern) bool { return p.Touches(r) })
}

// Covers reports whether any pattern covers the recipient.
func (rs Recipients) Covers(r Recipient) bool {
	return slices.ContainsFunc(rs, func(p RecipientPattern) bool { return p.Covers(r) })
}
