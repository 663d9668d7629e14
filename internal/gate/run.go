package gate

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"time"

	"remit/internal/action"
	"remit/internal/gate/audit"
	"remit/internal/wire"
)

// run records a call and forwards it. A change is on disk before it is sent, and one that cannot
// be recorded is not sent. A read is recorded with its outcome, before its result is released.
// If again is set, nothing was sent and the call must be judged anew.
func (g *Gate) run(ctx context.Context, j *judgement) (answer Answer, again bool) {
	record := j.record()
	changes := j.call.Contract.Effect.Changes()
	if changes {
		if err := g.Audit.Write(g.Audit.Call(record)); err != nil {
			return g.unrecorded(j, err), false
		}
	}
	record.Time = time.Now()
	answer, outcome, again := g.forward(ctx, j)
	if changes {
		g.note(g.Audit.Outcome(j.id, j.Task.ID, outcome))
	} else if record.Outcome = &outcome; !again {
		if err := g.Audit.Later(g.Audit.Call(record)); err != nil {
			return g.unrecorded(j, err), false
		}
	}
	return answer, again
}

func (g *Gate) unrecorded(j *judgement, err error) Answer {
	g.log.Error("refused a call that could not be recorded", "tool", j.Action.Tool(), "error", err)
	return refusal(notRecorded(err), "")
}

// forward sends what was judged, once, and sorts out what came of it.
func (g *Gate) forward(ctx context.Context, j *judgement) (answer Answer, outcome audit.Outcome, again bool) {
	run := j.target.Run
	if j.Run != nil {
		run = j.Run
	}
	began := time.Now()
	result, err := run(ctx, g.message(j))
	outcome.Took = time.Since(began)
	if err == nil {
		if outcome.State = audit.Done; result.Is("isError") {
			outcome.State = audit.Failed
		}
		outcome.Digest, outcome.Bytes = digest(result)
		return Answer{Result: append(wire.Object{}, result...)}, outcome, false
	}
	outcome.Error = err.Error()
	switch own, isOwn := errors.AsType[*wire.Error](err); {
	case errors.Is(err, ErrChanged):
		outcome.State, again = audit.NotSent, true
	case errors.Is(err, ErrNotSent):
		outcome.State, answer = audit.NotSent, refusal(unavailable(j.Action.Server, err), j.approval)
	case isOwn && own.Code == wire.URLRequired && !j.config.Servers[j.Action.Server].Elicitation:
		advice := "The server wants the user to open a page first, which the owner has not enabled. Tell the user."
		outcome.State, answer = audit.Failed, refusal(action.Decision{Code: action.NotEnabled, Advice: advice}, "")
	case isOwn:
		outcome.State, answer.Error = audit.Failed, own
		outcome.Digest, outcome.Bytes = digest(own.Object())
	case j.call.Contract.Effect.Changes():
		outcome.State, answer = audit.Unconfirmed, lostAnswer(describeLoss(ctx, err))
		answer.Notice.ID = j.approval
	default:
		advice := fmt.Sprintf("The answer was lost: %s. The call changes nothing, so it is safe to try again.", describeLoss(ctx, err))
		outcome.State, answer = audit.Failed, refusal(action.Decision{Code: action.AnswerLost, Advice: advice}, "")
	}
	return answer, outcome, again
}

// describeLoss is for the model. The error's own text can hold whatever the server printed.
func describeLoss(ctx context.Context, err error) string {
	if large, ok := errors.AsType[*wire.TooLargeError](err); ok {
		return large.Error()
	} else if ctx.Err() != nil {
		return "the call was cancelled"
	} else if errors.Is(err, context.DeadlineExceeded) {
		return "the server did not answer in time"
	}
	return "the server stopped or the connection broke"
}

// message builds the request that the server gets.
func (g *Gate) message(j *judgement) wire.Request {
	m := j.Wire
	m.Owner = j.Task.ID
	var params wire.Object
	if m.Method = string(j.Action.Kind); j.Action.Kind == action.ToolCall {
		m.Method = "tools/call"
		params = append(make(wire.Object, 0, 2+len(m.Params)),
			wire.Member{Name: "name", Value: wire.String(j.Action.Name)}, wire.Member{Name: "arguments", Value: j.call.Forward})
	} else {
		params, _ = wire.ParseObject(j.call.Forward) // policy has read it
	}
	m.Params = append(params, m.Params...)
	if m.Input != nil {
		m.Input = g.input(j)
	}
	return m
}

// digest hashes a result as it would be written compactly, without copying it.
func digest(o wire.Object) (hash string, size int) {
	sum := sha256.New()
	opening := "{"
	for _, m := range o {
		name := wire.String(m.Name)
		_, _ = io.WriteString(sum, opening)
		sum.Write(append(name, ':'))
		sum.Write(m.Value)
		opening, size = ",", size+len(name)+len(m.Value)+2
	}
	if len(o) == 0 {
		_, _ = io.WriteString(sum, opening)
		size++
	}
	_, _ = io.WriteString(sum, "}")
	return "sha256:" + hex.EncodeToString(sum.Sum(nil)), size + 1
}
