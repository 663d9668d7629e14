package browser

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"remit/internal/action"
)

// A Move is what a call really does.
type Move uint8

// The moves, from the least.
const (
	Look   Move = iota // at the page as it is
	Browse             // scroll, open or follow
	Enter              // hand data to the site
	Send               // submit a form, or press what could do anything
	Other              // a tool that only its contract describes
)

// A Step is a call in the light of its page.
type Step struct {
	Move    Move
	Hazards []Hazard
	Page    action.Page
	Sites   []string // the addresses of the documents that it acts in
	Link    string   // the address that it follows
	Posts   string   // where its form goes
	Entered Entered
	// Same is equal for the steps that do the same thing, whatever the model calls them.
	Same []string
}

// ErrCrowded refuses a click that could land on any of several controls.
var ErrCrowded = errors.New("the target holds other controls, or is a frame; give the ref of the link, button or field itself")

// Judge works out what a call does on a page.
func Judge(r *Request, s Sight) (*Step, error) {
	step := &Step{Page: action.Page{URL: s.URL, Title: s.Title}, Entered: Entered{}}
	if r.Leaves() {
		if step.Page = (action.Page{}); r.Tool != "browser_close" && r.Action != "list" {
			step.Move = Browse
		}
		return step, nil
	}
	if want := len(r.targets()); len(s.Elements) < want {
		return nil, errors.New("the target is not on the page; take a new snapshot")
	}
	for _, e := range s.Elements {
		step.Sites = append(step.Sites, e.Frame)
	}
	var e Element
	if len(s.Elements) > 0 {
		e = s.Elements[0]
	}
	var err error
	switch r.Tool {
	case "browser_snapshot", "browser_take_screenshot", "browser_find", "browser_wait_for", "browser_resize", "browser_emulate_media",
		"browser_console_messages", "browser_network_requests", "browser_network_request":
	case "browser_hover":
		step.note(Browse, e)
	case "browser_click":
		if err = step.click(e); e.Kind == TextBox && r.Button == "middle" {
			step.paste()
		}
	case "browser_type":
		err = step.write(e, r)
	case "browser_select_option":
		err = step.enter(e, strings.Join(r.Values, ", "))
	case "browser_fill_form":
		for i, f := range r.Fields {
			if e := s.Elements[len(r.targets())-len(r.Fields)+i]; e.Kind == Tick && e.Crowded { // a box is ticked by a click
				return nil, ErrCrowded
			} else if err == nil {
				err = step.enter(e, f.Value)
			}
		}
	case "browser_press_key":
		if !oneKey.MatchString(r.Key) { // the first could move the focus, and the second press what Remit has not seen
			return nil, errors.New("press one key at a time, with any of Shift, Control, Alt and Meta")
		}
		step.key(e, r.Key)
	case "browser_handle_dialog":
		err = step.accept(s.Dialog, r.PromptText)
	case "browser_file_upload":
		if step.Move = Browse; len(r.Paths) > 0 { // with none, it closes the chooser
			step.note(Send, e)
			step.Same = append(step.Same, r.Paths...)
		}
	case "browser_drag", "browser_drop":
		for _, e := range s.Elements {
			if e.Crowded && r.Tool == "browser_drag" { // a drag that ends where it began is a click
				return nil, ErrCrowded
			}
			step.press(e)
		}
		step.Same = slices.Concat(step.Same, r.Paths, []string{string(r.Data)})
	default:
		step.Move = Other
	}
	if len(step.Sites) == 0 {
		step.Sites = []string{s.URL}
	}
	step.Same = append(step.Same, s.URL)
	return step, err
}

// note adds an element to what the step is known by.
func (s *Step) note(m Move, e Element) {
	s.Move, s.Page.Element = max(s.Move, m), strings.TrimPrefix(s.Page.Element+", "+e.String(), ", ")
	if s.Same = append(s.Same, e.Frame, e.String(), strconv.Itoa(e.Nth)); e.Frame != s.Page.URL {
		s.Page.Frame = e.Frame
	}
}

func (s *Step) click(e Element) error {
	switch {
	case e.Crowded:
		return ErrCrowded
	case e.SendsOnClick && e.Kind != Tick:
		s.press(e)
	case e.Kind == Link:
		s.note(Browse, e)
		s.Link, s.Hazards, s.Same = e.Href, ofLink(e), append(s.Same, e.Href)
	case e.Kind == Tick && e.isField():
		field := e.Form.Fields[e.Field]
		return s.enter(e, strconv.FormatBool(field.Type == "radio" || field.Value != "true"))
	case e.Kind == TextBox, e.Kind == Choice, e.Kind == FileBox, e.Kind == Disclosure:
		s.note(Browse, e)
	default:
		s.press(e)
	}
	return nil
}

// press is a send by a button, with all that its form then holds.
func (s *Step) press(e Element) {
	if e = e.after(s.Entered); e.Adds != nil {
		e.Form.Fields = append(e.Form.Fields, *e.Adds)
	}
	if e.SendsOnClick {
		e.Kind = Submit
	}
	s.note(Send, e)
	s.Page.Form, s.Hazards = e.Form.values(), append(s.Hazards, ofPress(e)...)
	if e.Kind == Submit && e.Form.Action != "" && !strings.HasPrefix(e.Form.Action, "javascript:") {
		s.Posts, s.Page.Action = e.Form.Action, strings.ToUpper(e.Form.Method)+" "+e.Form.Action
	}
	s.Same = append(s.Same, s.Page.Action)
	for _, f := range e.Form.Fields {
		if f.sent() {
			s.Same = append(append(s.Same, f.Name, f.Value), f.chosen()...)
		}
	}
}

// submit is Enter in a field, which is the same send as a click on the form's button.
func (s *Step) submit(field Element) {
	button := field
	if button.Kind = Submit; field.Submitter != nil {
		button = *field.Submitter
		button.Form.Fields = field.after(s.Entered).Form.Fields
	}
	s.Same = nil
	s.press(button)
}

func (s *Step) enter(e Element, value string) error {
	if !e.isField() {
		return fmt.Errorf("the target is a %.40s and not a field; use browser_click for it", cmp.Or(e.Role, "page"))
	} else if e.Kind == TextBox && e.Locked {
		return errLocked
	}
	s.Entered[e.fieldKey(e.Field)] = value
	s.Page.Form, s.Hazards = e.after(s.Entered).Form.values(), append(s.Hazards, ofEntry(e.Form.Fields[e.Field], value)...)
	if !e.SendsOnChange && (e.Kind != Tick || !e.SendsOnClick) {
		s.note(Enter, e)
		return nil
	}
	// The form goes as if by its button, but a later press of that button is another send.
	if e.Kind = Submit; e.Submitter != nil {
		s.Hazards = append(s.Hazards, ofPress(*e.Submitter)...)
	}
	s.press(e)
	return nil
}

// errLocked refuses keys that would go to whatever else has the focus.
var errLocked = errors.New("the target cannot take the keyboard; give the ref of a field that is enabled and in view")

func (s *Step) write(e Element, r *Request) error {
	text := r.Text
	if e.isField() && (e.Locked || r.Slowly && e.Indirect) {
		return errLocked
	}
	if r.Slowly && e.isField() { // each character is a key, and adds to what is there
		if strings.ContainsAny(text, "\r\n\t") {
			return errors.New("text that is typed slowly cannot hold line breaks or tabs; use submit, or browser_press_key")
		}
		text = e.Form.Fields[e.Field].Value + text
	}
	err := s.enter(e, text)
	if err == nil && r.Submit {
		s.submit(e)
	}
	return err
}

var (
	movingKeys  = []string{"Tab", "Escape", "PageUp", "PageDown", "Home", "End", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"}
	editingKeys = []string{"Backspace", "Delete", "Space", "Control+a", "Meta+a", "ControlOrMeta+a"}
	oneKey      = regexp.MustCompile(`^((Shift|Control|Alt|Meta|ControlOrMeta)(Left|Right)?\+)*(\+|[^+]+)$`)
	pastes      = regexp.MustCompile(`\+(v|V|KeyV|Insert|Numpad0)$`)
)

// key is a key that goes to the element with the focus. One that Remit does not know could be a site's shortcut.
func (s *Step) key(e Element, key string) {
	bare := strings.TrimPrefix(key, "Shift+")
	moves, space := slices.Contains(movingKeys, bare), bare == "Space" || bare == " "
	enters := slices.Contains([]string{"Enter", "NumpadEnter", "\n", "\r"}, bare)
	switch {
	case bare == "Tab" || bare == "Escape" || moves && (!e.isField() || e.Kind == TextBox) || space && (e.Role == "page" || e.Kind == Link):
		s.note(Browse, e)
	case enters && e.isField():
		s.submit(e)
	case enters && e.Kind == Link, (enters || space) && e.Kind == Disclosure:
		e.Crowded = false // a key goes to the element itself
		_ = s.click(e)
	case enters, space && !e.isField():
		s.press(e)
	case e.isField() && (moves || utf8.RuneCountInString(bare) == 1 || slices.Contains(editingKeys, bare)):
		value := e.Form.Fields[e.Field].Value
		if utf8.RuneCountInString(bare) == 1 {
			value += bare
		}
		_ = s.enter(e, value) // it is a field
	default:
		if e.isField() {
			s.submit(e)
		} else {
			s.press(e)
		}
		if s.Same = append(s.Same, key); pastes.MatchString(key) {
			s.paste()
		}
	}
}

// paste hands over the owner's clipboard, which no label describes.
func (s *Step) paste() {
	s.Move, s.Hazards = max(s.Move, Enter), append(s.Hazards, Hazard{Sensitive, "it pastes the clipboard"})
}

func (s *Step) accept(d *Dialog, text string) error {
	if d == nil {
		return errors.New("no dialog is open")
	}
	e := Element{Role: d.Type + " dialog", Names: []string{d.Message}, Frame: s.Page.URL}
	if d.Type == "prompt" {
		e.Form.Fields = []Field{{Type: "text", Label: d.Message, Value: text}}
	}
	if d.Type == "alert" || d.Type == "beforeunload" {
		s.note(Browse, e)
	} else {
		s.press(e)
	}
	return nil
}
