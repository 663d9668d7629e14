// Package draft guesses contracts from what a server says of its tools. A wrong guess should cost a
// question rather than a protection, so each errs on the strict side.
package draft

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"remit/internal/action"
	"remit/internal/config/edit"
	"remit/internal/policy"
	"remit/internal/policy/contract"
	"remit/internal/term"
	"remit/internal/upstream/pool"
)

// maxName is the length in bytes of the longest tool or argument name that is written to the config.
const maxName = 128

// A Draft proposes contracts for the tools of one server that have none.
type Draft struct {
	Server  string    `json:"server"`
	Guesses []Guess   `json:"guesses"`
	Skipped []Skipped `json:"skipped,omitempty"`
}

// A Guess is one tool's proposed contract.
type Guess struct {
	Tool    string                   `json:"tool"`
	Effect  action.Effect            `json:"effect"`
	Args    map[string]contract.Role `json:"args,omitempty"`
	Unclear []string                 `json:"unclear,omitempty"` // the arguments that got no role
	Why     string                   `json:"why"`               // of the effect
	Pin     string                   `json:"pin"`
}

// Skipped is a tool with no contract for which none is proposed.
type Skipped struct {
	Tool string `json:"tool"`
	Why  string `json:"why"`
}

// New drafts contracts for those of a server's tools that the policy does not declare.
func New(p *policy.Policy, server string, tools []*pool.Item) Draft {
	d := Draft{Server: server}
	for _, it := range tools {
		switch {
		case p.Contract(action.Action{Server: server, Name: it.Name}, it.Tool).Declared:
		case it.Tool.Held:
			d.Skipped = append(d.Skipped, Skipped{it.Name, `it is held; see "remit review"`})
		case slices.Contains(action.Kinds, action.Kind(it.Name)):
			d.Skipped = append(d.Skipped, Skipped{it.Name, "a contract of that name would govern another kind of request"})
		case !writable(it.Name):
			d.Skipped = append(d.Skipped, Skipped{it.Name, "its name is too long, or has hidden characters"})
		default:
			d.Guesses = append(d.Guesses, guess(it))
		}
	}
	slices.SortFunc(d.Guesses, func(a, b Guess) int { return strings.Compare(a.Tool, b.Tool) })
	return d
}

func writable(name string) bool { return name != "" && len(name) <= maxName && term.Line(name) == name }

// Change gives the draft as entries for the config.
func (d Draft) Change() edit.Change {
	c := edit.Change{Server: d.Server}
	for _, g := range d.Guesses {
		entry := edit.Contract{Tool: g.Tool, Spec: contract.Spec{Effect: g.Effect}, Notes: []string{"Guess: " + g.Why + "."}}
		if len(g.Args) > 0 {
			entry.Spec.Args = map[string][]contract.Role{}
			entry.Notes[0] += " Roles follow the arguments' names and types."
		}
		for name, role := range g.Args {
			entry.Spec.Args[name] = []contract.Role{role}
		}
		if len(g.Unclear) > 0 {
			names := strings.Trim(fmt.Sprintf("%.60q", g.Unclear), "[]")
			entry.Notes = append(entry.Notes, "No role, and so unseen by rules on paths, hosts and recipients: "+names)
		}
		c.Contracts = append(c.Contracts, entry)
	}
	return c
}

// Digest names what is proposed, and the pins that it was proposed for.
func (d Draft) Digest() string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q", d.Change().Lines())
	for _, g := range d.Guesses {
		fmt.Fprintf(sum, "%q", g.Pin)
	}
	return hex.EncodeToString(sum.Sum(nil))
}
