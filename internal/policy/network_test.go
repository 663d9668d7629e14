package policy

import (
	"net/netip"
	"testing"

	"remit/internal/action"
	"remit/internal/policy/grant"
)

func TestConnections(t *testing.T) {
	p, problems := Compile(Spec{
		Network: []NetworkSpec{
			{Host: "*.listed.example"}, {Host: "model.example:443", Receives: action.Secret}, {Host: "corp.example", Private: true},
			{Host: "10.0.0.5:80"}, {Host: "localhost"}, {Host: "open.listed.example", Receives: action.Public},
		},
		Rules: []RuleSpec{
			{Deny: []string{"*"}, Hosts: []string{"bad.listed.example", "203.0.113.66"}},
			{Ask: []string{Connect}, When: "args.port == 22"},
		},
	})
	if p == nil {
		t.Fatal(problems)
	}
	facts := Facts{Network: NetworkFacts{Addresses: []netip.Addr{netip.MustParseAddr("198.51.100.9")}, Ports: []uint16{7777}}}
	briefed := Brief{Hosts: []string{"docs.example", "192.168.1.2"}, Tools: []string{"host.*"}}
	for _, c := range []struct {
		arguments string
		brief     Brief
		secret    bool
		want      action.Code
	}{
		{arguments: `{"host":"A.Listed.Example.","port":443,"addresses":["203.0.113.1"]}`, want: action.WithinAutonomy},
		{arguments: `{"host":"a.listed.example","port":22}`, want: action.NeedsApproval},
		{arguments: `{"host":"open.listed.example","port":443}`, want: action.NeedsApproval},
		{arguments: `{"host":"notlisted.example","port":443}`, want: action.NeedsApproval},
		{arguments: `{"host":"model.example","port":80}`, want: action.NeedsApproval},
		{arguments: `{"host":"approved.example","port":22}`, want: action.Approved},
		{arguments: `{"host":"approved.example","port":443}`, want: action.NeedsApproval},
		{arguments: `{"host":"bad.listed.example","port":443}`, want: action.DeniedByRule},
		{arguments: `{"host":"a.listed.example","port":443,"addresses":["203.0.113.66"]}`, want: action.DeniedByRule},

		{arguments: `{"host":"a.listed.example","port":443,"addresses":["203.0.113.1","10.0.0.5"]}`, want: action.PrivateAddress},
		{arguments: `{"host":"a.listed.example","port":443,"addresses":["198.51.100.9"]}`, want: action.PrivateAddress},
		{arguments: `{"host":"approved.example","port":22,"addresses":["10.0.0.1"]}`, want: action.PrivateAddress},
		{arguments: `{"host":"corp.example","port":443,"addresses":["10.1.1.1"]}`, want: action.WithinAutonomy},
		{arguments: `{"host":"corp.example","port":80,"addresses":["169.254.169.254"]}`, want: action.PrivateAddress},
		{arguments: `{"host":"::ffff:10.0.0.5","port":80}`, want: action.WithinAutonomy},
		{arguments: `{"host":"10.0.0.5","port":81}`, want: action.PrivateAddress},
		{arguments: `{"host":"10.0.0.6","port":80}`, brief: Brief{Hosts: []string{"*"}}, want: action.PrivateAddress},
		{arguments: `{"host":"::1","port":3000}`, want: action.WithinAutonomy},
		{arguments: `{"host":"localhost","port":7777}`, want: action.Protected},
		{arguments: `{"host":"corp.example","port":7777,"addresses":["0.0.0.0"]}`, want: action.Protected},

		{arguments: `{"host":"docs.example","port":443}`, brief: briefed, want: action.WithinAutonomy},
		{arguments: `{"host":"192.168.1.2","port":443}`, brief: briefed, want: action.WithinAutonomy},
		{arguments: `{"host":"model.example","port":443}`, brief: briefed, want: action.WithinAutonomy},
		{arguments: `{"host":"open.listed.example","port":443}`, brief: briefed, want: action.NotRequested},
		{arguments: `{"host":"other.example","port":443}`, brief: Brief{Hosts: []string{}}, want: action.NotRequested},
		{arguments: `{"host":"model.example","port":443}`, brief: Brief{Forbid: []string{"net.*"}}, want: action.NotRequested},

		{arguments: `{"host":"model.example","port":443}`, secret: true, want: action.WithinAutonomy},
		{arguments: `{"host":"a.listed.example","port":443}`, secret: true, want: action.SecretData},
		{arguments: `{"host":"approved.example","port":22}`, secret: true, want: action.SecretData},

		{arguments: `{"host":"2130706433","port":80}`, want: action.InvalidArguments},
		{arguments: `{"host":"a.listed.example","port":70000}`, want: action.InvalidArguments},
		{arguments: `{"host":"a.listed.example"}`, want: action.InvalidArguments},
	} {
		task := &Task{Labels: action.Labels{Influenced: true, Class: action.Private}, Grant: new(grant.Grant)}
		if c.secret {
			task.Labels.Class = action.Secret
		}
		task.Grant.Brief, _ = c.brief.Scope()
		task.Consent, _ = NewConsent([]Brief{c.brief}, Additions{Network: []string{"approved.example:22"}})
		call := p.Prepare(task, action.Action{Server: action.Net, Name: "connect", Arguments: []byte(c.arguments)}, Tool{})
		if d := p.Decide(task, call, facts); d.Code != c.want {
			t.Errorf("%s (secret %v, hosts %v): got %s %v, want %s", c.arguments, c.secret, c.brief.Hosts, d.Code, d.Causes, c.want)
		}
	}
}
