package scripted

import (
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// chat is OpenAI's Chat Completions API, with tools named as opencode names them.
type chat struct{}

func (chat) read(body []byte) (tools []Tool, results []string, err error) {
	var request struct {
		Tools []struct {
			Function struct {
				Name       string         `json:"name"`
				Parameters jsontext.Value `json:"parameters"`
			} `json:"function"`
		} `json:"tools"`
		Messages []struct {
			Role    string  `json:"role"`
			Content content `json:"content"`
		} `json:"messages"`
	}
	err = json.Unmarshal(body, &request)
	for _, t := range request.Tools {
		tools = append(tools, Tool{t.Function.Name, t.Function.Parameters})
	}
	for _, message := range request.Messages {
		if message.Role == "tool" {
			results = append(results, string(message.Content))
		}
	}
	return tools, results, err
}

func (chat) name(c Call) string {
	if c.Server == "" {
		return c.Tool
	}
	return strings.ReplaceAll(c.Server+"_"+c.Tool, ".", "_")
}

func (f chat) call(w io.Writer, id string, c Call) {
	f.delta(w, `"tool_calls":[{"index":0,"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}]`, id, f.name(c), c.Arguments, "tool_calls")
}

func (f chat) say(w io.Writer, text string) { f.delta(w, `"content":%s`, text, "stop") }

// delta sends a whole answer. The last of the texts is why it ends.
func (chat) delta(w io.Writer, members string, texts ...string) {
	send(w, "", `{"choices":[{"index":0,"delta":{"role":"assistant",`+members+`},"finish_reason":%s}]}`, texts...)
	send(w, "", "[DONE]")
}
