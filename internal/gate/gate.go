// Package gate is the one path that an action takes: resolve, decide, approve, record, run, observe.
// Nothing else in Remit can send a request to a server on an agent's behalf.
package gate

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"remit/internal/action"
	"remit/internal/config"
	"remit/internal/gate/approval"
	"remit/internal/gate/audit"
	"remit/internal/gate/label"
	"remit/internal/gate/seen"
	"remit/internal/gate/task"
	"remit/internal/identity"
	"remit/internal/policy"
	"remit/internal/skill"
	"remit/internal/store"
	"remit/internal/wire"
)

// A Runner reaches the servers.
type Runner interface {
	// Find gives what stands behind an action, starting its server if need be.
	Find(ctx context.Context, s *config.Server, t *policy.Task, a action.Action) (Target, error)
}

// A Target is a tool, prompt or resource as it stood when it was found.
type Target struct {
	Tool policy.Tool
	Pin  string
	// Run sends the request. An *wire.Error is the server's own answer. ErrChanged and ErrNotSent
	// mean that the server saw nothing; after any other error it may have acted.
	Run func(context.Context, wire.Request) (wire.Object, error)
}

// What a Runner can report.
var (
	ErrUnknown = errors.New("the server has no such tool or prompt")
	ErrChanged = errors.New("the server's catalogue changed")
	ErrNotSent = errors.New("the server could not be reached")
)

// A Notifier tells the owner that a question is waiting.
type Notifier func(*approval.Approval)

// A Client is one way in for a task.
type Client struct {
	Task   *task.Task
	Config func() *config.Config // the config in force at this moment
}

// A Request is an action with the message that it came in.
type Request struct {
	Action action.Action
	Claim  string // the agent's remit_reason
	// Wire's Params hold only what the action does not, such as _meta.
	Wire wire.Request
	// Run, if set, stands in for the Target's. It serves actions that are not one message to a server.
	Run func(context.Context, wire.Request) (wire.Object, error)
}

// A Gate judges, records and runs actions.
type Gate struct {
	Tasks     *task.Tasks
	Approvals *approval.Book
	Audit     *audit.Log
	Labels    *label.Paths
	Releases  *label.Releases
	Skills    *skill.Book
	Issuer    *identity.Issuer // signs grants; without it, a call that needs one is not sent

	db      *store.DB
	seen    *seen.Memory
	runner  Runner
	notify  Notifier
	log     *slog.Logger
	waiters waiters
	linked  sync.Map // project → *linkedFiles
}

// Open makes the gate of one store.
func Open(ctx context.Context, db *store.DB, log *audit.Log, runner Runner, notify Notifier, logger *slog.Logger) (*Gate, error) {
	g := &Gate{Tasks: task.New(db, log), Audit: log, db: db, runner: runner, notify: notify, log: logger}
	var errs [4]error
	g.Approvals, errs[0] = approval.Open(ctx, db, lostAnswer("the gateway stopped").encode())
	g.Labels, errs[1] = label.OpenPaths(ctx, db)
	g.Releases, errs[2] = label.OpenReleases(ctx, db)
	g.seen, errs[3] = seen.Open(db)
	return g, errors.Join(errs[:]...)
}

// Do judges an action, records the decision, and runs it if it may. One that needs the owner is
// held for a while, and then answered "pending".
func (g *Gate) Do(ctx context.Context, c Client, r Request) Answer {
	return g.do(ctx, &visit{Client: c, Request: r, until: time.Now().Add(c.Config().Approvals.Hold)})
}

// A visit is one request's way through the gate, on which it may be judged several times.
type visit struct {
	Client
	Request
	until      time.Time // when the hold ends
	approval   string    // the approval that it waited on, or came to collect
	number     int64     // among its task's calls
	unattended bool      // no agent is waiting for the answer
}

// maxRounds ends the visits of a request whose server, or whose files, keep changing under it.
const maxRounds = 8

func (g *Gate) do(ctx context.Context, v *visit) Answer {
	if policy.Charged(v.Action) {
		v.number = g.Tasks.Number(v.Task)
	}
	for round := 1; ; round++ {
		j := g.judge(ctx, v, (*policy.Policy).Decide)
		if round > maxRounds {
			j.decision = unavailable(j.Action.Server, ErrChanged)
		}
		var answer Answer
		again := false
		switch d := j.decision; {
		case d.Verdict == action.Deny && (d.Firm || !j.policy.Observing()):
			answer = g.refuse(j)
		case j.policy.Observing() && v.approval == "" || d.Verdict == action.Allow && !g.mayJoin(j):
			answer, again = g.run(ctx, j)
		default:
			answer, again = g.ask(ctx, j)
		}
		if !again {
			return answer
		}
	}
}

// mayJoin reports whether an allowed call could have an approval from before, which it must use
// up: otherwise it would run once now, and once more when the approval is collected.
func (g *Gate) mayJoin(j *judgement) bool {
	return j.approval != "" || j.call.Contract.Effect.Changes() && g.Approvals.Asked(j.Task.ID)
}

// Unknown records a call to a name that no server offers.
func (g *Gate) Unknown(c Client, r Request) {
	j := newJudgement(&visit{Client: c, Request: r})
	j.decision = unknown(r.Action.Name)
	record := j.record()
	record.Tool = r.Action.Name
	g.note(g.Audit.Call(record))
}

// note records something that no action waits on. If that fails, only the gateway's log can say so.
func (g *Gate) note(r audit.Record) {
	if err := g.Audit.Later(r); err != nil {
		g.log.Error("cannot add to the audit log", "error", err)
	}
}
