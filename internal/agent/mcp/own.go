package mcp

import (
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/gate"
	"remit/internal/wire"
)

// An ownTool is one that Remit answers itself.
type ownTool struct {
	description string
	schema      string
	call        func(ctx context.Context, s *Session, arguments wire.Object, r wire.Request) gate.Answer
}

var ownTools = map[string]ownTool{
	"remit_wait": {
		description: `Collect a call that Remit answered "pending". Waits for the user's answer, runs the call once if they approve, ` +
			`and returns its result. To tell the user why you need a call, add a string argument "remit_reason" to that call.`,
		schema: `{"type":"object","properties":{"id":{"type":"string","description":"The id in the pending answer."}},"required":["id"]}`,
		call: func(ctx context.Context, s *Session, arguments wire.Object, r wire.Request) gate.Answer {
			return s.Gate.Collect(ctx, s.Client, arguments.Text("id"), r)
		},
	},
}

func (s *Session) ownTools() []jsontext.Value {
	var list []jsontext.Value
	for _, name := range slices.Sorted(maps.Keys(ownTools)) {
		list = append(list, wire.Object{
			{Name: "name", Value: wire.String(name)},
			{Name: "description", Value: wire.String(ownTools[name].description)},
			{Name: "inputSchema", Value: jsontext.Value(ownTools[name].schema)},
		}.JSON())
	}
	return list
}
