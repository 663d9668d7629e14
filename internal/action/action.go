// Package action holds the words that every part of Remit shares, as types.
package action

import "github.com/go-json-experiment/json/jsontext"

// An Action is one thing that an agent, or a server on its behalf, wants done.
type Action struct {
	Kind   Kind   `json:"kind,omitempty"`
	Server string `json:"server"`
	Name   string `json:"name,omitempty"` // the server's own name for the tool or the prompt
	// Arguments are a tool's arguments exactly as they were sent, or the params of another kind of
	// request. Empty means {}.
	Arguments jsontext.Value `json:"arguments,omitzero"`
}

// Underlying is the call that a narrow tool makes on its server.
type Underlying struct {
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
}

// A Kind says what an action does. Apart from ToolCall, it is also the action's name in policy.
type Kind string

// The kinds of action.
const (
	ToolCall          Kind = ""
	ResourceList      Kind = "resources/list"
	TemplateList      Kind = "resources/templates/list"
	ResourceRead      Kind = "resources/read"
	ResourceSubscribe Kind = "resources/subscribe"
	PromptGet         Kind = "prompts/get"
	Completion        Kind = "completion/complete"
	Sampling          Kind = "sampling/createMessage"
	Elicitation       Kind = "elicitation/create"
)

// Kinds lists every kind but ToolCall.
var Kinds = []Kind{ResourceList, TemplateList, ResourceRead, ResourceSubscribe, PromptGet, Completion, Sampling, Elicitation}

// The servers that stand for a client's own tools, and for the network.
const (
	Host = "host"
	Net  = "net"
)

// BuiltIn reports whether the action has no MCP server behind it.
func (a Action) BuiltIn() bool { return a.Server == Host || a.Server == Net }

// Local is the action's name within its server.
func (a Action) Local() string {
	if a.Kind == ToolCall {
		return a.Name
	}
	return string(a.Kind)
}

// Tool is the action's name in policy, such as "files.read_file" or "files.resources/read".
func (a Action) Tool() string { return a.Server + "." + a.Local() }
