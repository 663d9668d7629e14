package gate

import (
	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/action"
	"remit/internal/config"
	"remit/internal/wire"
)

// message builds the request that the server gets.
func (g *Gate) message(j *judgement) wire.Request {
	m := j.Wire
	m.Owner = j.Task.ID
	var params wire.Object
	if m.Method = string(j.Action.Kind); j.Action.Kind == action.ToolCall {
		m.Method = "tools/call"
		params = append(make(wire.Object, 0, 2+len(m.Params)),
			wire.Member{Name: "name", Value: wire.String(j.Action.Name)}, wire.Member{Name: "arguments", Value: j.outgoing()})
	} else {
		params, _ = wire.ParseObject(j.call.Forward) // policy has read it
	}
	m.Params = append(params, m.Params...)
	if m.Input != nil {
		m.Input = g.input(j)
	}
	m.Progress, m.Log = g.aside(j, m.Progress), g.aside(j, m.Log)
	return m
}

// outgoing gives the arguments as the server gets them: as they were judged, with the values that
// policy, approvals and records never see.
func (j *judgement) outgoing() jsontext.Value {
	late := j.call.Contract.Late()
	if len(late) == 0 {
		return j.call.Forward
	}
	arguments, _ := wire.ParseObject(j.call.Forward) // policy has read them
	for _, name := range late {
		value := j.target.Secrets[config.Argument{Tool: j.Action.Name, Name: name}]
		if name == j.call.Contract.Spec.IdempotencyKey {
			value = j.idempotent
		}
		arguments = arguments.With(name, wire.String(value))
	}
	return arguments.JSON()
}
