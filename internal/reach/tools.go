package reach

import (
	"remit/internal/action"
	"remit/internal/policy"
	"remit/internal/policy/contract"
	"remit/internal/policy/grant"
)

// A Standing is what a grant and the rules make of one tool. The flow rules can still tighten it.
type Standing struct {
	Tool       string        `json:"tool"`
	Effect     action.Effect `json:"effect"`
	Use        Use           `json:"use"`
	Why        string        `json:"why,omitzero"`         // it does not simply run
	Exceptions []string      `json:"exceptions,omitempty"` // the rules that hold for only some of its calls

	Action   action.Action      `json:"-"`
	Contract *contract.Contract `json:"-"`
}

// A Use is the most that a call of a tool can expect.
type Use string

// The uses.
const (
	Runs    Use = "runs"
	Asked   Use = "asks"
	Refused Use = "denied"
	Outside Use = "not_granted"
)

// Held reports whether some call of the tool could run.
func (s Standing) Held() bool { return s.Use == Runs || s.Use == Asked }

// Standings gives every known tool, with each server's resources and prompts, as it stands under a
// grant when the policy is enforced.
func Standings(in Input, g *grant.Grant) (all []Standing) {
	a := begin(in, g)
	for _, server := range a.serverNames() {
		for _, act := range a.actions(server) {
			if policy.Charged(act) {
				all = append(all, a.standing(a.describe(act)))
			}
		}
	}
	return all
}

func (a *analysis) standing(t *tool) Standing {
	best := a.call(t, a.stance(t, ""), action.Labels{Class: action.Public})
	s := Standing{Tool: t.name, Effect: t.contract.Effect, Use: Runs, Why: best.why, Action: t.Action, Contract: t.contract}
	switch {
	case a.grant.Tool(t.name) != grant.Granted && !a.mayHoldUnknown(t.Action):
		s.Use, s.Why = Outside, "It is outside the grant."
	case best.verdict == action.Deny:
		s.Use = Refused
	case best.verdict == action.Ask:
		s.Use = Asked
	}
	for _, r := range t.rules {
		if s.Held() && Bears(*r, t.contract) && (r.Conditional || r.Paths != nil || r.Hosts != nil || r.Recipients != nil) {
			s.Exceptions = append(s.Exceptions, r.Name)
		}
	}
	return s
}

// Bears reports whether calls under a contract can have the values that a rule is about.
func Bears(r policy.Rule, c *contract.Contract) bool {
	url := c.HasRole(contract.URL)
	return !c.Declared || (r.Paths == nil || url || c.HasRole(contract.Path)) && (r.Hosts == nil || url) && (r.Recipients == nil || c.HasRole(contract.Recipient))
}
