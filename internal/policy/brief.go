package policy

import (
	"errors"
	"fmt"
	"strings"

	"remit/internal/action"
	"remit/internal/policy/grant"
	"remit/internal/policy/scope"
)

// A Brief is the request that starts a task, or that narrows or extends one. A nil list is left
// out, and an empty one allows nothing.
type Brief struct {
	Goal       string        `yaml:"goal" json:"goal,omitzero"`
	Done       []string      `yaml:"done" json:"done,omitzero"`     // the completion criteria
	Output     string        `yaml:"output" json:"output,omitzero"` // the deliverable
	Tools      []string      `yaml:"tools" json:"tools,omitzero"`
	Paths      []string      `yaml:"paths" json:"paths,omitzero"`
	Hosts      []string      `yaml:"hosts" json:"hosts,omitzero"`
	Recipients []string      `yaml:"recipients" json:"recipients,omitzero"`
	Sources    []string      `yaml:"sources" json:"sources,omitzero"` // URLs that the task may always read
	Forbid     []string      `yaml:"forbid" json:"forbid,omitzero"`
	Autonomy   action.Effect `yaml:"autonomy" json:"autonomy,omitzero"`
	Stop       Stop          `yaml:"stop" json:"stop,omitzero"`
}

// Limits of a brief, far above what people write. Every call of a task is put to each entry.
const (
	MaxBriefEntries = 1000
	MaxBriefText    = 256 << 10
)

// Compile checks a brief, and gives its scope.
func (b Brief) Compile() (grant.Scope, []Problem) {
	var found problems
	if len(b.Tools)+len(b.Paths)+len(b.Hosts)+len(b.Recipients)+len(b.Sources)+len(b.Forbid)+len(b.Done) > MaxBriefEntries {
		found.fail(fmt.Errorf("a brief's lists may have %d entries in all", MaxBriefEntries))
		return grant.Scope{}, found
	} else if len(b.Goal)+len(b.Output)+len(strings.Join(b.Done, "")) > MaxBriefText {
		found.fail(fmt.Errorf("a brief's goal, done and output may be %d KiB in all", MaxBriefText>>10), "goal")
	}
	l := compileLimits(b.Paths, b.Hosts, b.Recipients, &found)
	parseAll(b.Sources, scope.ParseURL, &found, "sources")
	if b.Autonomy == action.Destroy {
		found.fail(errors.New("autonomy stops at send"), "autonomy")
	}
	b.Stop.check(&found)
	return grant.Scope{
		Tools: parseAll(b.Tools, parseToolPattern, &found, "tools"), Forbid: parseAll(b.Forbid, parseToolPattern, &found, "forbid"),
		Paths: l.paths, Hosts: l.hosts, Recipients: l.recipients, Autonomy: b.Autonomy,
	}, found
}

// Empty reports whether the brief says nothing of what a task may do.
func (b Brief) Empty() bool {
	return b.Tools == nil && b.Paths == nil && b.Hosts == nil && b.Recipients == nil && b.Sources == nil && b.Forbid == nil &&
		b.Autonomy == 0 && b.Stop.IsZero()
}

// Scope is Compile for a brief that has been checked before.
func (b Brief) Scope() (grant.Scope, error) {
	s, found := b.Compile()
	return s, problems(found).first()
}

// parseToolPattern also takes a name as clients show it, which is the only one that a model knows.
func parseToolPattern(text string) (string, error) {
	server, tool, dotted := strings.Cut(text, ".")
	if !dotted {
		server, tool, dotted = strings.Cut(text, "__")
	}
	switch {
	case dotted && server != "" && tool != "":
		return server + "." + tool, nil
	case !dotted && (strings.Contains(text, "*") || strings.HasPrefix(text, "remit_")):
		return text, nil
	}
	return "", fmt.Errorf("%q can never match: tools are named server.tool, or server.* for all of a server's", text)
}
