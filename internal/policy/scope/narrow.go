package scope

import (
	"net"
	"net/url"
	"path"
	"slices"
	"strings"
)

// This file writes patterns for values, no wider than the patterns that hold those values now.

// Whole reports whether the list covers the path and all that could lie inside it.
func (ps Paths) Whole(p Path, at Places) bool {
	return slices.DeleteFunc(slices.Clone(ps), func(pattern PathPattern) bool {
		return pattern.glob != "" && path.Base(pattern.glob) != "**"
	}).Covers(p, at)
}

// Classes stand in for backslashes, which Windows takes for separators.
var globQuoter = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", "{", "[{]", "}", "[}]", `\`, `[\\]`)

// QuotePath gives the pattern for one path, which has forward slashes and begins with "./" or is
// absolute. If whole is set, it covers what is inside the path too.
func QuotePath(name string, whole bool) string {
	quoted := globQuoter.Replace(name)
	switch dir, base := path.Split(name); {
	case whole && quoted != name:
		return quoted + "/**"
	case whole || quoted != name:
		return quoted
	case strings.Contains(base, ","):
		return dir + strings.ReplaceAll(base, ",", "[,]")
	default:
		return dir + "{" + base + "}" // with no wildcard at all, it would stand for a whole folder
	}
}

// Narrowest gives a pattern for the URL's host, with every limit on scheme, port and section that
// the patterns which cover the URL set. It therefore lies inside each of those.
func (hs Hosts) Narrowest(u URL) string {
	scheme, port, section := "", u.Port, ""
	for _, p := range hs {
		if !p.Covers(u) {
			continue
		}
		if p.scheme != "" {
			scheme = p.scheme + "://"
		}
		if p.port != "" {
			port = p.port
		}
		if len(p.section) > max(1, len(section)) {
			section = p.section
		}
	}
	authority := URL{Host: u.Host}.Authority()
	if port != "" {
		authority = net.JoinHostPort(u.Host, port)
	}
	return scheme + authority + strings.ReplaceAll((&url.URL{Path: section}).EscapedPath(), "*", "%2A")
}
