package policy

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"remit/internal/action"
)

// Each gives a call's parts with their facts, or the call itself if it has none.
func (c *Call) Each(f Facts) iter.Seq2[*Call, Facts] {
	return func(yield func(*Call, Facts) bool) {
		if c.Parts == nil {
			yield(c, f)
		}
		for i, part := range c.Parts {
			own := Facts{Err: errors.New("its parts were not examined")}
			if i < len(f.Parts) {
				own = f.Parts[i]
			}
			if own.Sightings = f.Sightings; !yield(part, own) {
				return
			}
		}
	}
}

// Verbatim reports whether what the call returns is the world's word, and nothing that the model put together.
func (c *Call) Verbatim() bool { return c.Parts == nil || c.verbatim }

// A judgedPart is one part with its decision, and the task as it would be by then.
type judgedPart struct {
	task     *Task
	call     *Call
	facts    Facts
	decision action.Decision
}

// judgeParts decides each part. Any part could send what any other reads, and could be steered by
// what an earlier one reads.
func (p *Policy) judgeParts(t *Task, c *Call, f Facts) (judged []judgedPart) {
	then := *t
	for part, facts := range c.Each(f) {
		if labels, _ := p.ResultLabels(t, part, facts); !part.main || part.feeds(c) {
			then.Labels.Class = max(then.Labels.Class, labels.Class)
		}
	}
	for part, facts := range c.Each(f) {
		now := then
		judged = append(judged, judgedPart{&now, part, facts, p.Decide(&now, part, facts)})
		labels, _ := p.ResultLabels(t, part, facts)
		then.Labels.Influenced = then.Labels.Influenced || labels.Influenced
	}
	return judged
}

// feeds reports whether a command's own output could reach another command of the line.
func (c *Call) feeds(line *Call) bool { return c.Command != line.Parts[len(line.Parts)-1].Command }

// decideParts gives the strictest of the parts' decisions, with the causes of all that share its verdict.
func (p *Policy) decideParts(t *Task, c *Call, f Facts) action.Decision {
	if d, refused := p.admit(t, c, f); refused {
		return d
	}
	d := action.Decision{Verdict: action.Allow, Code: action.WithinAutonomy}
	if c.unreadable != nil {
		d = ask(action.Cause{Code: action.Unreadable, Text: fmt.Sprintf("Remit cannot tell what the line would run: %v.", c.unreadable)})
	}
	var destinations []action.Destination
	class, met := action.Class(0), map[action.Cause]bool{}
	for _, part := range p.judgeParts(t, c, f) {
		own := part.decision
		destinations, class = append(destinations, own.Destinations...), max(class, own.Class)
		var causes []action.Cause
		for _, cause := range own.Causes {
			if cause = part.call.about(cause); !met[cause] && len(met) < maxCauses || own.Verdict < d.Verdict {
				met[cause], causes = true, append(causes, cause)
			}
		}
		switch own.Causes = causes; {
		case own.Verdict < d.Verdict, own.Firm && !d.Firm && causes != nil, d.Code == action.WithinAutonomy:
			d = own
		case own.Verdict == d.Verdict && d.Verdict == action.Ask:
			d.Causes = append(d.Causes, causes...)
		}
	}
	d.Destinations, d.Class = destinations, class
	return d
}

// maxCauses is more than anyone reads of one question.
const maxCauses = 100

// about words a cause so that it says which command of a line it is about.
func (c *Call) about(cause action.Cause) action.Cause {
	if c.Action.Name != action.HostShell || len(c.Command.Words) == 0 {
		return cause
	}
	const most = 60
	command := c.Command.String()
	if cause.Code == action.AboveAutonomy && cause.Remedy != "" {
		cause.Remedy = `The rule "allow: host.shell" with its first words under "commands" lets it run unasked.`
	}
	if short := fmt.Sprintf("%.*s", most, command); short != command {
		command = short + "…"
	}
	cause.Text = "`" + command + "`: " + cause.Text
	return cause
}

// applyOpacity deals with a command that runs what Remit cannot see. Inside a sandbox that is just a write.
func (c *Call) applyOpacity(t *Task, d action.Decision) action.Decision {
	if !c.main || !c.Command.Opaque || t.Sandboxed {
		return d
	}
	if c.Command.Unknown && d.Rule == "" {
		d = action.Decision{Verdict: action.Allow, Code: action.LeftToClient}
	}
	if t.Labels.Class == action.Secret {
		d = alsoAsk(d, action.Cause{
			Code: action.OpaqueCommand, Text: "The task holds secret data, and Remit cannot see what this would do with it.",
			Remedy: `Under "remit run" it could reach no other host. "remit task fresh" clears the labels; start a new conversation too.`,
		})
	}
	return d
}

// alsoAsk adds a reason to ask to a decision that does not deny.
func alsoAsk(d action.Decision, cause action.Cause) action.Decision {
	if d.Verdict == action.Allow {
		d.Rule = ""
	}
	d.Verdict, d.Code, d.Causes = action.Ask, action.NeedsApproval, append(slices.Clip(d.Causes), cause)
	return d
}

// rememberParts is Remember for each part that asks.
func (p *Policy) rememberParts(t *Task, c *Call, f Facts) (all Additions, err error) {
	for _, part := range p.judgeParts(t, c, f) {
		if part.decision.Verdict == action.Ask {
			add, err := p.Remember(part.task, part.call, part.facts, part.decision)
			if all = all.With(add); err != nil {
				return Additions{}, err
			} else if len(all.Parties)+len(all.Rules) > maxRemembered {
				return Additions{}, errInexact
			}
		}
	}
	return all, p.confirm(t, c, f, all)
}
