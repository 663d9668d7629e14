package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/action"
	"remit/internal/gate/audit"
	"remit/internal/gate/task"
	"remit/internal/policy"
	"remit/internal/policy/contract"
	"remit/internal/policy/flow"
	"remit/internal/policy/scope"
)

// The statuses of a claim.
const (
	Backed     = "backed"
	Unverified = "unverified"
)

// A Claim is one of the agent's, with what the records make of it.
type Claim struct {
	task.Claim
	Status  string       `json:"status"`
	Why     string       `json:"why"`
	Calls   map[Fate]int `json:"calls"`   // that match it
	Records []int64      `json:"records"` // the first few that succeeded

	readings []string // of its target
	near     bool     // its tool was called, on other targets
}

func (b *builder) readClaims(filed []task.Claim) {
	b.claims = make([]Claim, len(filed))
	for i, c := range filed {
		b.claims[i] = Claim{Claim: c, Calls: map[Fate]int{}, readings: b.readings(c.Target)}
		tool := c.Tool
		if !strings.Contains(tool, ".") {
			tool = strings.Replace(tool, "__", ".", 1) // as a client shows it
		}
		b.byTool[tool] = append(b.byTool[tool], &b.claims[i])
	}
	delete(b.byTool, "")
}

func pathKey(path string) string { return "path:" + path }

// urlKey leaves out the anchor, which no server sees.
func urlKey(u scope.URL) string {
	u.Anchor = ""
	return flow.URLValue(u).Key
}

// readings gives a key for each thing that text could name: a path, a URL, an address or a name.
func (b *builder) readings(text string) (keys []string) {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	name := text
	if path, isFile, err := scope.FilePath(text); isFile && err == nil {
		name = path
	}
	if path, err := scope.Absolute(name, b.Task.Project, b.Policy.Spec.Places.UserHome); err == nil {
		keys = append(keys, pathKey(path))
	}
	if u, err := scope.ParseURL(text); err == nil {
		keys = append(keys, urlKey(u))
	}
	return append(keys, flow.ParseValue(text).Key)
}

// keys gives the keys of a call's paths, URLs and recipients, and of its other destinations.
func keys(e audit.Entry) (targets, others []string) {
	for _, path := range e.Paths {
		targets = append(targets, pathKey(path))
	}
	for _, d := range e.Destinations {
		switch {
		case d.Kind == action.ToFetched || d.Kind == action.ToPosted:
			if u, err := scope.ParseURL(d.Value); err == nil {
				targets = append(targets, urlKey(u))
			}
		case d.Kind == action.ToRecipient:
			targets = append(targets, flow.ParseValue(d.Value).Key)
		case addressed(d):
			others = append(others, flow.ParseValue(d.Value).Key)
		}
	}
	return targets, others
}

// neededArguments gives a call's arguments if match could need them, so that others are not kept.
func (b *builder) neededArguments(e audit.Entry) jsontext.Value {
	if b.byTool[e.Tool] == nil && e.Tool != hostShell {
		return nil
	}
	return e.Arguments
}

// argumentKeys reads the whole values in a call's arguments, such as an order's number. What a call
// merely says in its text is never its target.
func (b *builder) argumentKeys(e audit.Entry) (keys []string) {
	arguments, _ := b.Policy.Contract(e.Action(), policy.Tool{}).ReadArguments(e.Arguments) // unreadable ones name nothing
	for _, leaf := range arguments.Leaves {
		if !leaf.Roles.Has(contract.Text) && len(leaf.Text) <= scope.MaxPath {
			keys = append(keys, b.readings(leaf.Text)...)
		}
	}
	return keys
}

// match counts a call for each claim that names its tool and target, and reports whether any does.
func (b *builder) match(e audit.Entry, fate Fate) (claimed bool) {
	claims := b.byTool[e.Tool]
	if claims == nil {
		return false
	}
	targets, others := keys(e)
	if targets == nil {
		others = append(others, b.argumentKeys(e)...)
	}
	all := slices.Concat(targets, others)
	for _, c := range claims {
		// A claim can do without a target only where the call has none to name.
		if c.readings == nil && targets == nil || slices.ContainsFunc(c.readings, func(key string) bool { return slices.Contains(all, key) }) {
			if c.Calls[fate]++; fate == Done {
				c.Records = cite(c.Records, e)
			}
			claimed = true
		} else {
			c.near = true
		}
	}
	return claimed
}

func (c *Claim) conclude(logIntact bool) {
	var counts []string
	for _, f := range []struct {
		fate Fate
		word string
	}{{Done, "succeeded"}, {Unconfirmed, "unconfirmed"}, {NotDone, "failed or never ran"}, {Blocked, "refused"}, {Waiting, "still waiting"}} {
		if n := c.Calls[f.fate]; n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", f.word))
		}
	}
	c.Status, c.Why = Unverified, "Matching calls: "+strings.Join(counts, ", ")+"."
	switch {
	case c.Tool == "" && c.readings == nil:
		c.Why = "It names no tool or target, so no record can back it."
	case c.Tool == "":
		c.Why = "It names no tool, so no record can back it."
	case !logIntact:
		c.Why = "The audit log is damaged, so no record can back it."
	case c.Calls[Done] > 0:
		c.Status = Backed
	case counts != nil:
	case c.near && c.readings == nil:
		c.Why = "It names no target, and every call of that tool had one."
	case c.near:
		c.Why = "That tool was called, but not on that target."
	default:
		c.Why = "There is no record of a call to that tool."
	}
}
