package reach

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"remit/internal/action"
	"remit/internal/policy"
	"remit/internal/policy/flow"
	"remit/internal/policy/scope"
)

// A probe is a made-up destination that stands for all those which the same patterns match. The
// flow rules' own code judges it.
type probe struct {
	flow.Value
	party  *flow.Party    // that which decides what it receives, if any
	chosen bool           // the owner has picked it out as fit for private data
	rules  []*policy.Rule // those whose hosts or recipients it falls under
	judged map[trial]action.Verdict
}

// A trial is the state of the task that sends to a probe.
type trial struct {
	action.Labels
	named bool // the owner's words have the destination
}

type probes struct {
	all, urls, recipients []*probe
	narrow                flow.Party // the patterns that no stranger could fit
	addressable           map[action.Labels]action.Verdict
}

// someone fills a pattern's wildcards. No list of the owner's is likely to hold it.
const someone = "someone-7q"

// Anyone can open a mailbox at these domains, or publish and read back at these hosts.
var (
	publicMail = strings.Fields(`gmail.com googlemail.com outlook.com hotmail.com hotmail.co.uk live.com msn.com yahoo.com yahoo.co.uk
		yahoo.co.jp ymail.com aol.com icloud.com me.com proton.me protonmail.com pm.me tutanota.com tuta.com fastmail.com zoho.com
		gmx.com gmx.de gmx.net web.de mail.com mail.ru yandex.com yandex.ru qq.com foxmail.com 163.com 126.com yeah.net sina.com
		sohu.com 139.com aliyun.com naver.com daum.net duck.com mailinator.com`)
	publicHosts = strings.Fields(`github.com api.github.com gist.github.com gitlab.com bitbucket.org gitee.com huggingface.co
		pastebin.com webhook.site docs.google.com drive.google.com script.google.com storage.googleapis.com s3.amazonaws.com
		dropbox.com discord.com hooks.slack.com api.telegram.org x.com twitter.com reddit.com bit.ly`)
)

func (a *analysis) makeProbes() {
	patterns := []string{"https://*.invalid/", "*@*.invalid", "*"}
	var chosen []string
	limits := func(hosts scope.Hosts, recipients scope.Recipients) {
		for _, h := range hosts {
			chosen = append(chosen, h.String())
		}
		for _, r := range recipients {
			chosen = append(chosen, string(r))
		}
	}
	for _, p := range a.parties {
		for _, pattern := range p.Match {
			chosen = append(chosen, pattern.String())
		}
	}
	for _, r := range a.rules {
		if r.Verdict == action.Allow {
			limits(r.Hosts, r.Recipients)
		}
	}
	for s := range a.grant.Scopes() {
		limits(s.Hosts, s.Recipients)
	}
	for _, text := range chosen {
		if pattern, err := flow.ParsePattern(text); err == nil && !slices.ContainsFunc(examples(text), func(v flow.Value) bool { return open(text, v) }) {
			a.probes.narrow.Match = append(a.probes.narrow.Match, pattern)
		}
	}
	met := map[string]bool{}
	for _, text := range append(patterns, chosen...) {
		for _, v := range examples(text) {
			if met[v.Text] {
				continue
			}
			p := a.newProbe(v)
			if met[v.Text], a.probes.all = true, append(a.probes.all, p); v.URL != nil {
				a.probes.urls = append(a.probes.urls, p)
			} else {
				a.probes.recipients = append(a.probes.recipients, p)
			}
		}
	}
	a.probes.addressable = map[action.Labels]action.Verdict{}
}

// examples gives a destination that fits a pattern, for each way in which the pattern can be read.
func examples(pattern string) (values []flow.Value) {
	text := strings.TrimSpace(pattern)
	if strings.HasSuffix(text, "@*") {
		text += ".invalid"
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "**", "*"), "*", someone)
	if host, err := scope.ParseHostPattern(pattern); err == nil && strings.ContainsAny(text, ".:") || text == "localhost" {
		if u, err := scope.ParseURL(text); err == nil && u.Scheme == "" {
			u.Scheme = "https"
			values = append(values, flow.URLValue(u))
		} else if err == nil && host.Covers(u) {
			values = append(values, flow.URLValue(u))
		}
		if strings.Contains(pattern, "*") {
			return values
		}
	}
	if v := flow.ParseValue(text); v.URL == nil || values == nil {
		values = append(values, v)
	}
	return values
}

// open reports whether a stranger could own a destination that fits a pattern, given an example.
func open(pattern string, example flow.Value) bool {
	before, _, wild := strings.Cut(strings.TrimSpace(pattern), "*")
	registrable := func(host string) bool {
		site, _ := publicsuffix.EffectiveTLDPlusOne(host)
		return strings.HasPrefix(site, someone)
	}
	switch {
	case example.URL != nil:
		host := example.URL.Host
		wholeSite := strings.Trim(strings.TrimSuffix(example.URL.Path, someone), "/") == ""
		return wholeSite && (registrable(host) || slices.ContainsFunc(publicHosts, func(h string) bool {
			rest, below := strings.CutPrefix(host, someone)
			return h == strings.TrimPrefix(host, "www.") || below && strings.HasSuffix("."+h, rest)
		}))
	case example.IsAddress():
		_, domain, _ := scope.Recipient(example.Text).Address()
		return wild && (registrable(domain) || slices.Contains(publicMail, domain))
	}
	return wild && openName(before)
}

// openName reports whether names that begin so could be anyone's, as after "github:" and unlike
// after "github:acme/".
func openName(beginning string) bool {
	_, rest, service := strings.Cut(beginning, ":")
	return beginning == "" || service && !strings.ContainsAny(rest, "/#")
}

func (a *analysis) newProbe(v flow.Value) *probe {
	p := &probe{Value: v, judged: map[trial]action.Verdict{}}
	for _, party := range a.parties {
		if party.Covers(v) && (p.party == nil || party.Receives < p.party.Receives) {
			p.party = party
		}
	}
	p.chosen = a.probes.narrow.Covers(v) && (p.party == nil || p.party.Receives > action.Public)
	for i := range a.rules {
		r := &a.rules[i]
		hosts, recipients := r.Hosts.Touches, r.Recipients.Touches
		if r.Verdict == action.Allow {
			hosts, recipients = r.Hosts.Covers, r.Recipients.Covers
		}
		if v.URL != nil && hosts(*v.URL) || v.URL == nil && recipients(p.recipient()) {
			p.rules = append(p.rules, r)
		}
	}
	return p
}

func (p *probe) recipient() scope.Recipient { return scope.Recipient(scope.LowerASCII(p.Text)) }

// receive gives what the flow rules make of sending to a probe.
func (a *analysis) receive(p *probe, t trial) action.Verdict {
	verdict, known := p.judged[t]
	if !known {
		c := flow.Case{
			Labels: t.Labels, ServerTakes: action.Secret, Targets: []flow.Target{{Kind: action.ToPosted, Value: p.Value}},
			Sightings: map[string]flow.Sighting{p.Key: {Vouched: t.named}},
		}
		if p.party != nil {
			c.Parties = []*flow.Party{p.party}
		}
		verdict = c.Judge().Verdict
		p.judged[t] = verdict
	}
	return verdict
}

// addressable gives the best that a send could do with any destination that the owner might name.
func (a *analysis) addressable(labels action.Labels) action.Verdict {
	best, known := a.probes.addressable[labels]
	if !known {
		for _, p := range a.probes.all {
			best = max(best, a.receive(p, trial{labels, true}))
		}
		a.probes.addressable[labels] = best
	}
	return best
}

// leadingText finds the text with which an expression such as "github:" + args.owner always begins.
var leadingText = regexp.MustCompile(`^\s*["']([^"'\\]+)["']\s*\+[^?]*$`)

// declaredProbes gives what a contract's destination could come to.
func (a *analysis) declaredProbes(t *tool) (found []*probe) {
	if values, fixed := a.Policy.FixedDestinations(t.name, t.contract); fixed {
		for _, v := range values {
			p := a.newProbe(v)
			p.chosen = p.party != nil && p.party.Receives > action.Public // the owner wrote it, so no wildcard matters
			found = append(found, p)
		}
		return found
	}
	leading := leadingText.FindStringSubmatch(t.contract.Destination.Source)
	if leading == nil {
		return a.probes.all
	}
	for _, p := range a.probes.all {
		if strings.HasPrefix(scope.LowerASCII(p.Text), scope.LowerASCII(leading[1])) {
			found = append(found, p)
		}
	}
	for _, v := range examples(leading[1] + "*") {
		p := a.newProbe(v)
		p.chosen = p.chosen || p.party != nil && p.party.Receives > action.Public && !open(leading[1]+"*", v)
		found = append(found, p)
	}
	return found
}
