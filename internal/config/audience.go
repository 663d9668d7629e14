package config

import (
	"net/url"
	"strings"
)

// audience gives the "aud" of the server's signed grants. It is "" if the server gets none, or if
// its URL is not known until its references are read: those may be credentials.
func (e serverEntry) audience(name string) string {
	switch {
	case !e.ForwardGrant:
		return ""
	case e.Audience != "":
		return e.Audience
	case e.URL == "":
		return name
	}
	if one := canonicalURL(e.URL, "1"); one == canonicalURL(e.URL, "2") {
		return one
	}
	return ""
}

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// canonicalURL drops credentials, query, fragment and a default port. Sample stands for each reference.
func canonicalURL(template, sample string) string {
	text, _ := expand(template, func(reference) (string, error) { return sample, nil }) // checkTemplates reports a fault
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return ""
	}
	path := u.EscapedPath()
	if path == "/" {
		path = ""
	}
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPorts[u.Scheme]) + path
}

func checkAudience(name string, e serverEntry, given bool, fail reporter) {
	switch {
	case given && !e.ForwardGrant:
		fail(`"audience" is only for a server with "forward_grant: true"; add that, or remove it`, "audience")
	case given && (strings.TrimSpace(e.Audience) == "" || strings.Contains(e.Audience, "${")):
		fail(`"audience" must be plain text, with no ${…}; write the name that the server expects`, "audience")
	case e.ForwardGrant && e.audience(name) == "":
		fail(`the "url" has no fixed host and path to name in a grant; add "audience" with the name that the server expects`, "forward_grant")
	}
}
