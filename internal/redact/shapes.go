package redact

import "strings"

const (
	maxName      = 128 // how far back from = or : a name is sought
	maxPEMLabel  = 64
	minTokenTail = 16 // characters after a well-known prefix
	minWordToken = 20 // after "Bearer", fewer letters than this are taken for prose

	ownTokenPrefix = "remit_t_"
	jwtPrefix      = "eyJ"
	upper          = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lower          = "abcdefghijklmnopqrstuvwxyz"
	digits         = "0123456789"
	alphanumeric   = upper + lower + digits
)

// A charset says which bytes belong.
type charset [256]bool

func only(chars string) *charset {
	var set charset
	for i := range len(chars) {
		set[chars[i]] = true
	}
	return &set
}

func except(chars string) *charset {
	set := only(chars)
	for c := range set {
		set[c] = !set[c]
	}
	return set
}

// skip gives the first position from i whose byte is not in the set.
func (set *charset) skip(s string, i int) int {
	for i < len(s) && set[s[i]] {
		i++
	}
	return i
}

// skipBack gives the start of the run of the set's bytes that ends at i, looking no further than maxName.
func (set *charset) skipBack(s string, i int) int {
	for limit := max(0, i-maxName); i > limit && set[s[i-1]]; {
		i--
	}
	return i
}

var (
	wordChars      = only(alphanumeric)
	letters        = only(upper + lower)
	nameChars      = only(alphanumeric + "_-.")
	tokenChars     = only(alphanumeric + "_-")
	bearerChars    = only(alphanumeric + "_-.~+/=")
	blanks         = only(" \t")
	afterName      = only(" \t\"'\\")
	authorityChars = except(" \t\r\n/?#\"<>\\")
	queryChars     = except(" \t\r\n&#\"'<>")
	valueChars     = except(" \t\r\n")
	headerChars    = except("\r\n\"'")
)

// tokenPrefixes holds the beginnings of well-known tokens, by their first byte.
var tokenPrefixes = func() (table [256][]string) {
	for _, prefix := range []string{
		ownTokenPrefix, jwtPrefix, "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-",
		"sk-", "sk_live_", "sk_test_", "rk_live_", "whsec_", "xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-",
		"AKIA", "ASIA", "AIza", "ya29.", "GOCSPX-", "npm_", "pypi-", "hf_", "dop_v1_", "shpat_", "lin_api_",
		"AGE-SECRET-KEY-",
	} {
		table[prefix[0]] = append(table[prefix[0]], prefix)
	}
	return table
}()

// shapes finds what looks like a credential, in one pass.
func shapes(s string) (spans []span) {
	plainUntil := 0 // a run that was no token is not measured again
	for i := 0; i < len(s); {
		next := i + 1
		var found span
		switch c := s[i]; {
		case wordChars[c]:
			next = wordChars.skip(s, i)
			if next-i == len("bearer") && strings.EqualFold(s[i:next], "bearer") {
				found = bearer(s, next)
			} else if tokenPrefixes[c] != nil {
				found = token(s, i, &plainUntil)
			}
		case c == ':' && strings.HasPrefix(s[i:], "://"):
			found = userInfo(s, i+len("://"))
		case c == ':' || c == '=':
			found = assignment(s, i)
		case c == '-':
			found = privateKey(s, i)
		}
		if found.end > found.start {
			spans = append(spans, found)
			next = found.end
		}
		i = next
	}
	return spans
}

func bearer(s string, after int) span {
	start := blanks.skip(s, after)
	if start == after {
		return span{}
	}
	end := bearerChars.skip(s, start)
	word := strings.TrimRight(s[start:end], ".")
	if len(word) < minWordToken && letters.skip(word, 0) == len(word) {
		return span{}
	}
	return span{start, end}
}

func token(s string, start int, plainUntil *int) span {
	for _, prefix := range tokenPrefixes[s[start]] {
		if !strings.HasPrefix(s[start:], prefix) {
			continue
		}
		tail := start + len(prefix)
		if prefix == ownTokenPrefix {
			return span{start, tokenChars.skip(s, tail)}
		}
		if start < *plainUntil {
			break
		}
		end := tokenChars.skip(s, tail)
		// Names such as npm_config_registry_url are all in lower case, and random text is not.
		if end-tail < minTokenTail || !strings.ContainsAny(s[tail:end], upper+digits) {
			*plainUntil = end
			break
		}
		for prefix == jwtPrefix && end+1 < len(s) && s[end] == '.' && tokenChars[s[end+1]] {
			end = tokenChars.skip(s, end+1)
		}
		return span{start, end}
	}
	return span{}
}

// userInfo finds what stands before the @ in the authority that begins at start.
func userInfo(s string, start int) span {
	return span{start, start + strings.LastIndexByte(s[start:authorityChars.skip(s, start)], '@')}
}

// assignment finds the value after the = or : at sign, if the name before it is a credential's.
func assignment(s string, sign int) span {
	nameEnd := afterName.skipBack(s, sign)
	nameStart := nameChars.skipBack(s, nameEnd)
	name := s[nameStart:nameEnd]
	inQuery := s[sign] == '=' && nameStart > 0 && (s[nameStart-1] == '?' || s[nameStart-1] == '&')
	if !credentialName(name) && (!inQuery || !credentialInQuery(name)) {
		return span{}
	}
	if inQuery {
		return span{sign + 1, queryChars.skip(s, sign+1)}
	}
	start := blanks.skip(s, sign+1)
	if start == len(s) || start == sign+1 && (s[start] == '=' || s[start] == ':') { // an operator
		return span{}
	}
	if key := privateKey(s, start); key.end > 0 {
		return key
	}
	for _, mark := range []string{`"`, `'`, `\"`} {
		if strings.HasPrefix(s[start:], mark) {
			return quoted(s, start+len(mark), mark)
		}
	}
	if endsIn(name, headerEndings) {
		return span{start, headerChars.skip(s, start)}
	}
	// One word only, so that a command cannot hide the rest of its line from the log.
	end := valueChars.skip(s, start)
	if strings.EqualFold(s[start:end], "bearer") {
		end = valueChars.skip(s, blanks.skip(s, end))
	}
	return span{start, end}
}

// quoted finds the text from start to the closing mark, or else to the end of the line.
func quoted(s string, start int, mark string) span {
	if key := privateKey(s, start); key.end > 0 {
		return key
	}
	end := start
	for ; end < len(s) && s[end] != '\n' && !strings.HasPrefix(s[end:], mark); end++ {
		if s[end] == '\\' {
			end++
		}
	}
	return span{start, min(end, len(s))}
}

// privateKey finds the PEM private key that begins at start. One that was cut off runs to the end.
func privateKey(s string, start int) span {
	const dashes, begin, end = "-----", "-----BEGIN ", "-----END "
	rest, ok := strings.CutPrefix(s[start:], begin)
	if !ok {
		return span{}
	}
	label, _, ok := strings.Cut(rest[:min(len(rest), maxPEMLabel)], dashes)
	if !ok || !strings.Contains(label, "PRIVATE KEY") {
		return span{}
	}
	_, after, _ := strings.Cut(rest, end+label+dashes)
	return span{start, len(s) - len(after)}
}
