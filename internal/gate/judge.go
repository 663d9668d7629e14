package gate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"remit/internal/action"
	"remit/internal/config"
	"remit/internal/gate/audit"
	"remit/internal/gate/files"
	"remit/internal/gate/result"
	"remit/internal/gate/task"
	"remit/internal/policy"
	"remit/internal/policy/contract"
)

// A judgement is one decision on a request, with all that it rested on.
type judgement struct {
	*visit
	config   *config.Config
	policy   *policy.Policy
	task     *policy.Task
	target   Target
	call     *policy.Call // nil if no target was found
	facts    policy.Facts
	decision action.Decision
	checked  []checkedFile // files whose release holds only while they stay as they are
	ticket   *task.Ticket
	id       string // joins the audit record to its outcome
}

type decider func(*policy.Policy, *policy.Task, *policy.Call, policy.Facts) action.Decision

func newJudgement(v *visit) *judgement {
	cfg := v.Config()
	return &judgement{visit: v, config: cfg, policy: cfg.Policy, task: v.Task.Now()}
}

// judge finds the target and the facts, and decides. A failure on the way becomes a denial.
func (g *Gate) judge(ctx context.Context, v *visit, decide decider) *judgement {
	j := newJudgement(v)
	if refusal, halted := g.halted(ctx, j); halted { // and so no server is started for it
		j.decision = refusal
		return j
	}
	err := ErrUnknown
	if server := j.config.Servers[v.Action.Server]; server != nil {
		j.target, err = g.runner.Find(ctx, server, j.task, v.Action)
	}
	switch {
	case errors.Is(err, ErrUnknown):
		j.decision = unknown(v.Action.Tool())
	case err != nil:
		j.decision = unavailable(v.Action.Server, err)
	default:
		g.decide(ctx, j, decide)
	}
	return j
}

func (g *Gate) decide(ctx context.Context, j *judgement, decide decider) {
	j.task = j.Task.Now() // finding the target may have taken a while
	j.call = j.policy.Prepare(j.task, j.Action, j.target.Tool)
	if j.facts = g.survey(j); j.call.Forward != nil {
		g.recall(ctx, j)
	}
	if j.decision = decide(j.policy, j.task, j.call, j.facts); j.decision.Code == policy.NeedsLookups {
		for _, check := range j.call.Contract.Checks {
			j.facts.Lookups = append(j.facts.Lookups, g.lookup(ctx, j, check))
		}
		j.task = j.Task.Now()
		j.decision = decide(j.policy, j.task, j.call, j.facts)
	}
}

func (g *Gate) survey(j *judgement) (f policy.Facts) {
	c := j.call
	if len(c.Paths)+len(c.Guessed.Paths) == 0 {
		return f
	}
	f.Links, f.Linked = files.Links(j.policy.Bases(j.task)), g.linkedClientFiles(j)
	if f.Paths, f.Err = files.Survey(c.Paths, c.Base, c.Contract.WholeFolders()); f.Err == nil {
		f.Guessed, f.Err = files.Survey(c.Guessed.Paths, "", false)
	}
	f.Stuck, f.Programs = g.stuck(f), j.checkerPrograms()
	return f
}

// recall adds what the flow rules need for a call that has destinations.
func (g *Gate) recall(ctx context.Context, j *judgement) {
	sought := j.call.Sought()
	if len(sought) == 0 || j.facts.Err != nil {
		return
	}
	g.findReleases(ctx, j)
	var err error
	if j.facts.Sightings, err = g.seen.Sightings(ctx, j.Task.Root().ID, sought); err != nil {
		// Sightings only ever spare the owner a question, so doing without them is safe.
		g.log.Error("cannot read where a call's destinations came from", "error", err)
	}
}

type linkedFiles struct {
	paths []string
	found time.Time
}

// linkedClientFiles finds where linked client files really are. That takes dozens of system
// calls, so the answer stands for a second; only the owner makes such links.
func (g *Gate) linkedClientFiles(j *judgement) []string {
	if known, ok := g.linked.Load(j.task.Project); ok && time.Since(known.(*linkedFiles).found) < time.Second {
		return known.(*linkedFiles).paths
	}
	paths := slices.Collect(maps.Values(files.Links(j.policy.ClientFiles(j.task))))
	g.linked.Store(j.task.Project, &linkedFiles{paths, time.Now()})
	return paths
}

// lookup runs a check's read through the gate. Its result reaches policy and never the model.
func (g *Gate) lookup(ctx context.Context, j *judgement, check contract.Check) policy.Lookup {
	a, needed, err := j.call.Lookup(check)
	if !needed || err != nil {
		return policy.Lookup{Err: err}
	}
	v := &visit{Client: Client{j.Task, func() *config.Config { return j.config }}, Request: Request{Action: a}}
	looked := g.judge(ctx, v, (*policy.Policy).DecideLookup)
	if looked.decision.Verdict != action.Allow {
		g.refuse(looked)
		return policy.Lookup{Err: errors.New(looked.decision.Causes[0].Text)}
	}
	answer, _ := g.run(ctx, looked)
	if answer.Result == nil || answer.Result.Is("isError") {
		return policy.Lookup{Err: fmt.Errorf("%s failed", a.Tool())}
	}
	value, err := result.Value(answer.Result, looked.call.Contract.Spec.Returns.Format)
	if err != nil {
		err = fmt.Errorf("the result of %s cannot be read: %w", a.Tool(), err)
	}
	return policy.Lookup{Result: value, Err: err}
}

// record gives the audit record of the decision.
func (j *judgement) record() audit.Call {
	if j.id == "" {
		j.id = rand.Text()[:16]
	}
	d := j.decision
	r := audit.Call{
		ID: j.id, User: j.Task.Owner, Agent: j.Task.Agent, Task: j.Task.ID, Tool: j.Action.Tool(),
		Arguments: j.Action.Arguments, Reason: j.Claim, Verdict: d.Verdict, Code: d.Code, Rule: d.Rule, Causes: d.Causes,
		Policy: j.config.Version, Pin: j.target.Pin, Approval: j.approval, Observed: j.policy.Observing() && !d.Firm,
		Number: j.number, Labels: j.task.Labels, Class: d.Class, Destinations: d.Destinations,
	}
	if j.call != nil {
		r.Paths, r.Written, r.Remote = j.call.Paths, j.call.Bytes, j.policy.Spec.Servers[j.Action.Server].Remote
		if r.Destinations == nil {
			r.Destinations = j.call.Unjudged() // under observation, a call that is refused early still goes there
		}
		if r.Effect = j.call.Contract.Effect; j.call.Forward != nil {
			r.Arguments = j.call.Forward
		}
	}
	return r
}

// refuse records a denial, and gives the model its part of it.
func (g *Gate) refuse(j *judgement) Answer {
	g.note(g.Audit.Call(j.record()))
	return refusal(j.decision, j.approval)
}
