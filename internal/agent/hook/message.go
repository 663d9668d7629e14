package hook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/action"
)

// Clients lists those that have hooks.
var Clients = []string{"claude", "codex", "cursor", "gemini"}

// A Message is what a client writes to a hook. It holds the keys of all of them.
type Message struct {
	Client string `json:"-"`

	Name         string   `json:"hook_event_name"`
	Session      string   `json:"session_id"`
	Conversation string   `json:"conversation_id"`
	Subagent     string   `json:"agent_id"`
	Cwd          string   `json:"cwd"`
	Roots        []string `json:"workspace_roots"`
	Cursor       string   `json:"cursor_version"`
	Mode         string   `json:"permission_mode"`
	Prompt       string   `json:"prompt"`

	Tool    string         `json:"tool_name"`
	Input   jsontext.Value `json:"tool_input"`
	Call    string         `json:"tool_use_id"`
	Command string         `json:"command"`
	File    string         `json:"file_path"`
	MCP     struct {
		Server string `json:"server_name"`
	} `json:"mcp_context"`

	Response jsontext.Value `json:"tool_response"`
	Output   jsontext.Value `json:"tool_output"`
	Error    jsontext.Value `json:"error"`
	Why      jsontext.Value `json:"error_message"`
}

var moments = map[string]Moment{
	"UserPromptSubmit": Prompt, "beforeSubmitPrompt": Prompt, "BeforeAgent": Prompt,
	"PreToolUse": Before, "preToolUse": Before, "BeforeTool": Before,
	"beforeShellExecution": Before, "beforeReadFile": Before, "beforeMCPExecution": Before,
	"PostToolUse": After, "postToolUse": After, "AfterTool": After, "PostToolUseFailure": After, "postToolUseFailure": After,
}

// Read reads a client's message.
func Read(client string, text []byte) (m Message, err error) {
	if len(text) > MaxMessage {
		return m, fmt.Errorf("the client's message is larger than %d MiB", MaxMessage>>20)
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &m, lenient); err != nil {
		return Message{}, errors.New("the client's message is not the JSON of a hook")
	} else if m.Name == "" {
		return m, errors.New("the client's message names no event")
	}
	if m.Client = client; m.Cursor != "" { // Cursor runs Claude Code's hooks too
		m.Client = "cursor"
	}
	return m, nil
}

// Moment gives "" for an event that Remit has no use for.
func (m Message) Moment() Moment { return moments[m.Name] }

// Project is the client's word for the folder in which the conversation began. Codex gives only
// the folder in which a call runs, so that is not sure.
func (m Message) Project(getenv func(string) string) (dir string, sure bool) {
	if dir = getenv(strings.ToUpper(m.Client) + "_PROJECT_DIR"); len(m.Roots) > 0 {
		dir = m.Roots[0]
	}
	return cmp.Or(dir, m.Cwd), dir != "" || m.Moment() == Prompt
}

var mcpName = regexp.MustCompile(`^mcp__(.+?)__|^MCP:`)

// Entry gives the name of the MCP server whose tool is called, which is "" if the client does not say.
func (m Message) Entry() (name string, isMCP bool) {
	if parts := mcpName.FindStringSubmatch(m.Tool); parts != nil {
		return parts[1], true
	}
	return m.MCP.Server, m.MCP.Server != "" || m.Name == "beforeMCPExecution"
}

// attached is where Gemini CLI begins the content of files that a prompt names.
const attached = "--- Content from referenced files ---"

// Event gives the message in Remit's words, or false if there is nothing in it for the gateway.
func (m Message) Event() (e Event, matters bool, err error) {
	e = Event{Moment: m.Moment(), Conversation: cmp.Or(m.Conversation, m.Session), Call: m.Call}
	switch e.Moment {
	case "":
		return e, false, nil
	case Prompt:
		e.Prompt, _, _ = strings.Cut(m.Prompt, attached)
		return e, m.Subagent == "", nil // a subagent's prompt is an agent's word
	case After:
		var texts []string
		for _, value := range []jsontext.Value{m.Response, m.Output, m.Error, m.Why} {
			texts = appendTexts(texts, value)
		}
		var told struct {
			Error jsontext.Value `json:"error"` // Gemini CLI's
			Code  int            `json:"code"`  // the HTTP status, from Claude Code's WebFetch
		}
		_ = json.Unmarshal(m.Response, &told, lenient) // the others' results have any form
		e.Output, e.Failed = strings.Join(texts, "\n"), strings.HasSuffix(m.Name, "Failure") || told.Error.Kind() == '{' ||
			m.Tool == "WebFetch" && told.Code >= 400
	case Before:
		// In its other modes nobody may be there, and Cursor obeys a question only about the shell.
		e.Window = m.Client == "claude" && slices.Contains([]string{"", "default", "acceptEdits", "plan"}, m.Mode) || m.Name == "beforeShellExecution"
	}
	name, args, err := m.translate()
	if name == "" || err != nil {
		return e, false, err
	}
	e.Action = action.Action{Server: action.Host, Name: name}
	e.Action.Arguments, err = json.Marshal(args, lenient)
	return e, true, err
}

// appendTexts adds every string in a result, whatever its form.
func appendTexts(texts []string, value jsontext.Value) []string {
	decoder := jsontext.NewDecoder(bytes.NewReader(value), lenient)
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return texts
		}
		if kind, n := decoder.StackIndex(decoder.StackDepth()); token.Kind() == '"' && (kind != '{' || n%2 == 0) {
			text := token.String()
			if inner := jsontext.Value(text); decoder.StackDepth() == 0 && inner.Kind() == '{' && inner.IsValid() { // as Cursor gives it
				return appendTexts(texts, inner)
			}
			texts = append(texts, text)
		}
	}
}
