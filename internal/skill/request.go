package skill

import (
	"path/filepath"
	"slices"
	"strings"

	"remit/internal/action"
	"remit/internal/policy"
	"remit/internal/policy/contract"
	"remit/internal/policy/grant"
	"remit/internal/policy/scope"
	"remit/internal/reach"
)

// A Request is one entry of a manifest's lists, with how much of it could be granted.
type Request struct {
	Skill     string           `json:"skill"`
	Key       string           `json:"key"`
	Pattern   string           `json:"pattern"`
	Grantable Grantable        `json:"grantable"`
	Tools     []reach.Standing `json:"tools,omitempty"`  // those that a pattern for tools matches
	Limits    []string         `json:"limits,omitempty"` // what stands in the way of a pattern for values
}

// Grantable says how much of a request could be granted.
type Grantable string

// The answers.
const (
	Wholly Grantable = "yes"
	Partly Grantable = "partly"
	Not    Grantable = "no"
)

// A ground is what requests are set against.
type ground struct {
	in      reach.Input
	grant   *grant.Grant
	project string
	tools   []reach.Standing
}

func (g ground) matching(patterns ...string) []reach.Standing {
	return slices.DeleteFunc(slices.Clone(g.tools), func(t reach.Standing) bool {
		unknown := t.Action.Name == "*" && slices.ContainsFunc(patterns, func(p string) bool { return scope.MayMatchServer(p, t.Action.Server) })
		return !unknown && !scope.Tools(patterns).Match(t.Tool)
	})
}

func (g ground) requests(part *Part) (all []Request) {
	limits, _ := briefOf(part).Scope()
	add := func(key, pattern string, r Request) {
		r.Skill, r.Key, r.Pattern = part.Name, key, pattern
		all = append(all, r)
	}
	for _, pattern := range limits.Tools {
		add("tools", pattern, g.tool(pattern))
	}
	for _, p := range limits.Paths {
		add("paths", p.String(), g.path(p))
	}
	for _, p := range limits.Hosts {
		add("hosts", p.String(), g.host(p))
	}
	for _, p := range limits.Recipients {
		add("recipients", string(p), g.recipient(p))
	}
	return all
}

func (g ground) tool(pattern string) Request {
	r, held := Request{Tools: g.matching(pattern), Grantable: Partly}, 0
	for i, t := range r.Tools {
		switch {
		case t.Held():
			held++
		case t.Use == reach.Outside && g.grant.Brief.Forbid.Match(t.Tool):
			r.Tools[i].Why = "A manifest forbids it."
		case t.Use == reach.Outside:
			r.Tools[i].Why = "The parent does not hold it."
		}
	}
	if held == 0 {
		r.Grantable = Not
	} else if held == len(r.Tools) {
		r.Grantable = Wholly
	}
	return r
}

// A meeting says whether a rule's list has to do with a pattern, and whether it takes in all of it.
type meeting func(policy.Rule) (meets, encloses bool)

// value weighs a pattern for arguments with a role. Patterns cannot be compared exactly, so a rule
// that may overlap one counts as a limit. Inherited says that the parent holds a sample of it.
func (g ground) value(role contract.Role, inherited, single bool, meet meeting) Request {
	r := Request{Grantable: Wholly}
	if !inherited && single {
		return Request{Grantable: Not, Limits: []string{"the parent does not hold it"}}
	} else if !inherited {
		r = Request{Grantable: Partly, Limits: []string{"the parent holds less of it, or none"}}
	}
	users := slices.DeleteFunc(slices.Clone(g.tools), func(t reach.Standing) bool { return !t.Held() || !t.Contract.HasRole(role) })
	for _, rule := range g.in.Policy.Rules(&policy.Task{Consent: g.in.Consent}) {
		meets, encloses := meet(rule)
		if rule.Verdict == action.Allow || !meets || !slices.ContainsFunc(users, func(t reach.Standing) bool { return rule.Tools.Match(t.Tool) }) {
			continue
		}
		lists := slices.DeleteFunc([]bool{rule.Paths != nil, rule.Hosts != nil, rule.Recipients != nil}, func(set bool) bool { return !set })
		spared := slices.ContainsFunc(users, func(t reach.Standing) bool { return !rule.Tools.Match(t.Tool) })
		if rule.Verdict == action.Deny && encloses && !rule.Conditional && len(lists) == 1 && !spared {
			return Request{Grantable: Not, Limits: []string{rule.Name}}
		} else if r.Limits = append(r.Limits, rule.Name); rule.Verdict == action.Deny {
			r.Grantable = Partly
		}
	}
	return r
}

func (g ground) path(p scope.PathPattern) Request {
	places := g.in.Policy.Spec.Places
	at := scope.Places{Project: g.project, UserHome: places.UserHome}
	base := p.Base(at)
	inside := func(path, dir string) bool {
		_, ok := scope.Within(scope.Fold(path), scope.Fold(dir))
		return ok
	}
	if places.Home != "" && inside(base, places.Home) {
		return Request{Grantable: Not, Limits: []string{"it is in Remit's home"}}
	}
	sample := filepath.Join(base, unlikely, unlikely)
	inherited := g.grant.Parent.Path(scope.NewPath(sample, sample), at) == grant.Granted
	return g.value(contract.Path, inherited, false, func(rule policy.Rule) (meets, encloses bool) {
		return slices.ContainsFunc(rule.Paths, func(other scope.PathPattern) bool {
			return other.Anywhere() || inside(other.Base(at), base) || inside(base, other.Base(at))
		}), rule.Paths.Touches(scope.NewPath(base, base), at)
	})
}

// unlikely stands for a wildcard in a sample, since no rule names it.
const unlikely = "remit-sample"

func sampleURL(p scope.HostPattern) scope.URL {
	text := strings.ReplaceAll(strings.TrimRight(p.String(), "*"), "*", unlikely)
	if text == "" {
		text = unlikely + ".invalid"
	}
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, _ := scope.ParseURL(text) // a pattern's host is a URL's
	return u
}

func (g ground) host(p scope.HostPattern) Request {
	sample := sampleURL(p)
	aside := sample
	if aside.Port = "1"; !p.Covers(aside) { // a rule about one port leaves the others
		aside = sample
	}
	return g.value(contract.URL, g.grant.Parent.URL(sample) == grant.Granted, false, func(rule policy.Rule) (meets, encloses bool) {
		within := slices.ContainsFunc(rule.Hosts, func(other scope.HostPattern) bool { return p.Touches(sampleURL(other)) })
		return within || rule.Hosts.Touches(sample), rule.Hosts.Touches(sample) && rule.Hosts.Touches(aside)
	})
}

func sampleRecipient(p scope.RecipientPattern) scope.Recipient {
	return scope.Recipient(strings.ReplaceAll(string(p), "*", unlikely))
}

func (g ground) recipient(p scope.RecipientPattern) Request {
	sample := sampleRecipient(p)
	return g.value(contract.Recipient, g.grant.Parent.Recipient(sample) == grant.Granted, string(sample) == string(p), func(rule policy.Rule) (meets, encloses bool) {
		within := slices.ContainsFunc(rule.Recipients, func(other scope.RecipientPattern) bool { return p.Touches(sampleRecipient(other)) })
		return within || rule.Recipients.Touches(sample), rule.Recipients.Touches(sample)
	})
}
