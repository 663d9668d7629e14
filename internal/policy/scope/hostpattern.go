package scope

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A HostPattern is a host such as "go.dev" or "*.go.dev", with an optional port, and an optional
// path for one section of the site.
type HostPattern struct {
	text    string
	scheme  string
	host    string // empty for any host
	below   bool   // names under host, and not host itself
	port    string // empty for any port
	section string
}

// ParseHostPattern reads a pattern.
func ParseHostPattern(text string) (HostPattern, error) {
	p := HostPattern{text: text}
	if text == "*" {
		return p, nil
	}
	rest := text
	if name, after, ok := strings.Cut(text, "://"); ok {
		p.scheme, rest = strings.ToLower(name), after
	}
	rest, p.below = strings.CutPrefix(rest, "*.")
	rest, p.section = cutAt(rest, "/")
	p.section = strings.TrimSuffix(strings.TrimSuffix(p.section, "/**"), "/*")
	if strings.ContainsAny(rest+p.section, "*?#") || strings.Contains(rest, "@") {
		return p, errors.New("a host pattern looks like example.com, *.example.com, example.com:8443 or example.com/docs")
	}
	if decoded, err := url.PathUnescape(p.section); err == nil {
		p.section = decoded
	}
	p.section = path.Clean("/" + p.section)
	var err error
	p.host, p.port, err = parseHostPort(rest)
	return p, err
}

func (p HostPattern) String() string { return p.text }

func (p HostPattern) matchesHost(u URL) bool {
	named := p.host == "" || !p.below && u.Host == p.host || p.below && strings.HasSuffix(u.Host, "."+p.host)
	return named && (p.port == "" || p.port == u.port())
}

var (
	keepSlashes = strings.NewReplacer("/", "%2F")
	turnSlashes = strings.NewReplacer(`\`, "/")
	parameters  = regexp.MustCompile(`;[^/]*`)
)

// readings gives the paths that servers could take a URL's path for.
func readings(written string) []string {
	sent := withoutDots(written)
	names := strings.Split(sent, "/")
	for i, name := range names {
		names[i] = keepSlashes.Replace(unescape(name))
	}
	out := []string{path.Clean(strings.Join(names, "/")), path.Clean("/" + unescape(path.Clean("/"+written)))}
	for _, text := range []string{written, sent} {
		for range 2 { // some servers decode twice
			text = turnSlashes.Replace(unescape(text))
			out = append(out, path.Clean("/"+text), path.Clean("/"+parameters.ReplaceAllString(text, "")))
		}
	}
	return out
}

// withoutDots resolves dots as a browser does before it sends a path: escaped dots count, and ".."
// takes back an empty name like any other.
func withoutDots(written string) string {
	var kept []string
	for name := range strings.SplitSeq(strings.TrimPrefix(written, "/"), "/") {
		switch unescape(name) {
		case ".":
		case "..":
			kept = kept[:max(len(kept)-1, 0)]
		default:
			kept = append(kept, name)
		}
	}
	return "/" + strings.Join(kept, "/")
}

// unescape decodes the valid escapes and leaves the others, as lenient servers do.
func unescape(s string) string {
	parts := strings.Split(s, "%")
	for i, part := range parts[1:] {
		n := min(2, len(part))
		if c, err := url.PathUnescape("%" + part[:n]); err == nil {
			parts[i+1] = c + part[n:]
		} else {
			parts[i+1] = "%" + part
		}
	}
	return strings.Join(parts, "")
}

// Touches reports whether the URL could lead into the pattern.
func (p HostPattern) Touches(u URL) bool {
	plain := u
	plain.Scheme = cmp.Or(u.Scheme, "http") // with no scheme, a client may try either
	return (p.matchesHost(u) || p.matchesHost(plain)) && (len(p.section) <= 1 || slices.ContainsFunc(readings(u.Path), func(reading string) bool {
		_, ok := Within(foldCase(reading), foldCase(p.section))
		return ok
	}))
}

// Covers reports whether the URL can only lead into the pattern.
func (p HostPattern) Covers(u URL) bool {
	if !p.matchesHost(u) || p.scheme != "" && p.scheme != u.Scheme {
		return false
	}
	return len(p.section) <= 1 || !slices.ContainsFunc(readings(u.Path), func(reading string) bool {
		_, ok := Within(reading, p.section)
		return !ok
	})
}

// Hosts is a list of host patterns.
type Hosts []HostPattern

// Touches reports whether any pattern touches the URL.
func (hs Hosts) Touches(u URL) bool {
	return slices.ContainsFunc(hs, func(p HostPattern) bool { return p.Touches(u) })
}

// Covers reports whether any pattern covers the URL.
func (hs Hosts) Covers(u URL) bool {
	return slices.ContainsFunc(hs, func(p HostPattern) bool { return p.Covers(u) })
}
