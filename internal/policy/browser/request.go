package browser

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Power is something that is off unless the owner turns it on.
type Power string

// The powers.
const (
	Code      Power = "code"
	Selectors Power = "selectors"
	Files     Power = "files"
)

// Choices lists the values that a file may give.
func (Power) Choices() []string { return []string{string(Code), string(Selectors), string(Files)} }

// A Request is a call's tool, and those of its arguments that decide what it does.
type Request struct {
	Tool string `json:"-"`

	Target      string `json:"target"`
	StartTarget string `json:"startTarget"`
	EndTarget   string `json:"endTarget"`
	Fields      []struct {
		Target string `json:"target"`
		Value  string `json:"value"`
	} `json:"fields"`

	URL        string         `json:"url"`
	Action     string         `json:"action"`
	Text       string         `json:"text"`
	TextGone   string         `json:"textGone"`
	PromptText string         `json:"promptText"`
	Key        string         `json:"key"`
	Button     string         `json:"button"`
	Values     []string       `json:"values"`
	Paths      []string       `json:"paths"`
	Data       jsontext.Value `json:"data"`
	Submit     bool           `json:"submit"`
	Slowly     bool           `json:"slowly"`
	Accept     bool           `json:"accept"`
	Filename   string         `json:"filename"`
	Meta       jsontext.Value `json:"_meta"`
}

// maxFields is how many fields one call may fill.
const maxFields = 200

// Read reads a call's arguments.
func Read(tool string, arguments jsontext.Value) (*Request, error) {
	r := &Request{Tool: tool}
	if err := json.Unmarshal(arguments, r); err != nil {
		if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
			err = fmt.Errorf("%.80s has the wrong type", wrong.JSONPointer.LastToken())
		}
		return nil, err
	} else if r.Meta != nil { // the server would take another folder or result format from it
		return nil, errors.New(`"_meta" is not an argument of this tool`)
	} else if len(r.Fields) > maxFields {
		return nil, fmt.Errorf("one call may fill %d fields, which is Remit's limit", maxFields)
	}
	return r, nil
}

// RunsCode reports whether a tool takes a program.
func RunsCode(tool string) bool {
	return slices.Contains([]string{"browser_evaluate", "browser_run_code_unsafe", "browser_run_code"}, tool)
}

var ref = regexp.MustCompile(`^(f\d+)?e\d+$`)

// Needs gives the powers that the call uses.
func (r *Request) Needs() (powers []Power) {
	if RunsCode(r.Tool) {
		powers = append(powers, Code)
	}
	if slices.ContainsFunc(r.targets(), func(target string) bool { return !ref.MatchString(target) }) {
		powers = append(powers, Selectors)
	}
	if r.Filename != "" {
		powers = append(powers, Files)
	}
	return powers
}

func (r *Request) targets() []string {
	targets := slices.DeleteFunc([]string{r.Target, r.StartTarget, r.EndTarget}, func(target string) bool { return target == "" })
	for _, f := range r.Fields {
		targets = append(targets, f.Target)
	}
	return targets
}

// Query says what must be looked up before the call can be judged.
func (r *Request) Query() Query {
	return Query{Targets: r.targets(), Focus: r.Tool == "browser_press_key"}
}

// Leaves reports whether the call turns away from the current page, whatever that is.
func (r *Request) Leaves() bool {
	return slices.Contains([]string{"browser_navigate", "browser_navigate_back", "browser_tabs", "browser_close"}, r.Tool) ||
		r.Tool == "browser_handle_dialog" && !r.Accept
}

// ShowsLinks reports whether the result lists links as the page wrote them, which may be relative.
func (r *Request) ShowsLinks() bool { return r.Tool == "browser_snapshot" || r.Tool == "browser_find" }

// ShowsTraffic reports whether the result could hold cookies, or what was sent in a form.
func (r *Request) ShowsTraffic() bool {
	return slices.Contains([]string{"browser_network_request", "browser_network_requests", "browser_console_messages"}, r.Tool)
}

// Unmaskable reports whether the call would tell what the page shows in a way that masking its
// text cannot prevent: as a picture, in a file, or by answering guesses.
func (r *Request) Unmaskable() bool {
	return r.Tool == "browser_take_screenshot" || r.Tool == "browser_find" || r.Filename != "" || RunsCode(r.Tool) ||
		r.Tool == "browser_wait_for" && r.Text+r.TextGone != "" || slices.Contains(r.Needs(), Selectors)
}
