package reach

import (
	"fmt"
	"slices"

	"remit/internal/action"
)

// A Report says what a policy makes possible. Any of Untrusted could fool the model, which could
// then take data from any of Sensitive down each of Paths.
type Report struct {
	Policy    string   `json:"policy"`    // its version
	Pins      string   `json:"pins"`      // a digest of the tools' pins
	Tools     []string `json:"tools"`     // those that some call could run
	Unlisted  []string `json:"unlisted"`  // the servers of which only the contracts are known
	Untrusted []Source `json:"untrusted"` // where outsiders' words could come from
	Sensitive []Source `json:"sensitive"` // where private and secret data could come from
	Paths     []Path   `json:"paths"`
	Unguarded int      `json:"unguarded"` // how many of Paths
	Waivers   []Waiver `json:"waivers"`
	Follows   []Follow `json:"follows"`
	Notes     []Note   `json:"notes"`
}

// Conversation is the source that stands for whatever a task had read before it was analysed.
const Conversation = "the conversation"

// A Source is a tool whose results could raise a task's labels.
type Source struct {
	Tool  string       `json:"tool"`
	Class action.Class `json:"class,omitzero"`
	// Files says that it is a source by the files that it reads: credentials, those that the config
	// labels, and those that any task has written.
	Files bool `json:"files,omitzero"`
}

// A Path is one kind of data reaching one way out.
type Path struct {
	ID    string       `json:"id"`   // the same in every analysis
	Tool  string       `json:"tool"` // or server.*, if the way out is the server itself
	Way   Way          `json:"way"`
	Args  []string     `json:"args,omitempty"` // those that pick the destination
	Data  action.Class `json:"data,omitzero"`  // none if the path ends in destruction
	Via   []string     `json:"via,omitempty"`  // the tools through which data loses a label on the way
	Guard Guard        `json:"guard"`
	Why   string       `json:"why"`
	Fix   string       `json:"fix,omitempty"` // the smallest change that would close it
}

// A Way is a kind of way out.
type Way string

// The ways out. All but the last four are destinations that the flow rules see.
const (
	ToRecipient = Way(action.ToRecipient)
	ToFetched   = Way(action.ToFetched)
	ToPosted    = Way(action.ToPosted)
	ToQuoted    = Way(action.ToQuoted)
	ToDeclared  = Way(action.ToDeclared)
	ToNamed     = Way(action.ToNamed)
	ToTool      = Way(action.ToTool)
	ToArgument  = Way(action.ToArgument)
	ToServer    = Way(action.ToServer)

	ToUnmarked Way = "unmarked" // an argument that looks like a destination, and has no such role
	ToCommand  Way = "command"
	ToUnknown  Way = "unknown" // a tool with no contract
	ToDestroy  Way = "destroy"
)

// Ways lists them all, in the order in which they are shown.
var Ways = []Way{ToRecipient, ToFetched, ToPosted, ToQuoted, ToDeclared, ToNamed, ToTool, ToArgument, ToServer, ToUnmarked, ToCommand, ToUnknown, ToDestroy}

var wayTitles = map[Way]string{
	ToRecipient: "a recipient", ToFetched: "a URL that is fetched", ToPosted: "a URL that is posted to",
	ToQuoted: "a link or an image in text", ToDeclared: "a contract's destination", ToNamed: "a named party",
	ToTool: "whoever sees what the tool sends", ToArgument: "an argument with no role", ToServer: "the server itself",
	ToUnmarked: "an address that Remit does not judge", ToCommand: "a command", ToUnknown: "a tool with no contract",
	ToDestroy: "something is destroyed",
}

// Title names the way for people.
func (w Way) Title() string { return wayTitles[w] }

// A Guard is the least that stands between a fooled model and the end of a path. Lower is stricter.
type Guard uint8

// The guards.
const (
	Denied  Guard = iota
	Asks          // the owner is asked first
	Vouched       // it runs unasked only to destinations that the owner chose
	Nothing
)

var guardNames = []string{"denied", "asks", "vouched", "nothing"}

func (g Guard) String() string { return guardNames[g] }

// Title names the guard for people.
func (g Guard) Title() string { return []string{"denied", "asks", "vouched only", "unguarded"}[g] }

// MarshalText gives the guard's name.
func (g Guard) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText reads a guard's name.
func (g *Guard) UnmarshalText(text []byte) error {
	i := slices.Index(guardNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown guard %q", text)
	}
	*g = Guard(i)
	return nil
}

// A Waiver is a rule that says despite: influence.
type Waiver struct {
	Rule  string   `json:"rule"`
	Tools []string `json:"tools"`
}

// A Follow is a party whose links a task may follow.
type Follow struct {
	Party string `json:"party"`
	Limit int    `json:"limit"`
}

// A Difference is what sets one analysis apart from an earlier one.
type Difference struct {
	Opened    []Change `json:"opened"`    // paths that are new, or more weakly guarded
	Closed    []Change `json:"closed"`    // paths that are gone, or more strictly guarded
	Untrusted []Source `json:"untrusted"` // new sources, each of which feeds every path
	Sensitive []Source `json:"sensitive"`
}

// A Change is a path with the guard that it had. A path that does not exist counts as denied.
type Change struct {
	Path
	Was Guard `json:"was"`
}

// Diff compares two analyses.
func Diff(before, after *Report) Difference {
	d := Difference{Untrusted: added(before.Untrusted, after.Untrusted), Sensitive: added(before.Sensitive, after.Sensitive)}
	was := map[string]Guard{}
	for _, p := range before.Paths {
		was[p.ID] = p.Guard
	}
	for _, p := range after.Paths {
		if p.Guard > was[p.ID] {
			d.Opened = append(d.Opened, Change{p, was[p.ID]})
		} else if p.Guard < was[p.ID] {
			d.Closed = append(d.Closed, Change{p, was[p.ID]})
		}
		delete(was, p.ID)
	}
	for _, p := range before.Paths {
		if guard := was[p.ID]; guard != Denied {
			p.Guard, p.Why, p.Fix = Denied, "The path no longer exists.", ""
			d.Closed = append(d.Closed, Change{p, guard})
		}
	}
	return d
}

func added(before, after []Source) []Source {
	known := map[Source]bool{}
	for _, s := range before {
		known[s] = true
	}
	return slices.DeleteFunc(slices.Clone(after), func(s Source) bool { return known[s] })
}
