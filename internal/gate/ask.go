package gate

import (
	"cmp"
	"context"
	"errors"
	"time"

	"remit/internal/action"
	"remit/internal/gate/approval"
	"remit/internal/gate/audit"
	"remit/internal/store"
)

// A step is what a call does next, once its approval has been looked at.
type step uint8

const (
	stepRefuse  step = iota
	stepOpened       // a new question was put
	stepWait         // for the owner, or for the call that is running
	stepRun          // it is recorded, and its approval, if any, is used up
	stepAgain        // its task changed while it was being judged
	stepDeliver      // it has run already
)

// ask takes a call through its approval. If again is set, something changed and it must be judged anew.
func (g *Gate) ask(ctx context.Context, j *judgement) (answer Answer, again bool) {
	running, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	question, planted := j.question(), j.policy.Written(j.task, j.call)
	var a *approval.Approval
	var next step
	err := g.db.Write(func(tx *store.Tx) (err error) {
		if a, next, err = g.advance(tx, j, question, cancel); err == nil && next == stepRun {
			err = g.prepare(tx, j, planted)
		}
		return err
	})
	if err != nil {
		if j.ticket != nil {
			g.Tasks.Refund(j.ticket)
		}
		return g.unrecorded(j, err), false
	}
	switch next {
	case stepRun:
		return g.runRecorded(running, j, a)
	case stepAgain:
		return answer, true
	case stepDeliver:
		return g.deliver(j.visit, a), false
	case stepOpened:
		g.notify(a)
		return g.await(ctx, j.visit, a)
	case stepWait:
		return g.await(ctx, j.visit, a)
	}
	return g.refuse(j), false
}

// advance moves the call's approval on, and records the call in the same transaction. Transactions
// take turns, so of several equal calls exactly one gets to run.
func (g *Gate) advance(tx *store.Tx, j *judgement, question *approval.Approval, cancel context.CancelCauseFunc) (*approval.Approval, step, error) {
	a, err := g.approvalOf(tx, j, question.Key)
	if err != nil {
		return nil, stepRefuse, err
	}
	allowed := j.decision.Verdict == action.Allow
	if a != nil && a.Open() && !allowed && !a.Covers(question.Request) {
		if err := g.void(tx, a, "The tool, the files or the reasons changed."); err != nil {
			return nil, stepRefuse, err
		}
		a = nil
	}
	next := stepWait
	switch {
	case allowed && (a == nil || a.State == approval.Denied && a.ID != j.approval):
		if a, next = nil, stepRun; !j.charge(cancel) {
			return nil, stepAgain, nil
		}
	case a == nil && j.Task.Now().Generation != j.task.Generation:
		return nil, stepAgain, nil // or it could ask for what the owner has just taken back
	case a == nil:
		limits := j.config.Approvals
		if open, err := g.Approvals.Pending(tx, j.Task.ID); err != nil || open >= limits.MaxOpen {
			j.decision = tooManyApprovals(limits.MaxOpen)
			return nil, stepRefuse, err
		}
		a, next = question, stepOpened
		a.State, a.Created, a.Expires = approval.Pending, time.Now(), time.Now().Add(limits.Expire)
		err = g.Approvals.Add(tx, a)
	case a.State == approval.Running:
		j.approval = a.ID
		return a, stepWait, nil
	case a.State == approval.Done:
		return a, stepDeliver, nil
	case a.State == approval.Denied:
		j.decision, j.approval = deniedByOwner(a), a.ID
		return a, stepRefuse, nil
	case !a.Open():
		j.decision = lapsed(a)
		return a, stepRefuse, nil
	case allowed || a.State == approval.Approved:
		if !j.charge(cancel) {
			return nil, stepAgain, nil
		} else if !allowed {
			j.decision.Verdict, j.decision.Code = action.Allow, action.Approved
		}
		a.State, next = approval.Running, stepRun
		err = g.Approvals.Save(tx, a)
	case a.Claim == "" && j.Claim != "":
		a.Claim = j.Claim
		err = g.Approvals.Save(tx, a)
	}
	if j.approval = ""; a != nil {
		j.approval = a.ID
	}
	return a, next, cmp.Or(err, g.Audit.Append(tx, g.Audit.Call(j.record())))
}

func (g *Gate) void(tx *store.Tx, a *approval.Approval, why string) error {
	a.State = approval.Void
	event := audit.Event{Name: "approval_void", Task: a.Task, Tool: a.Tool, Subject: a.ID, Text: why}
	return errors.Join(g.Approvals.Save(tx, a), g.Audit.Append(tx, g.Audit.Event(event)))
}

// approvalOf gives the approval that the visit is bound to, or else the one that the same call has.
func (g *Gate) approvalOf(tx *store.Tx, j *judgement, key string) (*approval.Approval, error) {
	if j.approval != "" {
		a, err := g.Approvals.Load(tx, j.approval)
		if err != nil || a.Key == key || !a.Open() {
			return a, err
		}
		// A new policy injects other values, so this is no longer the call that was asked about.
		if err := g.void(tx, a, "The policy now gives the call other arguments."); err != nil {
			return nil, err
		}
	}
	return g.Approvals.Find(tx, j.Task.ID, key)
}

// runRecorded forwards a call whose record is on disk, and keeps the answer with its approval.
func (g *Gate) runRecorded(ctx context.Context, j *judgement, a *approval.Approval) (answer Answer, again bool) {
	answer, outcome, again := g.forward(ctx, j)
	record := g.Audit.Outcome(j.id, j.Task.ID, outcome)
	if a == nil {
		g.note(record)
		return answer, again
	}
	if outcome.State == audit.NotSent {
		if a.State = approval.Approved; j.decision.Code != action.Approved {
			a.State = approval.Void // policy allowed the call; the owner never did
			j.approval = ""
		}
	} else {
		a.State, a.Answer, a.Delivered = approval.Done, answer.encode(), ctx.Err() == nil && !j.unattended
	}
	err := g.db.Write(func(tx *store.Tx) error { return errors.Join(g.Approvals.Save(tx, a), g.Audit.Append(tx, record)) })
	if err != nil {
		g.log.Error("cannot store an approved call's outcome", "approval", a.ID, "error", err)
	}
	return answer, again
}

// deliver gives the stored answer of a call that has run. All but its first delivery say so.
func (g *Gate) deliver(v *visit, a *approval.Approval) Answer {
	if v.unattended {
		return Answer{}
	}
	answer, first := decodeAnswer(a.Answer), false
	err := g.db.Write(func(tx *store.Tx) error {
		stored, err := g.Approvals.Load(tx, a.ID)
		if err != nil {
			return err
		}
		first, stored.Delivered = !stored.Delivered, true
		event := audit.Event{Name: "result_collected", Task: a.Task, Tool: a.Tool, Subject: a.ID}
		return errors.Join(g.Approvals.Save(tx, stored), g.Audit.Append(tx, g.Audit.Event(event)))
	})
	switch {
	case err != nil:
		return stillRunning(a.ID)
	case answer.Notice != nil:
		answer.Notice.ID = a.ID
	case !first && answer.Result != nil:
		answer.Notice = &Notice{Verdict: Duplicate, Code: action.AlreadyRan, ID: a.ID, Advice: "This call ran once already, and did not run again. This is its result."}
	}
	return answer
}
