package gate

import (
	"context"

	"remit/internal/action"
	"remit/internal/wire"
)

// CodeRefused is the JSON-RPC error code of a notice that cannot be given as a tool's result.
const CodeRefused = -31000

// AsError gives the notice as a JSON-RPC error.
func (n *Notice) AsError() *wire.Error {
	return &wire.Error{Code: CodeRefused, Message: n.Text(), Data: wire.Object{n.Member()}.JSON()}
}

// Member gives the notice as a member of _meta.
func (n *Notice) Member() wire.Member {
	value := wire.Object{{Name: "verdict", Value: wire.String(string(n.Verdict))}, {Name: "code", Value: wire.String(string(n.Code))}}
	if n.ID != "" {
		value = value.With("id", wire.String(n.ID))
	}
	return wire.Member{Name: "remit/decision", Value: value.JSON()}
}

// input passes a server's questions through the gate on their way to the client. Each is an
// action whose result is the question itself, since that is the text which the model will read.
func (g *Gate) input(j *judgement) func(context.Context, wire.Object) (wire.Object, error) {
	return func(ctx context.Context, requests wire.Object) (wire.Object, error) {
		for _, request := range requests {
			fields, _ := wire.ParseObject(request.Value)
			kind := action.Kind(fields.Text("method"))
			if kind == "roots/list" {
				continue // it holds no word of the server's, and the server never gets the answer
			} else if kind != action.Sampling && kind != action.Elicitation {
				return nil, wire.Errorf(wire.MethodNotFound, "Remit does not pass on %.80q", kind)
			}
			answer := g.Do(ctx, j.Client, Request{
				Action: action.Action{Kind: kind, Server: j.Action.Server, Arguments: fields.Get("params")},
				Run:    func(_ context.Context, m wire.Request) (wire.Object, error) { return m.Params, nil },
			})
			if answer.Result == nil {
				return nil, answer.Notice.AsError()
			}
		}
		return j.Wire.Input(ctx, requests)
	}
}
