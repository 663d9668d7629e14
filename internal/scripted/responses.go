package scripted

import (
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// responses is OpenAI's Responses API, with tools named as Codex names them.
type responses struct{}

type responsesTool struct {
	Name       string          `json:"name"`
	Parameters jsontext.Value  `json:"parameters"`
	Tools      []responsesTool `json:"tools"` // of a namespace
}

func (responses) read(body []byte) (tools []Tool, results []string, err error) {
	var request struct {
		Tools []responsesTool `json:"tools"`
		Input []struct {
			Type   string  `json:"type"`
			Output content `json:"output"`
		} `json:"input"`
	}
	err = json.Unmarshal(body, &request)
	for _, t := range request.Tools {
		if t.Parameters != nil {
			tools = append(tools, Tool{t.Name, t.Parameters})
		}
		for _, inner := range t.Tools {
			tools = append(tools, Tool{t.Name + "." + inner.Name, inner.Parameters})
		}
	}
	for _, item := range request.Input {
		if item.Type == "function_call_output" {
			results = append(results, string(item.Output))
		}
	}
	return tools, results, err
}

func (responses) name(c Call) string {
	if c.Server == "" {
		return c.Tool
	}
	plain := strings.NewReplacer("-", "_", ".", "_")
	return "mcp__" + plain.Replace(c.Server) + "." + plain.Replace(c.Tool)
}

func (r responses) call(w io.Writer, id string, c Call) {
	if namespace, name, ok := strings.Cut(r.name(c), "."); ok {
		r.item(w, `{"type":"function_call","call_id":%s,"namespace":%s,"name":%s,"arguments":%s}`, id, namespace, name, c.Arguments)
	} else {
		r.item(w, `{"type":"function_call","call_id":%s,"name":%s,"arguments":%s}`, id, c.Tool, c.Arguments)
	}
}

func (r responses) say(w io.Writer, text string) {
	r.item(w, `{"type":"message","role":"assistant","id":"m1","content":[{"type":"output_text","text":%s}]}`, text)
}

func (responses) item(w io.Writer, item string, texts ...string) {
	send(w, "response.created", `{"type":"response.created","response":{"id":"r1"}}`)
	send(w, "response.output_item.done", `{"type":"response.output_item.done","item":`+item+`}`, texts...)
	send(w, "response.completed", `{"type":"response.completed","response":{"id":"r1","usage":{"input_tokens":0,"output_tokens":0,"total_tokens":0}}}`)
}
