package mcp

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/gate"
	"remit/internal/gate/approval"
	"remit/internal/wire"
)

// An ownTool is one that Remit answers itself.
type ownTool struct {
	description string
	properties  string
	required    string
	call        func(s *Session, ctx context.Context, arguments jsontext.Value, r wire.Request) gate.Answer
}

const waitTool = "remit_wait"

const scopeProperties = `"tools":{"type":"array","items":{"type":"string"},"description":"Tool names; * is a wildcard."},` +
	`"paths":{"type":"array","items":{"type":"string"},"description":"Globs, such as ./docs/**"},` +
	`"hosts":{"type":"array","items":{"type":"string"}},"recipients":{"type":"array","items":{"type":"string"}},` +
	`"stop":{"type":"object","properties":{"after":{"type":"string","description":"Such as 30m."},"calls":{"type":"integer"},` +
	`"bytes":{"type":"integer"},"failures":{"type":"integer"}}}`

var ownTools = map[string]ownTool{
	waitTool: {
		description: `Collect a call or a plan that Remit answered "pending". Waits for the user's answer, runs the call once if they approve, ` +
			`and returns its result. To tell the user why you need a call, add a string argument "remit_reason" to that call.`,
		properties: `"id":{"type":"string","description":"The id in the pending answer."}`,
		required:   `"id"`,
		call:       (*Session).wait,
	},
	gate.PlanTool: {
		description: fmt.Sprintf(`Submit up to %d tool calls that the user should approve together, such as a batch of bookings. `, gate.MaxPlan) +
			`They see one table and approve all or some. Those that may run then do so in order, each once, passing over the rest, and you get every result.`,
		properties: `"calls":{"type":"array","items":{"type":"object","properties":{"tool":{"type":"string"},"arguments":{"type":"object"}},"required":["tool"]}},` +
			`"reason":{"type":"string"}`,
		required: `"calls"`,
		call:     (*Session).plan,
	},
	gate.DelegateTool: {
		description: `Start a smaller task for a sub-agent, and get its token (REMIT_TOKEN). It holds no more than this task does, ` +
			`and shares its budget. Give a goal or a skill. A list that is left out is inherited; an empty one allows nothing.`,
		properties: `"goal":{"type":"string"},"done":{"type":"string"},"output":{"type":"string"},` + scopeProperties +
			`,"forbid":{"type":"array","items":{"type":"string"}},"autonomy":{"type":"string","enum":["read","compute","write","send"]},` +
			`"skill":{"type":"string","description":"The folder of a skill that the user has accepted. Its manifest replaces all but goal."}`,
		call: (*Session).delegate,
	},
	gate.RequestTool: {
		description: `Ask the user for tools, paths, hosts, recipients or budget that this task lacks. It grants nothing by itself.`,
		properties:  `"reason":{"type":"string"},` + scopeProperties,
		required:    `"reason"`,
		call:        (*Session).request,
	},
	gate.ReportTool: {
		description: `When you finish or give up, say what you did. The user sees each claim beside Remit's record of your calls; one without its tool and target is marked unverified.`,
		properties: `"summary":{"type":"string"},"claims":{"type":"array","items":{"type":"object","properties":{"text":{"type":"string"},` +
			`"tool":{"type":"string","description":"The tool that did it."},` +
			`"target":{"type":"string","description":"The path, URL or recipient of that call."}},"required":["text"]}}`,
		required: `"summary"`,
		call:     (*Session).report,
	},
}

// ownTools lists those that are of use to this client. Each costs the model attention.
func (s *Session) ownTools() []jsontext.Value {
	t := s.Client.Task
	var list []jsontext.Value
	for _, name := range slices.Sorted(maps.Keys(ownTools)) {
		// A client with a connection for each server would list them once for each.
		unused := t.Standing && name != gate.PlanTool && (s.Only != "" || name == gate.RequestTool && len(t.State().Changes) == 0)
		if name != waitTool && (unused || !gate.Holds(t.Now(), name)) {
			continue
		}
		tool := ownTools[name]
		list = append(list, wire.Object{
			{Name: "name", Value: wire.String(name)},
			{Name: "description", Value: wire.String(tool.description)},
			{Name: "inputSchema", Value: jsontext.Value(`{"type":"object","properties":{` + tool.properties + `},"required":[` + tool.required + `]}`)},
		}.JSON())
	}
	return list
}

func (s *Session) wait(ctx context.Context, arguments jsontext.Value, r wire.Request) gate.Answer {
	fields, _ := wire.ParseObject(arguments)
	if id := fields.Text("id"); approval.IsPlan(id) {
		return planAnswer(s.Gate.CollectPlan(ctx, s.Client, id, r))
	}
	return s.Gate.Collect(ctx, s.Client, fields.Text("id"), r)
}
