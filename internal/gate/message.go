package gate

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/action"
	"remit/internal/config"
	"remit/internal/policy"
	"remit/internal/wire"
)

// message builds the request that the server gets.
func (g *Gate) message(j *judgement) (wire.Request, error) {
	arguments, err := j.outgoing()
	if err != nil {
		return wire.Request{}, err
	}
	m := j.Wire
	m.Owner = j.Task.ID
	var params wire.Object
	if m.Method = string(j.Action.Kind); j.Action.Kind == action.ToolCall {
		m.Method = "tools/call"
		params = append(make(wire.Object, 0, 2+len(m.Params)),
			wire.Member{Name: "name", Value: wire.String(j.sent().Action.Name)}, wire.Member{Name: "arguments", Value: arguments})
	} else {
		params, _ = wire.ParseObject(j.call.Forward) // policy has read it
	}
	m.Params = append(params, m.Params...)
	if m.Input != nil {
		m.Input = g.input(j)
	}
	m.Progress, m.Log = g.aside(j, m.Progress), g.aside(j, m.Log)
	return m, nil
}

// outgoing gives the arguments as the server gets them: as they were judged, with the values that
// policy, approvals and records never see.
func (j *judgement) outgoing() (_ jsontext.Value, err error) {
	arguments := j.sent().Forward
	if j.call.Underlying != nil && len(j.call.Contract.Late()) > 0 {
		if arguments, err = j.call.Rebuild(j.filled(j.call, j.call.Forward)); err != nil {
			// The error itself could quote a secret.
			return nil, fmt.Errorf("%w: a secret or the idempotency key does not fit the underlying call", ErrNotSent)
		}
	}
	return j.filled(j.sent(), arguments), nil
}

// filled puts in the values that a call's contract withholds.
func (j *judgement) filled(c *policy.Call, judged jsontext.Value) jsontext.Value {
	late := c.Contract.Late()
	if len(late) == 0 {
		return judged
	}
	arguments, _ := wire.ParseObject(judged) // policy has read them
	for _, name := range late {
		value := j.target.Secrets[config.Argument{Tool: c.Action.Name, Name: name}]
		if name == c.Contract.Spec.IdempotencyKey {
			value = j.idempotent
		}
		arguments = arguments.With(name, wire.String(value))
	}
	return arguments.JSON()
}
