package policy

import (
	"slices"
	"strings"

	"remit/internal/action"
	"remit/internal/policy/scope"
)

// InstructionFiles will later instruct an agent, or run as the user. What is planted in one outlives the task.
var InstructionFiles = strings.Fields(`
	**/CLAUDE.md **/CLAUDE.local.md **/AGENTS.md **/AGENTS.override.md **/GEMINI.md **/SKILL.md
	**/.cursorrules **/.windsurfrules **/.clinerules **/.github/copilot-instructions.md **/.github/instructions/** **/.github/prompts/**
	**/.claude/commands/** **/.claude/agents/** **/.claude/skills/** **/.claude/rules/** **/.claude/hooks/** **/.claude/plugins/**
	~/.claude/projects/*/memory/** **/.codex/prompts/** **/.codex/rules/** **/.codex/skills/** **/.codex/memories/** **/.agents/**
	**/.gemini/commands/** **/.gemini/agents/** **/.gemini/skills/** **/.gemini/extensions/** **/.gemini/policies/**
	~/.gemini/trustedFolders.json **/.cursor/rules/** **/.cursor/commands/** **/.windsurf/rules/** **/.opencode/** ~/.config/opencode/**
	**/.vscode/settings.json **/.vscode/tasks.json
	**/.git/hooks/** **/.git/config **/.husky/** **/.githooks/** **/.pre-commit-config.yaml **/lefthook.yml ~/.gitconfig ~/.config/git/**
	~/.profile ~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_aliases ~/.zshrc ~/.zshenv ~/.zprofile ~/.zlogin ~/.config/fish/**
	~/.local/bin/** ~/bin/** ~/.config/autostart/** ~/.config/systemd/** ~/Library/LaunchAgents/**`)

var instructions = scope.Paths(parseAll(InstructionFiles, scope.ParsePathPattern, new(problems)))

// applyReview holds a write to an instruction file once the task is influenced.
func (p *Policy) applyReview(t *Task, c *Call, f Facts, d action.Decision) action.Decision {
	// The paths of a server's send are attachments. A download brings its own influence.
	if c.Contract.Effect != action.Write && !c.main || !t.Labels.Influenced && len(c.URLs) == 0 {
		return d
	}
	at := p.places(t, f.Links)
	paths := slices.Clip(f.Paths)
	if c.main { // a place that is only partly known, such as "$(pwd)/AGENTS.md"
		for i, guess := range c.Command.Guesses {
			if guess.Use.Changes() && i < len(f.Guessed) {
				paths = append(paths, f.Guessed[i])
			}
		}
	}
	i := slices.IndexFunc(paths, func(path scope.Path) bool { return instructions.Touches(path, at) })
	if i < 0 {
		return d
	}
	return alsoAsk(d, action.Cause{
		Code: action.InstructionFile, Subject: paths[i].Written,
		Text: "The task has read untrusted content, and " + paths[i].String() + " will later instruct an agent or run as you.",
	})
}
