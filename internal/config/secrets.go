package config

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// minSecretLength is the shortest value, in bytes, that is hidden wherever it appears. Shorter
// ones turn up in ordinary text too often.
const minSecretLength = 6

const mask = "***"

var (
	// A name is judged by its last word, so that TOKEN_FILE and --max-tokens are not credentials.
	credentialName = regexp.MustCompile(`(?i)(token|secret|password|passwd|passphrase|credentials?|key|authorization|cookie|` +
		`(^|[^a-z])(auth|bearer|pass|pat|dsn|jwt|sig|signature)|[_-]pwd)([_-]?(\d+|id|base|value))?$`)
	commonValues = []string{
		"application/json", "debug", "default", "development", "disabled", "enabled", "localhost", "127.0.0.1",
		"postgres", "private", "production", "public", "readonly", "require", "staging", "text/event-stream",
	}

	assignment = regexp.MustCompile(`(?s)^([\w.-]+)(=|:\s*)(.+)$`)
	authScheme = regexp.MustCompile(`(?is)^(?:bearer|basic|token)\s+(.+)$`)
	knownKey   = regexp.MustCompile(`^(sk-|[sr]k_(live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ)[\w.-]{16,}$`)
	urlParts   = regexp.MustCompile(`(\w+://)(?:([^/?#\s]*)@)?([^/?#\s]*)([^?#\s]*)([?#]\S*)?`)
	queryValue = regexp.MustCompile(`([?&#])(?:([^=&#]*)=)?([^&#]*)`)
	opaqueStep = regexp.MustCompile(`[[:alnum:]]{20}|[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
	jsonMember = regexp.MustCompile(`"([\w.-]+)"\s*:\s*"((?:[^"\\]|\\.)*)"`)
)

// Secrets lists the values of a resolved server that must stay out of logs and messages, longest
// first, so that hiding them in this order leaves no part of one behind.
func (s *Server) Secrets() []string {
	var m masker
	for _, value := range s.expanded {
		m.hide(value)
		m.text(value)
	}
	for _, value := range s.Headers {
		m.hide(value)
	}
	for name, value := range s.Env {
		m.named(name, value)
	}
	m.args(s.Args)
	m.text(s.URL)
	found := slices.DeleteFunc(m.found, trivial)
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(found)
}

// Binding says in one line what stands behind an unresolved server. Credentials are masked, so it
// can be stored and shown, and a new key does not change it. Env and Headers are left out.
func (s *Server) Binding() string {
	var m masker
	if s.URL != "" {
		return word(m.text(s.URL))
	}
	words := append([]string{s.Command}, m.args(s.Args)...)
	for i := range words {
		words[i] = word(words[i])
	}
	if s.Cwd != "" {
		words = append(words, "(in "+word(s.Cwd)+")")
	}
	return strings.Join(words, " ")
}

// word quotes text where it could otherwise be taken for several words, or act on a terminal.
func word(text string) string {
	if quoted := strconv.Quote(text); text == "" || strings.ContainsAny(text, " ()") || len(quoted) != len(text)+2 {
		return quoted
	}
	return text
}

func trivial(value string) bool {
	return len(value) < minSecretLength || slices.Contains(commonValues, strings.ToLower(value))
}

// A masker gives text back with its credentials masked, and keeps what it found.
type masker struct{ found []string }

func (m *masker) hide(value string) string {
	m.found = append(m.found, value)
	if parts := authScheme.FindStringSubmatch(value); parts != nil {
		m.found = append(m.found, parts[1])
	}
	return mask
}

// hideEscaped hides a part of a URL, both as it is written and as a server reads it.
func (m *masker) hideEscaped(value string) string {
	for _, unescape := range []func(string) (string, error){url.PathUnescape, url.QueryUnescape} {
		if plain, err := unescape(value); err == nil {
			m.hide(plain)
		}
	}
	return m.hide(value)
}

func (m *masker) named(name, value string) string {
	if credentialName.MatchString(name) {
		return m.hide(value)
	}
	return m.text(value)
}

func (m *masker) args(args []string) []string {
	masked := make([]string, len(args))
	for i, arg := range args {
		if i > 0 && isFlag(args[i-1]) && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(arg, "--") {
			masked[i] = m.named(args[i-1], arg)
		} else {
			masked[i] = m.text(arg)
		}
	}
	return masked
}

// text masks what a value gives away by its form: NAME=value, a header, a well-known kind of key,
// a URL, or a member of a JSON object.
func (m *masker) text(value string) string {
	kept, rest := "", value
	for range 2 { // as in --env=TOKEN=abc
		parts := assignment.FindStringSubmatch(rest)
		if parts == nil || strings.HasPrefix(parts[3], "//") {
			break
		}
		kept, rest = kept+parts[1]+parts[2], parts[3]
		if credentialName.MatchString(parts[1]) {
			return kept + m.hide(rest)
		}
	}
	if knownKey.MatchString(rest) || authScheme.MatchString(rest) {
		return kept + m.hide(rest)
	}
	rest = replace(jsonMember, rest, func(parts []string) string {
		if !credentialName.MatchString(parts[1]) {
			return parts[0]
		}
		return `"` + parts[1] + `":"` + m.hide(parts[2]) + `"`
	})
	return kept + replace(urlParts, rest, m.url)
}

// url masks the parts of a URL. It goes by form, since one that holds references does not parse.
func (m *masker) url(parts []string) string {
	scheme, userInfo, host, steps, query := parts[1], parts[2], parts[3], strings.Split(parts[4], "/"), parts[5]
	if userInfo != "" {
		name, password, _ := strings.Cut(userInfo, ":")
		m.hideEscaped(cmp.Or(password, name))
		if plain, err := url.PathUnescape(name + ":" + password); err == nil {
			m.hide(base64.StdEncoding.EncodeToString([]byte(plain))) // as Basic authentication sends it
		}
		userInfo = m.hideEscaped(userInfo) + "@"
	}
	for i, step := range steps {
		if opaqueStep.MatchString(step) && strings.ContainsAny(step, "0123456789") {
			steps[i] = m.hideEscaped(step)
		}
	}
	query = replace(queryValue, query, func(pair []string) string {
		if name, value := pair[2], pair[3]; credentialName.MatchString(name) || !trivial(value) {
			return strings.TrimSuffix(pair[0], value) + m.hideEscaped(value)
		}
		return pair[0]
	})
	return scheme + userInfo + host + strings.Join(steps, "/") + query
}

func replace(form *regexp.Regexp, text string, with func(parts []string) string) string {
	return form.ReplaceAllStringFunc(text, func(match string) string { return with(form.FindStringSubmatch(match)) })
}
