// Package browser works out what a call to Playwright's MCP server would really do, from what Remit
// saw of the page. Like the rest of policy, it is pure. It never reads the model's descriptions.
package browser

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"remit/internal/action"
)

// A Query says what Remit must look up for a call.
type Query struct {
	Targets []string `json:"targets,omitempty"`
	Focus   bool     `json:"focus,omitzero"` // the element that has the keyboard
	Links   bool     `json:"links,omitzero"`
}

// A Sight is the browser's current tab. The zero Sight is a browser that has none.
type Sight struct {
	URL      string    `json:"url"`
	Title    string    `json:"title"`
	Elements []Element `json:"elements"` // those of the query, or else the one that opened a file chooser
	Dialog   *Dialog   `json:"dialog"`
	Fields   []Field   `json:"fields"` // the visible ones of every frame, without values
	Links    []string  `json:"links"`
	// Exposed says that the page shows something that the owner typed.
	Exposed bool `json:"exposed"`
	// SignedIn says that the profile is not an empty one, or that the owner has taken over in it.
	SignedIn bool `json:"-"`
}

// A Dialog is an alert, confirm, prompt or beforeunload.
type Dialog struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

// A Kind says how an element answers a click.
type Kind string

// The kinds of element. Any other is a button of unknown effect.
const (
	Link       Kind = "link"
	Submit     Kind = "submit"
	TextBox    Kind = "textbox"
	Choice     Kind = "choice" // a list or a slider
	Tick       Kind = "tick"   // a checkbox or a radio button
	FileBox    Kind = "file"
	Disclosure Kind = "disclosure"
)

// An Element is the control that a target is, or lies in.
type Element struct {
	Kind  Kind     `json:"kind"`
	Role  string   `json:"role"`
	Names []string `json:"names"` // all that it is called: its text first, then labels for machines
	Nth   int      `json:"nth"`   // among those like it
	Frame string   `json:"frame"` // the address of its document
	Href  string   `json:"href"`
	// Crowded says that it holds other controls, any of which a click could land on.
	Crowded bool `json:"crowded"`
	Field   int  `json:"field"` // its place in the form, or -1
	Form    Form `json:"form"`
	// Locked says that it cannot take the focus, and Indirect that the target is only a part or a label of it.
	Locked   bool `json:"locked"`
	Indirect bool `json:"indirect"`
	// These say that a handler in the markup submits a form.
	SendsOnClick  bool `json:"sendsOnClick"`
	SendsOnChange bool `json:"sendsOnChange"`
	// Adds is what pressing it sends beside the form's fields.
	Adds *Field `json:"adds"`
	// Submitter is the button that Enter presses.
	Submitter *Element `json:"submitter"`
}

// A Form is an element's form or, where it has none, the fields around it.
type Form struct {
	Action string  `json:"action"` // empty unless it is a real form
	Method string  `json:"method"`
	Text   string  `json:"text"`
	Fields []Field `json:"fields"`
}

// A Field is one input, or an embedded frame.
type Field struct {
	Type         string `json:"type"`
	Name         string `json:"name"`
	Label        string `json:"label"`
	Autocomplete string `json:"autocomplete"`
	Value        string `json:"value"`
	// Options gives what a list or a box sends, by the value that it shows.
	Options map[string]string `json:"options"`
}

// chosen gives what the options that the field shows would send.
func (f Field) chosen() (values []string) {
	for _, shown := range slices.Sorted(maps.Keys(f.Options)) {
		if strings.Contains(", "+f.Value+", ", ", "+shown+", ") {
			values = append(values, f.Options[shown])
		}
	}
	return values
}

func (e Element) String() string {
	if len(e.Names) == 0 {
		return e.Role
	}
	return fmt.Sprintf(`%s "%s"`, e.Role, e.Names[0])
}

func (e Element) isField() bool {
	return e.Field >= 0 && e.Field < len(e.Form.Fields) && (e.Kind == TextBox || e.Kind == Choice || e.Kind == Tick)
}

// Entered holds what the earlier rows of a plan will have put in fields.
type Entered map[string]string

func (e Element) fieldKey(i int) string {
	return fmt.Sprintf("%q %q %d %q", e.Frame, e.Form.Action, i, e.Form.Fields[i].Name)
}

// after gives the element as it will be once the values are entered.
func (e Element) after(entered Entered) Element {
	e.Form.Fields = slices.Clone(e.Form.Fields)
	for i := range e.Form.Fields {
		if value, ok := entered[e.fieldKey(i)]; ok {
			e.Form.Fields[i].Value = value
		}
	}
	return e
}

// After gives the sight as it will be once the values are entered.
func (s Sight) After(entered Entered) Sight {
	s.Elements = slices.Clone(s.Elements)
	for i, e := range s.Elements {
		s.Elements[i] = e.after(entered)
	}
	return s
}

// A site makes these anew for each page, so they must not make the same form another one.
var perPage = regexp.MustCompile(`(?i)csrf|xsrf|nonce|authenticity|verificationtoken|^_?token$|^__(viewstate|eventvalidation)`)

func (f Field) sent() bool {
	return f.Type != "frame" && (f.Type != "hidden" || !perPage.MatchString(f.Name))
}

// values gives the form as the owner is shown it.
func (f Form) values() (all []action.FormValue) {
	for _, field := range f.Fields {
		name, value := cmp.Or(field.Label, field.Name, field.Type), field.Value
		switch {
		case !field.sent() || field.Type == "radio" && value == "false":
			continue
		case field.Type == "password" && value != "":
			value = strings.Repeat("•", 8)
		}
		all = append(all, action.FormValue{Name: name, Value: value, Hidden: field.Type == "hidden"})
	}
	return all
}

// Masked gives the sight with all its text passed through mask. A host stays, since it is judged.
func (s Sight) Masked(mask func(string) string) Sight {
	address := func(url string) string {
		scheme, rest, _ := strings.Cut(url, "://")
		if host, path, ok := strings.Cut(rest, "/"); ok {
			return scheme + "://" + host + "/" + mask(path)
		}
		return url
	}
	var element func(*Element)
	element = func(e *Element) {
		e.Frame, e.Href, e.Form.Action, e.Form.Text = address(e.Frame), address(e.Href), address(e.Form.Action), mask(e.Form.Text)
		for i, name := range e.Names {
			e.Names[i] = mask(name)
		}
		for i, f := range e.Form.Fields {
			e.Form.Fields[i].Label, e.Form.Fields[i].Value = mask(f.Label), mask(f.Value)
		}
		if e.Adds != nil {
			e.Adds.Value = mask(e.Adds.Value)
		}
		if e.Submitter != nil {
			element(e.Submitter)
		}
	}
	for i := range s.Elements {
		element(&s.Elements[i])
	}
	for i, link := range s.Links {
		s.Links[i] = address(link)
	}
	if s.URL, s.Title = address(s.URL), mask(s.Title); s.Dialog != nil {
		s.Dialog.Message = mask(s.Dialog.Message)
	}
	return s
}
