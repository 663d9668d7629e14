// Package action holds the words that every part of Remit shares, as types.
package action

import "github.com/go-json-experiment/json/jsontext"

// An Action is one thing that an agent, or a server on its behalf, wants done.
type Action struct {
	Kind      Kind
	Server    string
	Name      string         // the server's own name for the tool; only for ToolCall
	Arguments jsontext.Value // a JSON object, exactly as it was sent; empty means {}
}

// A Kind says what an action does. Apart from ToolCall, it is also the action's name in policy.
type Kind string

// The kinds of action.
const (
	ToolCall          Kind = ""
	ResourceList      Kind = "resources/list"
	ResourceRead      Kind = "resources/read"
	ResourceSubscribe Kind = "resources/subscribe"
	PromptGet         Kind = "prompts/get"
	Completion        Kind = "completion/complete"
	Sampling          Kind = "sampling/createMessage"
	Elicitation       Kind = "elicitation/create"
)

// Kinds lists every kind but ToolCall.
var Kinds = []Kind{ResourceList, ResourceRead, ResourceSubscribe, PromptGet, Completion, Sampling, Elicitation}

// Local is the action's name within its server.
func (a Action) Local() string {
	if a.Kind == ToolCall {
		return a.Name
	}
	return string(a.Kind)
}

// Tool is the action's name in policy, such as "files.read_file" or "files.resources/read".
func (a Action) Tool() string { return a.Server + "." + a.Local() }
