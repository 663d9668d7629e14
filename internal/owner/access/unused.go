package access

import (
	"slices"
	"time"

	"remit/internal/action"
	"remit/internal/gate/task"
	"remit/internal/policy"
	"remit/internal/policy/flow"
	"remit/internal/policy/scope"
	"remit/internal/skill"
)

// An Unused is something granted that no call has used in the time asked about.
type Unused struct {
	Kind  string    `json:"kind"` // connection, rule, party, tools, paths, hosts or recipients
	Name  string    `json:"name"`
	Task  string    `json:"task,omitzero"`
	Skill string    `json:"skill,omitzero"`
	Last  time.Time `json:"last,omitzero"` // zero if the log shows no use at all
}

// A sweep gathers what is unused among the grants of one holder at a time.
type sweep struct {
	*home
	Query
	found []Unused

	holder Unused
	deeds  []*deed // the holder's, the latest first
}

func (h *home) unused(s subject, r Report) []Unused {
	w := &sweep{home: h, Query: r.Query, found: []Unused{}}
	for _, row := range r.Servers {
		if row.Last.Before(r.UnusedSince) {
			w.found = append(w.found, Unused{Kind: "connection", Name: row.Name, Last: row.Last})
		}
	}
	if s.whole {
		w.begin(Unused{}, s.members)
		w.policy(h.Config.Policy.Rules(new(policy.Task)), h.Config.Policy.Parties(new(policy.Task)))
	}
	for _, t := range s.members {
		if ended(t) || s.skill != nil {
			continue
		}
		w.begin(Unused{Task: t.ID}, t.Family())
		if t.State().Skill == nil || !s.whole { // or the skill's own entries stand for it
			w.entries(given(t))
		}
		if consent, err := policy.NewConsent(nil, t.State().Remembered); err == nil {
			own, p := &policy.Task{Consent: consent}, h.Config.Policy
			w.policy(p.Rules(own)[len(p.Spec.Rules):], p.Parties(own)[len(p.Spec.Parties):])
		}
	}
	for _, accepted := range h.Skills {
		if accepted.State != skill.Void && (s.whole || s.skill != nil && s.skill.dir() == accepted.dir()) {
			w.begin(Unused{Skill: accepted.name()}, h.ofSkill(accepted).members)
			w.entries([]Listing{accepted.listing()})
		}
	}
	return w.found
}

func (w *sweep) begin(holder Unused, members []*task.Task) {
	w.holder, w.deeds = holder, w.deedsOf(members)
	if w.Server != "" {
		w.deeds = keep(w.deeds, func(d *deed) bool { return scope.MayMatchServer(d.tool, w.Server) })
	}
	slices.SortFunc(w.deeds, func(a, b *deed) int { return b.last.Compare(a.last) })
}

// weigh notes a grant unless a recent call used it.
func (w *sweep) weigh(kind, name string, uses func(*deed) bool) {
	u := w.holder
	if i := slices.IndexFunc(w.deeds, uses); i >= 0 {
		u.Last = w.deeds[i].last
	}
	if u.Kind, u.Name = kind, name; u.Last.Before(w.UnusedSince) {
		w.found = append(w.found, u)
	}
}

func (w *sweep) concerns(pattern string) bool {
	return w.Server == "" || scope.MayMatchServer(pattern, w.Server)
}

func (w *sweep) covers(paths scope.Paths, d *deed) func(string) bool {
	at := scope.Places{Project: d.project, UserHome: w.Config.Policy.Spec.Places.UserHome}
	return func(name string) bool { return paths.Covers(scope.Path{Written: name, Real: name}, at) }
}

// all is what an allow rule asks of a call's values, if it names such values.
func all[T any](named bool, values []T, covers func(T) bool) bool {
	return !named || len(values) > 0 && !slices.ContainsFunc(values, func(v T) bool { return !covers(v) })
}

func (w *sweep) policy(rules []policy.Rule, parties []*flow.Party) {
	for _, r := range rules {
		if r.Verdict == action.Allow && slices.ContainsFunc(r.Tools, w.concerns) {
			w.weigh("rule", r.Name, func(d *deed) bool {
				return r.Tools.Match(d.tool) && all(r.Paths != nil, d.paths, w.covers(r.Paths, d)) &&
					all(r.Hosts != nil, d.urls, r.Hosts.Covers) && all(r.Recipients != nil, d.recipients, r.Recipients.Covers)
			})
		}
	}
	for _, party := range parties {
		for _, pattern := range party.Match {
			if w.Server == "" {
				w.weigh("party", pattern.String(), func(d *deed) bool { return slices.ContainsFunc(d.destinations, pattern.Covers) })
			}
		}
	}
}

// entries weighs what a brief and its changes list. A narrowing's list takes the place of those before it.
func (w *sweep) entries(listings []Listing) {
	var b policy.Brief
	for _, l := range listings {
		for list, more := range map[*[]string][]string{&b.Tools: l.Brief.Tools, &b.Paths: l.Brief.Paths, &b.Hosts: l.Brief.Hosts, &b.Recipients: l.Brief.Recipients} {
			if l.From == fromNarrowing && more != nil {
				*list = nil
			}
			*list = distinct(slices.Concat(*list, more))
		}
	}
	for _, text := range b.Tools {
		if tools := patterns(policy.Brief{Tools: []string{text}}); w.concerns(tools[0]) {
			w.weigh("tools", text, func(d *deed) bool { return tools.Match(d.tool) })
		}
	}
	if w.Server != "" {
		return
	}
	// Each of these was checked when it was given.
	for _, text := range b.Paths {
		p, _ := scope.ParsePathPattern(text)
		w.weigh("paths", text, func(d *deed) bool { return slices.ContainsFunc(d.paths, w.covers(scope.Paths{p}, d)) })
	}
	for _, text := range b.Hosts {
		p, _ := scope.ParseHostPattern(text)
		w.weigh("hosts", text, func(d *deed) bool { return slices.ContainsFunc(d.urls, p.Covers) })
	}
	for _, text := range b.Recipients {
		p, _ := scope.ParseRecipientPattern(text)
		w.weigh("recipients", text, func(d *deed) bool { return slices.ContainsFunc(d.recipients, p.Covers) })
	}
}
