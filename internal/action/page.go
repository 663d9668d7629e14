package action

// A Page is where a browser's action happens, as Remit itself found it.
type Page struct {
	URL     string      `json:"url"`
	Title   string      `json:"title,omitempty"`
	Frame   string      `json:"frame,omitempty"`   // if the element is in a frame with another address
	Element string      `json:"element,omitempty"` // such as: button "Send"
	Action  string      `json:"action,omitempty"`  // the form's method and address
	Form    []FormValue `json:"form,omitempty"`
	// Screenshot says that the approval keeps one.
	Screenshot bool `json:"screenshot,omitzero"`
}

// A FormValue is one field of a form, as it would be sent.
type FormValue struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Hidden bool   `json:"hidden,omitzero"`
}
