package contract

// A CallSpec names the tool of the same server that a narrow tool stands on, and builds its arguments.
type CallSpec struct {
	Tool string               `yaml:"tool"`
	Args map[string]ValueSpec `yaml:"args"`
}

// A ValueSpec builds one argument, in one of these ways. A template has CEL between {{ and }}.
type ValueSpec struct {
	CEL  string  `yaml:"-"`
	Text *string `yaml:"text"` // fixed
	JSON string  `yaml:"json"` // CEL, whose value is sent as JSON text
	SQL  string  `yaml:"sql"`  // a template, as are the next two
	URL  string  `yaml:"url"`
	Path string  `yaml:"path"`
}

// UnmarshalText reads the short form, which is CEL.
func (v *ValueSpec) UnmarshalText(text []byte) error {
	v.CEL = string(text)
	return nil
}

// A ParamSpec describes one argument of a narrow tool.
type ParamSpec struct {
	Type        string     `yaml:"type"` // string if left out
	Description string     `yaml:"description"`
	Optional    bool       `yaml:"optional"`
	Enum        []string   `yaml:"enum"`
	Pattern     string     `yaml:"pattern"` // for the whole string
	Min         string     `yaml:"min"`     // of a number, or of the length of a string or a list
	Max         string     `yaml:"max"`
	Items       *ParamSpec `yaml:"items"`
}

// UnmarshalText reads the short form, which is the type alone.
func (p *ParamSpec) UnmarshalText(text []byte) error {
	p.Type = string(text)
	return nil
}
