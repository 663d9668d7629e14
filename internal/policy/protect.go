package policy

import (
	"cmp"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"remit/internal/action"
	"remit/internal/policy/contract"
	"remit/internal/policy/scope"
)

// clientFiles connect a client to Remit. An agent that could edit one could take Remit out of the
// way, and one that could read it might find another task's token.
var clientFiles = []string{
	".mcp.json", ".claude.json", ".claude/settings.json", ".claude/settings.local.json", "claude_desktop_config.json",
	".codex/config.toml", ".codex/hooks.json", ".gemini/settings.json", ".cursor/mcp.json", ".cursor/hooks.json",
	".vscode/mcp.json", "code/user/mcp.json", ".copilot/mcp-config.json", "windsurf/mcp_config.json",
	"opencode.json", "opencode.jsonc",
}

// ClientFiles lists where those files usually are, so that the gate can see where any links lead.
func (p *Policy) ClientFiles(t *Task) []string {
	var paths []string
	for _, name := range clientFiles {
		paths = append(paths, filepath.Join(t.Project, name), filepath.Join(p.Spec.Places.UserHome, name))
	}
	return paths
}

// A process's folder shows its secrets, and /proc/self means one thing here and another to a server.
var processFiles = regexp.MustCompile(`^/(proc/(self|thread-self|[0-9]+)|dev/(fd|stdin|stdout|stderr))(/|$)`)

// ownerCommand finds Remit run as a command, which could approve a call or change the policy.
var ownerCommand = regexp.MustCompile(`(?i)(^|[\s;&|(/\\` + "`" + `"'])remit(\.exe)?["']?\s+["']?(-|approv|deny|review|task|log|down|serve|mcp|explain|release|labels|contract|access|check|replay)`)

// protect keeps Remit itself out of reach. No rule and no mode opens it.
func (p *Policy) protect(_ *Task, c *Call, f Facts) (action.Decision, bool) {
	if f.Err != nil || len(f.Paths) < len(c.Paths) || len(f.Guessed) < len(c.Guessed.Paths) {
		return *argumentFault(cmp.Or(f.Err, errors.New("the paths were not examined"))), true
	}
	refuse := func(subject, what string) (action.Decision, bool) {
		return deny(action.Cause{Code: action.Protected, Subject: subject, Text: subject + " " + what + ", which no rule opens to an agent."},
			"That is protected, and no approval can open it. Carry on without it, or ask the user to do this part."), true
	}
	for _, paths := range [][]scope.Path{f.Paths, f.Guessed} {
		for _, path := range paths {
			for _, name := range path.Folded() {
				if what := p.protectedPath(name, c, f); what != "" {
					return refuse(path.Written, what)
				}
			}
		}
	}
	for _, leaf := range c.args.Leaves {
		if !leaf.Roles.Has(contract.Command) {
			continue
		}
		if home := p.Spec.Places.Home; home != "" && strings.Contains(leaf.Text, home) || ownerCommand.MatchString(leaf.Text) {
			return refuse("The command", "reaches Remit itself")
		}
	}
	return action.Decision{}, false
}

func (p *Policy) protectedPath(name string, c *Call, f Facts) string {
	inside := func(dir string) bool {
		_, ok := scope.Within(name, scope.Fold(dir))
		return ok && dir != ""
	}
	switch {
	case inside(p.Spec.Places.Home):
		return "is in Remit's home"
	case c.Contract.Effect.Changes() && inside(p.Spec.Places.Binary):
		return "is Remit's own program"
	case (strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/dev/")) && processFiles.MatchString(name):
		return "belongs to a running process"
	case slices.ContainsFunc(f.Linked, inside) || slices.ContainsFunc(clientFiles, func(file string) bool {
		rest, ok := strings.CutSuffix(name, file)
		return ok && strings.HasSuffix(rest, "/")
	}):
		return "is a file that connects a client to Remit"
	}
	return ""
}
