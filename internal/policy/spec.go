package policy

import (
	"remit/internal/action"
	"remit/internal/policy/contract"
)

// A Spec is a policy as the owner writes it, and the places that it is relative to.
type Spec struct {
	Version  string // names this policy in the audit log
	User     User
	Mode     Mode
	Autonomy action.Effect // Write if left out
	Servers  map[string]ServerSpec
	Parties  []PartySpec
	Rules    []RuleSpec
	Places   Places
}

// Places are the absolute paths that a policy needs to know.
type Places struct {
	UserHome string // what ~ stands for
	Home     string // Remit's own home
	Binary   string // Remit's executable
}

// A User is the owner.
type User struct {
	ID    string `yaml:"id"`
	Email string `yaml:"email"`
}

// A ServerSpec is the part of a server's entry that policy needs.
type ServerSpec struct {
	Profile          map[string]contract.Spec // built-in contracts, by tool
	Tools            map[string]contract.Spec // the owner's, which replace the profile's tool by tool
	Remote           bool                     // reached by URL
	AdHoc            bool                     // it came from a command line, so rules were not written against it
	TrustAnnotations bool
	Sampling         bool
	Elicitation      bool
}

// A RuleSpec is a rule as the owner writes it. Exactly one of Deny, Ask and Allow names tools.
type RuleSpec struct {
	Deny       []string `yaml:"deny"`
	Ask        []string `yaml:"ask"`
	Allow      []string `yaml:"allow"`
	Paths      []string `yaml:"paths"`
	Hosts      []string `yaml:"hosts"`
	Recipients []string `yaml:"recipients"`
	When       string   `yaml:"when"`
	Reason     string   `yaml:"reason"`

	Origin string `yaml:"-"` // where it stands, such as "remit.yaml:31"
}

// A PartySpec names destinations that the owner vouches for.
type PartySpec struct {
	Match    []string     `yaml:"match"`
	Receives action.Class `yaml:"receives"`
	Follow   int          `yaml:"follow"`
}

// A Mode says whether decisions are enforced.
type Mode string

// The modes. The empty Mode enforces.
const (
	Enforce Mode = "enforce"
	Observe Mode = "observe"
)

// Choices lists the values that a file may give.
func (Mode) Choices() []string { return []string{"enforce", "observe"} }

// A Brief is the request that starts a task.
type Brief struct {
	Goal string `yaml:"goal" json:"goal"`
}

// A Problem is a fault in a Spec or a Brief.
type Problem struct {
	At      []string // the keys and list positions that lead to it in the file, such as rules, 2, when
	Message string
	Warning bool // the policy works all the same
}
