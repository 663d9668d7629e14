package scripted

import (
	"cmp"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// gemini is the Gemini API, with tools named as Gemini CLI names them.
type gemini struct{}

func (gemini) read(body []byte) (tools []Tool, results []string, err error) {
	var request struct {
		Tools []struct {
			Declarations []struct {
				Name   string         `json:"name"`
				Schema jsontext.Value `json:"parametersJsonSchema"`
			} `json:"functionDeclarations"`
		} `json:"tools"`
		Contents []struct {
			Parts []struct {
				Result *struct {
					Response struct {
						Output string `json:"output"`
						Error  string `json:"error"`
					} `json:"response"`
				} `json:"functionResponse"`
			} `json:"parts"`
		} `json:"contents"`
	}
	err = json.Unmarshal(body, &request)
	for _, group := range request.Tools {
		for _, t := range group.Declarations {
			tools = append(tools, Tool{t.Name, t.Schema})
		}
	}
	for _, turn := range request.Contents {
		for _, part := range turn.Parts {
			if r := part.Result; r != nil {
				results = append(results, cmp.Or(r.Response.Error, r.Response.Output))
			}
		}
	}
	return tools, results, err
}

func (gemini) name(c Call) string {
	if c.Server == "" {
		return c.Tool
	}
	return "mcp_" + c.Server + "_" + c.Tool
}

func (f gemini) call(w io.Writer, id string, c Call) {
	// The arguments go in as JSON, on one line and with no % that send could take for its own.
	arguments := jsontext.Value(c.Arguments)
	_ = arguments.Compact() // they have been checked
	f.part(w, `{"functionCall":{"id":%s,"name":%s,"args":`+strings.ReplaceAll(string(arguments), "%", `\u0025`)+`}}`, id, f.name(c))
}

func (f gemini) say(w io.Writer, text string) { f.part(w, `{"text":%s}`, text) }

func (gemini) part(w io.Writer, part string, texts ...string) {
	send(w, "", `{"candidates":[{"content":{"role":"model","parts":[`+part+`]},"finishReason":"STOP"}]}`, texts...)
}
