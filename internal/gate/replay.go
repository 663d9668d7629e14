package gate

import (
	"context"

	"remit/internal/action"
	"remit/internal/policy"
	"remit/internal/wire"
)

// Replay judges a recorded call as Do would. It then lets the task observe the recorded result
// whatever the verdict, since in the recording the call did run; a nil result says that it did not.
// Nothing is sent and nobody is asked.
func (g *Gate) Replay(ctx context.Context, c Client, a action.Action, recorded wire.Object) action.Decision {
	v := &visit{Client: c, number: g.Tasks.Number(c.Task), Request: Request{
		Action: a, Run: func(context.Context, wire.Request) (wire.Object, error) { return recorded, nil },
	}}
	j := g.judge(ctx, v, (*policy.Policy).Decide)
	if recorded == nil {
		return j.decision
	}
	if j.call == nil || j.call.Forward == nil {
		// Nothing is known of what it returned, so the worst that a contract's default says is assumed.
		_ = g.Tasks.Raise(c.Task, action.Labels{Influenced: true, Class: action.Private}, a.Tool(), a.Tool)
		return j.decision
	}
	if answer, _ := g.run(ctx, j); answer.Notice != nil && answer.Notice.Code == action.NotRecorded {
		return action.Decision{Code: action.NotRecorded}
	}
	return j.decision
}
