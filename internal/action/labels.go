package action

// A Class says how far data may travel. The zero Class means that none was declared.
type Class uint8

// The classes, from the most open.
const (
	Public Class = iota + 1
	Private
	Secret
)

var classNames = []string{"", "public", "private", "secret"}

func (c Class) String() string { return classNames[c] }

// MarshalText gives the class's name.
func (c Class) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads a class's name.
func (c *Class) UnmarshalText(text []byte) error { return parseName(c, "class", classNames, text) }

// Labels say what a task has read, or what a file holds.
type Labels struct {
	Influenced bool  `json:"influenced"`
	Class      Class `json:"class,omitzero"`
}

// Join gives the lowest labels that are at least both l and other.
func (l Labels) Join(other Labels) Labels {
	return Labels{Influenced: l.Influenced || other.Influenced, Class: max(l.Class, other.Class)}
}

func (l Labels) String() string {
	if l.Influenced {
		return l.Class.String() + ", influenced"
	}
	return l.Class.String()
}
