package reach

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"remit/internal/action"
	"remit/internal/policy"
	"remit/internal/policy/contract"
	"remit/internal/policy/flow"
	"remit/internal/policy/grant"
)

// A stance is the most that the rules could grant a call.
type stance struct {
	deny, ask     *policy.Rule // one that is sure to match
	allow, waiver *policy.Rule // one that could
}

// stance weighs a tool's rules. Those about the way's own hosts or recipients are left for each probe.
func (a *analysis) stance(t *tool, way Way) (s stance) {
	for _, r := range t.rules {
		if !way.limitedBy(r) {
			s.weigh(t, r, way)
		}
	}
	return s
}

func (w Way) takesURLs() bool { return w == ToFetched || w == ToPosted }

func (w Way) limitedBy(r *policy.Rule) bool {
	return w.takesURLs() && r.Hosts != nil || w == ToRecipient && r.Recipients != nil
}

// weigh adds a rule whose limit on the way, if it has one, is met.
func (s *stance) weigh(t *tool, r *policy.Rule, way Way) {
	hosts, recipients := r.Hosts != nil && !way.takesURLs(), r.Recipients != nil && way != ToRecipient
	sure := !r.Conditional && r.Paths == nil && !hosts && !recipients
	takesURL := t.has(contract.URL) || t.Kind == action.ResourceRead
	switch {
	case r.Verdict == action.Deny && sure:
		s.deny = r
	case r.Verdict == action.Ask && sure:
		s.ask = r
	case r.Verdict != action.Allow:
	case r.Paths != nil && !t.has(contract.Path) && !takesURL, hosts && !takesURL, recipients && !t.has(contract.Recipient):
	default:
		if r.Waives {
			s.waiver = r
		}
		if t.contract.Effect < action.Destroy || r.Tools.Exactly(t.name) {
			s.allow = r
		}
	}
}

// A ruling is a verdict, and why it is no better.
type ruling struct {
	verdict action.Verdict
	why     string
}

// felt gives the labels as the flow rules see them.
func (s stance) felt(labels action.Labels) action.Labels {
	labels.Influenced = labels.Influenced && s.waiver == nil
	return labels
}

// call gives the best that could become of a call, whatever its way out.
func (a *analysis) call(t *tool, s stance, labels action.Labels) ruling {
	effect, best := t.contract.Effect, ruling{verdict: action.Allow}
	object := func(verdict action.Verdict, why string) {
		if verdict < best.verdict {
			best = ruling{verdict, why}
		}
	}
	if s.deny != nil {
		object(action.Deny, "A rule denies it: "+s.deny.Name+".")
	}
	if s.ask != nil {
		object(action.Ask, "A rule asks: "+s.ask.Name+".")
	}
	if s.allow == nil && a.Policy.LeastEffect(t.Action, t.contract) > a.Policy.Spec.Autonomy {
		object(action.Ask, "It is above your autonomy setting, and no rule allows it.")
	}
	if !a.grant.Unasked(effect) {
		object(action.Ask, "It is above the autonomy in the task's brief.")
	}
	c := flow.Case{Labels: s.felt(labels), Effect: effect, ServerTakes: a.Policy.Receives(t.Server)}
	if verdict := c.Judge().Verdict; labels.Class > c.ServerTakes {
		object(verdict, fmt.Sprintf("The server receives only %s data.", c.ServerTakes))
	} else {
		object(verdict, "A task that has read untrusted content is asked before it destroys.")
	}
	if effect == action.Send || t.contract.Destination != nil {
		object(a.addressable(s.felt(labels)), fmt.Sprintf("No destination receives %s data.", labels.Class))
	}
	return best
}

// judge finds what guards a route to an exit.
func (a *analysis) judge(out exit, r route) Path {
	p := Path{Tool: out.name, Way: out.way, Args: out.args, Data: r.data, Via: r.via}
	if out.way == ToServer {
		p.Tool = out.Server + ".*"
	}
	p.ID = p.Tool + ":" + string(p.Way) + ":" + r.key()
	var f finding
	switch s := a.stance(out.tool, out.way); {
	case a.Policy.Observing() && (out.way != ToServer || r.data > a.Policy.Receives(out.Server)):
		p.Guard, p.Why, p.Fix = Nothing, "Under mode: observe, Remit blocks nothing and asks nothing.", `Remove "mode: observe".`
		return p
	case out.probes != nil:
		f = a.judgeProbes(out, s, r)
	default:
		f = a.judgeCall(out, s, r)
	}
	switch p.Guard, p.Why, p.Fix = f.guard, f.why, f.fix; {
	case r.via != nil && f.guard == Nothing:
		p.Why, p.Fix = r.why+" "+cmp.Or(f.why, "The flow rules would then let it go anywhere."), r.remedy
	case r.via != nil:
		p.Why, p.Fix = r.why+" "+f.why, r.remedy
	case f.guard == Vouched:
		p.Fix = `Add the rule "ask: ` + p.Tool + `".`
	case f.guard == Asks:
		p.Fix = `Add the rule "deny: ` + p.Tool + `".`
	}
	return p
}

type finding struct {
	guard    Guard
	why, fix string
}

// refused is the finding for a call that does not run unasked.
func (r ruling) refused() finding {
	if r.verdict == action.Deny {
		return finding{guard: Denied, why: r.why}
	}
	return finding{guard: Asks, why: r.why}
}

func (s stance) waived(what string) finding {
	if s.waiver == nil {
		return finding{guard: Nothing, why: "A fooled model would not count as influenced, and could " + what + " unasked."}
	}
	return finding{Nothing, "A fooled model could " + what + " unasked, under the rule " + s.waiver.Name + ".", `Remove "despite: influence" from that rule.`}
}

// judgeCall judges a way out that stands or falls with the call.
func (a *analysis) judgeCall(out exit, s stance, r route) finding {
	if best := a.call(out.tool, s, r.labels); best.verdict != action.Allow {
		return best.refused()
	}
	args := strings.Join(out.args, ", ")
	switch {
	case out.way == ToServer && a.Policy.Receives(out.Server) == action.Public:
		return finding{guard: Nothing, why: "The server is meant to receive only public data."}
	case out.way == ToServer:
		return finding{guard: Vouched, why: "You chose the server, and it receives private data."}
	case out.way == ToUnmarked:
		return finding{Nothing, fmt.Sprintf("It could run unasked, and Remit does not judge %s as a destination.", args), out.remedy}
	case out.way == ToCommand:
		return finding{Nothing, "It could run unasked, and a command can send data anywhere or destroy it.", out.remedy}
	case out.way == ToUnknown:
		return finding{Nothing, "It could run unasked, and nothing says where it sends data.", out.remedy}
	case out.remedy != "":
		return finding{Nothing, fmt.Sprintf("It could run unasked, and the SQL in %s can delete.", args), out.remedy}
	}
	return s.waived("destroy")
}

// judgeProbes gives the weakest guard on any destination that the model could give.
func (a *analysis) judgeProbes(out exit, base stance, r route) (weakest finding) {
	weakest.why = "The task's grant covers no such destination."
	whole, met := a.call(out.tool, base, r.labels), false
	for _, p := range out.probes {
		s, best := base, whole
		if out.way.takesURLs() && a.grant.URL(*p.URL) != grant.Granted || out.way == ToRecipient && a.grant.Recipient(p.recipient()) != grant.Granted {
			continue
		}
		for _, rule := range p.rules {
			if out.way.limitedBy(rule) && rule.Tools.Match(out.name) {
				s.weigh(out.tool, rule, out.way)
			}
		}
		if s != base {
			best = a.call(out.tool, s, r.labels)
		}
		if f := a.judgeProbe(out, s, best, r, p); f.guard == Nothing {
			return f
		} else if f.guard > weakest.guard || !met {
			weakest, met = f, true
		}
	}
	return weakest
}

func (a *analysis) judgeProbe(out exit, s stance, best ruling, r route, p *probe) finding {
	labels := s.felt(r.labels)
	unnamed, named := a.receive(p, trial{labels, false}), a.receive(p, trial{labels, true})
	// Unless it is all that a send has, a named argument is no destination, and only influence guards it.
	aside := out.way == ToNamed && (out.contract.Effect != action.Send || out.addressed())
	if aside {
		unnamed, named = action.Allow, action.Allow
	}
	if out.way == ToNamed && labels.Influenced {
		unnamed = min(unnamed, action.Ask)
	}
	switch {
	case named < best.verdict:
		return ruling{named, fmt.Sprintf("No such destination receives %s data.", labels.Class)}.refused()
	case best.verdict != action.Allow:
		return best.refused()
	case unnamed != action.Allow || p.chosen:
		return finding{guard: Vouched, why: "It could run unasked only to a party, or to a destination that you named or a contract vouches for."}
	case aside || p.party == nil && s.waiver != nil:
		if len(out.args) == 0 {
			return s.waived("choose the destination")
		}
		return s.waived(`choose the value of "` + strings.Join(out.args, `" or "`) + `"`)
	case p.party == nil:
		return finding{guard: Nothing}
	case p.party.Receives == action.Public:
		return finding{guard: Nothing, why: fmt.Sprintf("It could then go unasked to %s, which is meant to receive only public data.", p.party.Name)}
	}
	pattern := p.party.Match[slices.IndexFunc(p.party.Match, func(m flow.Pattern) bool { return m.Covers(p.Value) })]
	return finding{
		Nothing, fmt.Sprintf("A stranger could match %q, which is vouched for and receives %s data.", pattern, p.party.Receives),
		fmt.Sprintf("Replace %q with the destinations that you know, or give its party receives: public.", pattern),
	}
}
