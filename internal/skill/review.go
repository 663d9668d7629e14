package skill

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"remit/internal/action"
	"remit/internal/policy"
	"remit/internal/policy/contract"
	"remit/internal/reach"
)

// A Review is what the owner is shown of a skill.
type Review struct {
	Name         string       `json:"name"`
	Dir          string       `json:"dir"`
	Hash         string       `json:"hash"`
	Files        int          `json:"files"`
	Dependencies []Dependency `json:"dependencies"`

	State State     `json:"state"`
	Why   string    `json:"why,omitzero"`      // it is void or outdated
	Since time.Time `json:"accepted,omitzero"` // when it was last accepted
	Moved bool      `json:"moved,omitzero"`    // it was not accepted, since it differs from the last review

	Brief      policy.Brief  `json:"brief"`
	Requests   []Request     `json:"requests"`
	Effects    []Effect      `json:"effects"`
	Undeclared int           `json:"undeclared"` // how many of Effects
	Opens      []Opening     `json:"opens"`
	Analysis   *reach.Report `json:"analysis"`

	contents []Content
	offer    Offer
}

// A Dependency is a skill that another needs, directly or not.
type Dependency struct {
	Name string `json:"name"`
	Dir  string `json:"dir"`
}

// An Effect sets one kind of effect, as a manifest declares it, against the contracts of the tools that it requests.
type Effect struct {
	Skill      string   `json:"skill"`
	Kind       string   `json:"kind"`
	Declared   []string `json:"declared"`
	Tools      []string `json:"tools"` // those that could have it
	Undeclared bool     `json:"undeclared"`
}

// An Opening is a path that the skill could take.
type Opening struct {
	reach.Path
	Through []string `json:"through,omitempty"` // the dependencies without which it would be less open
	New     bool     `json:"new"`               // the last acceptance, if any, did not show it so open
}

func review(in reach.Input, s *Skill, project string, parent *policy.Task, last *Acceptance) *Review {
	own := s.Parts[0]
	r := &Review{Name: own.Name, Dir: own.Dir, Hash: s.Hash, Brief: s.Brief, State: NotAccepted, contents: s.contents(), offer: offer(in, nil, s.Parts...)}
	var shown Offer
	if last != nil {
		shown, r.Since, r.State = last.Offer, last.Time, Accepted
		if last.Void != "" {
			r.State, r.Why = Void, last.Void
		} else if r.Why = r.offer.beyond(shown); r.Why != "" {
			r.State = Outdated
		}
	}
	cut, g := Under(in, parent, s.Brief)
	ground := ground{in: cut, grant: g, project: project, tools: reach.Standings(cut, g)}
	for _, part := range s.Parts {
		if r.Files += len(part.Files); part != own {
			r.Dependencies = append(r.Dependencies, Dependency{part.Name, part.Dir})
		}
		r.Requests = append(r.Requests, ground.requests(part)...)
		for _, e := range ground.effects(part) {
			if r.Effects = append(r.Effects, e); e.Undeclared {
				r.Undeclared++
			}
		}
	}
	r.Analysis = reach.Analyse(cut, g)
	r.Analysis.Notes = nil // those are about the whole config
	r.Opens = openings(in, s, parent, r.Analysis, shown)
	return r
}

func openings(in reach.Input, s *Skill, parent *policy.Task, whole *reach.Report, shown Offer) (opens []Opening) {
	// The skill alone, with each dependency, and without each: a path may need one, any or all of them.
	alone := offer(in, parent, s.Parts[0])
	with, without := map[*Part]Offer{}, map[*Part]Offer{}
	for _, part := range s.Parts[1:] {
		with[part] = offer(in, parent, s.Parts[0], part)
		without[part] = offer(in, parent, slices.DeleteFunc(slices.Clone(s.Parts), func(p *Part) bool { return p == part })...)
	}
	for _, p := range whole.Paths {
		if p.Guard == reach.Denied {
			continue
		}
		o := Opening{Path: p, New: p.Guard > shown.Paths[p.ID]}
		for _, part := range s.Parts[1:] {
			if alone.Paths[p.ID] < p.Guard && (with[part].Paths[p.ID] >= p.Guard || without[part].Paths[p.ID] < p.Guard) {
				o.Through = append(o.Through, part.Name)
			}
		}
		opens = append(opens, o)
	}
	return opens
}

// digest stands for all that an acceptance would be bound to.
func (r *Review) digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %q", r.Hash, r.offer)))
}

// kinds says which contracts allow each kind of effect. No tool has to do with inputs.
var kinds = []struct {
	name     string
	declared func(Effects) []string
	allows   func(*contract.Contract) bool
}{
	{"inputs", func(e Effects) []string { return e.Inputs }, nil},
	{"reads", func(e Effects) []string { return e.Reads }, func(c *contract.Contract) bool { return !c.Effect.Changes() }},
	{"writes", func(e Effects) []string { return e.Writes }, func(c *contract.Contract) bool {
		return c.Effect == action.Write || c.Effect == action.Destroy
	}},
	{"emits", func(e Effects) []string { return e.Emits }, func(c *contract.Contract) bool {
		return c.Effect == action.Send || c.Destination != nil || c.HasRole(contract.URL) || c.HasRole(contract.Recipient)
	}},
	{"external", func(e Effects) []string { return e.External }, func(c *contract.Contract) bool { return c.Effect >= action.Send }},
}

func (g ground) effects(part *Part) (effects []Effect) {
	limits, _ := briefOf(part).Scope()
	for _, kind := range kinds {
		e := Effect{Skill: part.Name, Kind: kind.name, Declared: kind.declared(part.Effects)}
		for _, t := range g.matching(limits.Tools...) {
			anything := t.Contract.HasRole(contract.Command) || !t.Contract.Declared && t.Effect == action.Destroy
			if t.Held() && kind.allows != nil && (anything || kind.allows(t.Contract)) {
				e.Tools = append(e.Tools, t.Tool)
			}
		}
		if e.Undeclared = len(e.Declared) == 0; len(e.Declared)+len(e.Tools) > 0 {
			effects = append(effects, e)
		}
	}
	return effects
}
