package gate

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/action"
	"remit/internal/gate/approval"
	"remit/internal/gate/files"
	"remit/internal/gate/result"
	"remit/internal/policy"
	"remit/internal/store"
	"remit/internal/wire"
)

// ConfirmArgument carries the id from a preview. No server sees it.
const ConfirmArgument = "remit_confirm"

// A foresight is what a call's preview showed.
type foresight struct {
	preview *approval.Preview
	dryRun  *finding
	holds   string // the digest of what the dry run showed; a diff is bound by its file
	failure error
}

// foresee makes the call's preview, if its contract has one.
func (g *Gate) foresee(ctx context.Context, j *judgement) foresight {
	p := j.call.Contract.Preview
	if j.Action.Server == action.Host && j.call.Parts == nil && j.facts.Err == nil && len(j.facts.Paths) > 0 {
		return j.foreseeHost()
	}
	if p == nil || j.policy.Observing() {
		return foresight{}
	} else if p.DryRun == nil {
		text, err := j.diff()
		if err != nil {
			text = "No diff can be shown: " + err.Error() + "."
		}
		return foresight{preview: &approval.Preview{Kind: approval.Diff, Text: text}}
	}
	found, err := g.lookup(ctx, j, p.DryRun, policy.Evidence{})
	if err != nil {
		return foresight{failure: err}
	}
	f := foresight{preview: &approval.Preview{Kind: approval.DryRun, Text: result.Text(found.answer.Result)}, dryRun: &found, holds: found.digest()}
	if p.Holds != nil {
		var value jsontext.Value
		if value, f.failure = found.value(); f.failure == nil {
			value, f.failure = policy.Evaluate[jsontext.Value](j.call, p.Holds, policy.Evidence{Result: value})
			f.holds = callKey(p.DryRun.Tool, value)
		}
	}
	return f
}

func (j *judgement) diff() (string, error) {
	p := j.call.Contract.Preview
	path, err := policy.Evaluate[string](j.call, p.File, policy.Evidence{})
	if err != nil {
		return "", err
	}
	var change files.Change
	if p.Content != nil {
		change.Content, err = policy.Evaluate[*string](j.call, p.Content, policy.Evidence{})
	} else {
		change.Edits, err = policy.Evaluate[[][2]string](j.call, p.Edits, policy.Evidence{})
	}
	// Only a file that policy has judged may be read.
	for _, judged := range j.facts.Paths[:len(j.call.Paths)] {
		if judged.Written == path && err == nil {
			return change.Diff(judged)
		}
	}
	if err == nil {
		err = fmt.Errorf("%s is not an argument with the role path", p.File.Source)
	}
	return "", err
}

// confirm lets a call on whose preview could be made and, if its contract says confirm, has been
// seen by the agent and still holds.
func (g *Gate) confirm(tx *store.Tx, t *turn) (_ step, err error) {
	if t.failure != nil {
		t.decision = noPreview(t.failure)
		return stepRefuse, nil //nolint:nilerr // the call is refused, and the transaction stands
	} else if !t.call.Contract.Spec.Confirm || t.errand == undoing || t.unenforced() {
		return stepOn, nil
	}
	given, q := t.Confirmation, t.question
	if given == "" && t.asked != nil {
		given = t.asked.Sealed.Confirmation
	}
	if t.confirmation, err = g.Approvals.Confirmation(tx, q.Task, q.Key); err != nil {
		return stepRefuse, err
	}
	known, holds := given != "" && given == t.confirmation.ID, t.confirmation.Preview == q.Sealed.Binding
	if q.Sealed.Confirmation = given; known && holds {
		return stepOn, nil
	}
	if t.changed = known; !holds {
		t.confirmation, err = g.Approvals.Issue(tx, q.Task, q.Key, q.Sealed.Binding, time.Now().Add(t.config.Approvals.Expire))
	}
	if err == nil && !holds && t.asked != nil {
		err = g.void(tx, t.asked, "The preview changed.")
	}
	return stepPreview, err
}

// showPreview gives the agent the preview and its id. What that shows raises labels as a result does.
func (g *Gate) showPreview(t *turn) Answer {
	code, advice := action.NeedsConfirmation, "This call has not run. This is its preview."
	if t.changed {
		code, advice = action.PreviewChanged, "This call has not run, because what its preview showed no longer holds. This is the new preview."
	}
	t.decision = firm(code, "It waits for the agent to confirm its preview.", "")
	g.note(g.Audit.Call(t.record()))
	if t.unattended {
		return refusal(t.decision, "")
	}
	var shown Answer
	switch {
	case t.dryRun != nil:
		if shown = g.hear(t.dryRun.judgement, t.dryRun.answer); shown.Notice != nil {
			return refusal(noPreview(fmt.Errorf("the result of %s is withheld", t.dryRun.call.Tool)), "")
		}
	case t.preview != nil:
		labels, file := action.Labels{}, ""
		for i, path := range t.call.Paths {
			labels, file = labels.Join(t.policy.Label(t.task, t.facts, i).Over(action.Labels{Influenced: true, Class: action.Private})), cmp.Or(file, path)
		}
		if err := g.raise(t.judgement, labels, file); err != nil {
			return g.unrecorded(t.judgement, err)
		}
		shown.Result = result.Of(t.preview.Text)
	default:
		arguments, _ := wire.ParseObject(t.call.Forward) // policy has read them
		shown.Result = result.Of(t.call.Tool + " " + string(arguments.Without(t.call.Contract.Injected()...).JSON()))
	}
	advice += fmt.Sprintf(` If it is what the user wants, repeat the call with the added argument %q: %q.`, ConfirmArgument, t.confirmation.ID)
	return Answer{
		Result: wire.Object{{Name: "content", Value: shown.Result.Get("content")}, {Name: "isError", Value: wire.True}},
		Notice: &Notice{Verdict: Pending, Code: code, ID: t.confirmation.ID, Advice: advice},
	}
}
