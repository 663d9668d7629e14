// Package scripted stands in for a language model. It makes the tool calls of a script, in the
// wire formats of real clients, so that a test or an example can drive them without a network.
package scripted

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxRequest is far above a client's prompt, tools and results together.
const maxRequest = 32 << 20

// Closing is what the model says when it has no call to make.
const Closing = "The script has ended."

// A Call is one use of a tool.
type Call struct {
	Server    string // the name of the client's MCP entry, or "" for one of the client's own tools
	Tool      string
	Arguments string // a JSON object
}

// A Step chooses a call, given the result of each step before it as the client worded it.
type Step func(results []string) Call

// Do is a step that looks at nothing.
func Do(server, tool, arguments string) Step {
	return func([]string) Call { return Call{server, tool, arguments} }
}

// A Model serves one conversation over HTTP. Its place in the script is the number of results
// that a request holds, so a client may repeat a request; the step is then asked again.
type Model struct {
	steps []Step

	mu      sync.Mutex
	results []string
	tools   []Tool
	ended   bool
	fault   error
}

// A Tool is one that the client offered to the model.
type Tool struct {
	Name   string         // as the model must give it, after its namespace and a dot if it has one
	Schema jsontext.Value // of its arguments, as the client rewrote it
}

// New makes a model that takes these steps in order.
func New(steps ...Step) *Model { return &Model{steps: steps} }

// Results gives what each step brought. It is an error if the client did not follow the script to its end.
func (m *Model) Results() ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.fault == nil && !m.ended {
		return m.results, fmt.Errorf("the client stopped after %d of %d steps", len(m.results), len(m.steps))
	}
	return m.results, m.fault
}

// Tools gives what the client offered last.
func (m *Model) Tools() []Tool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.tools
}

// A format is one vendor's API.
type format interface {
	read(body []byte) (tools []Tool, results []string, err error)
	// name gives the name under which the format's client offers a call's tool.
	name(Call) string
	call(w io.Writer, id string, c Call)
	say(w io.Writer, text string)
}

func formatAt(path string) format {
	switch {
	case strings.HasSuffix(path, "/responses"):
		return responses{}
	case strings.HasSuffix(path, "/chat/completions"):
		return chat{}
	case strings.HasSuffix(path, ":streamGenerateContent"):
		return gemini{}
	}
	return nil
}

// ServeHTTP answers the streaming forms of OpenAI's Responses and Chat Completions APIs and of the Gemini API.
func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f := formatAt(r.URL.Path)
	if f == nil || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	body, readErr := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	tools, results, err := f.read(body)
	var next *Call
	// A request without tools is the client's own business, such as a title for the conversation.
	if err = errors.Join(readErr, err); err == nil && len(tools) > 0 {
		next, err = m.next(f, tools, results)
	}
	if err != nil {
		m.mu.Lock()
		m.fault = errors.Join(m.fault, err)
		m.mu.Unlock()
		http.Error(w, err.Error(), http.StatusBadRequest) // which no client retries
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if next == nil {
		f.say(w, Closing)
	} else {
		f.call(w, fmt.Sprint("call_", len(results)+1), *next)
	}
}

// next gives the call that follows these results, or nil at the script's end.
func (m *Model) next(f format, tools []Tool, results []string) (*Call, error) {
	at := len(results)
	m.mu.Lock()
	m.tools, m.results, m.ended = tools, results, at >= len(m.steps)
	m.mu.Unlock()
	if at >= len(m.steps) {
		return nil, nil
	}
	c := m.steps[at](results)
	if arguments := jsontext.Value(c.Arguments); !arguments.IsValid() || arguments.Kind() != '{' {
		return nil, fmt.Errorf("step %d: the arguments are not a JSON object: %s", at+1, c.Arguments)
	}
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.Name
	}
	if !slices.Contains(names, f.name(c)) {
		return nil, fmt.Errorf("step %d: the client does not offer %s, only %s", at+1, f.name(c), strings.Join(names, ", "))
	}
	return &c, nil
}

// send writes one server-sent event. Each %s in data stands for a text as a JSON string.
func send(w io.Writer, event, data string, texts ...string) {
	if event != "" {
		fmt.Fprintf(w, "event: %s\n", event)
	}
	parts := strings.Split(data, "%s")
	line := []byte("data: " + parts[0])
	for i, text := range texts {
		line, _ = jsontext.AppendQuote(line, text) // bad UTF-8 is replaced
		line = append(line, parts[i+1]...)
	}
	fmt.Fprintf(w, "%s\n\n", line)
}

// A content is a result's text, which the OpenAI formats give as a string or as a list of parts.
type content string

func (c *content) UnmarshalJSON(raw []byte) error {
	if jsontext.Value(raw).Kind() != '[' {
		return json.Unmarshal(raw, (*string)(c))
	}
	var parts []struct {
		Text string `json:"text"`
	}
	err := json.Unmarshal(raw, &parts)
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.Text
	}
	*c = content(strings.Join(texts, "\n"))
	return err
}
