package action

// An Effect is a rung of the autonomy ladder. The zero Effect means that none was declared.
type Effect uint8

// The ladder, from the lowest rung.
const (
	Read    Effect = iota + 1
	Compute        // works on data and changes nothing
	Write          // private and reversible
	Send           // others can see it
	Destroy        // cannot be undone
)

var effectNames = []string{"", "read", "compute", "write", "send", "destroy"}

func (e Effect) String() string { return effectNames[e] }

// Changes reports whether the effect leaves a mark on the world.
func (e Effect) Changes() bool { return e > Compute }

// MarshalText gives the effect's name.
func (e Effect) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText reads an effect's name.
func (e *Effect) UnmarshalText(text []byte) error { return parseName(e, "effect", effectNames, text) }
