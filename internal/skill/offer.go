package skill

import (
	"fmt"
	"maps"
	"slices"

	"remit/internal/action"
	"remit/internal/policy"
	"remit/internal/policy/grant"
	"remit/internal/reach"
)

// An Offer is what the policy and the tools give a skill.
type Offer struct {
	Tools map[string]Holding     `json:"tools"`
	Paths map[string]reach.Guard `json:"paths"` // by id
}

// A Holding is how a skill holds one tool.
type Holding struct {
	Effect action.Effect `json:"effect"`
	Use    reach.Use     `json:"use"`
}

// Under gives what to analyse for a skill's brief, under a parent task or under any. The brief vouches
// for nothing, and a tree shares its labels, so the parent is taken to have read private and untrusted content.
func Under(in reach.Input, parent *policy.Task, brief policy.Brief) (reach.Input, *grant.Grant) {
	limits, _ := brief.Scope() // Load has checked it
	g := &grant.Grant{Brief: limits}
	in.Labels = action.Labels{Influenced: true, Class: action.Private}
	if parent != nil {
		g.Parent, g.Born, in.Consent, in.Labels = parent.Grant, parent.Generation, parent.Consent, in.Labels.Join(parent.Labels)
	}
	return in, g
}

func offer(in reach.Input, parent *policy.Task, parts ...*Part) Offer {
	in, g := Under(in, parent, briefOf(parts...))
	o := Offer{Tools: map[string]Holding{}, Paths: map[string]reach.Guard{}}
	for _, s := range reach.Standings(in, g) {
		if s.Held() {
			o.Tools[s.Tool] = Holding{s.Effect, s.Use}
		}
	}
	for _, p := range reach.Analyse(in, g).Paths {
		o.Paths[p.ID] = p.Guard
	}
	return o
}

// beyond says what the offer gives that an earlier one did not, or gives "".
func (o Offer) beyond(shown Offer) string {
	var tools []string
	for name, now := range o.Tools {
		if was, held := shown.Tools[name]; !held || now.Effect > was.Effect || now.Use == reach.Runs && was.Use != reach.Runs {
			tools = append(tools, name)
		}
	}
	if slices.Sort(tools); tools != nil {
		return "the policy or the tools have changed, and it could now do more with " + reach.Summary(tools)
	}
	for _, id := range slices.Sorted(maps.Keys(o.Paths)) {
		if o.Paths[id] > shown.Paths[id] {
			return fmt.Sprintf("the policy or the tools have changed, and the path %s is now more open (%s)", id, o.Paths[id].Title())
		}
	}
	return ""
}
