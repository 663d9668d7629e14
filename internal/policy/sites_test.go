package policy_test

import (
	"testing"

	"remit/internal/action"
	"remit/internal/config"
	"remit/internal/policy"
	"remit/internal/policy/grant"
	"remit/internal/policy/scope"
)

func TestABrowserConnectsOnlyToItsSites(t *testing.T) {
	cfg, err := config.Parse("remit.yaml", []byte(`version: 1
servers: {web: {command: unused, profile: playwright}}
network: [api.example]
parties: [{match: [party.example, "127.0.0.1:8000"]}]
browser: {assets: {venue.example: ["*.cdn.example"]}}
rules: [{deny: net.connect, hosts: [ads.cdn.example]}]`), policy.Places{UserHome: t.TempDir(), Home: t.TempDir()}, config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	opened := func(text string) policy.BrowserFacts {
		u, _ := scope.ParseURL(text)
		return policy.BrowserFacts{Opened: []scope.URL{u}, Reached: []policy.Connection{{Host: u.Host, Port: 443}}}
	}
	none, venue := policy.BrowserFacts{}, []string{"venue.example"}
	for _, c := range []struct {
		hosts []string // of the brief
		facts policy.BrowserFacts
		host  string
		port  uint16
		want  bool
	}{
		{venue, none, "venue.example", 443, true},
		{venue, none, "party.example", 443, false},
		{venue, none, "api.example", 443, false},
		{venue, none, "img.cdn.example", 443, false},
		{venue, opened("https://venue.example"), "img.cdn.example", 443, true},
		{venue, opened("https://venue.example"), "ads.cdn.example", 443, false},
		{[]string{"other.example"}, opened("https://venue.example"), "venue.example", 443, false},
		{[]string{"other.example"}, opened("https://venue.example"), "img.cdn.example", 443, false},
		{[]string{"venue.example/halls"}, opened("https://venue.example/halls/1"), "venue.example", 443, true},
		{nil, none, "party.example", 443, true},
		{nil, none, "venue.example", 443, false},
		{nil, opened("venue.example"), "venue.example", 443, true},
		{nil, opened("venue.example"), "venue.example", 22, false},
		{nil, none, "127.0.0.1", 8000, true},
		{nil, opened("http://127.0.0.1:9000"), "127.0.0.1", 9000, false},
	} {
		brief := policy.Brief{Hosts: c.hosts}
		limits, _ := brief.Scope()
		consent, _ := policy.NewConsent([]policy.Brief{brief}, policy.Additions{})
		task := &policy.Task{Grant: &grant.Grant{Brief: limits}, Consent: consent}
		call := cfg.Policy.Prepare(task, policy.Connection{Host: c.host, Port: c.port, Browser: "web"}.Action(), policy.Tool{})
		if d := cfg.Policy.Decide(task, call, policy.Facts{Browser: c.facts}); d.Verdict == action.Ask || (d.Verdict == action.Allow) != c.want {
			t.Errorf("%+v: %+v", c, d)
		}
	}
}
