package sandbox

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"remit/internal/policy"
)

// systemFolders hold programs and their data. /run, /var and /tmp, where services listen, are not among them.
var systemFolders = strings.Fields(`/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /snap /nix/store /gnu/store
	/run/current-system /home/linuxbrew /var/lib/dpkg /var/lib/ca-certificates /System /Library /Applications /private/var/select`)

// systemSecrets are open to a sandbox that runs as root, which owns them.
var systemSecrets = strings.Fields(`/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private /etc/pki/tls/private`)

// toolchains are what programs on PATH need from the user's home, besides their own folders.
var toolchains = strings.Fields(`.rustup .local/lib .local/share/mise .local/share/uv/python .config/mise .tool-versions .asdf .volta .gitconfig .config/git`)

// projectSettings tell a client, git or Remit what to run. Each is protected whether it exists or not.
var projectSettings = strings.Fields(policy.ProjectFile + ` .mcp.json opencode.json opencode.jsonc .claude .codex .gemini .cursor .vscode .opencode`)

// emptySettings stand in for a folder where the client is installed, since it may fail on one.
var emptySettings = map[string]struct{ client, text string }{
	".mcp.json":      {"claude", `{"mcpServers": {}}`},
	"opencode.json":  {"opencode", `{"$schema": "https://opencode.ai/config.json"}`},
	"opencode.jsonc": {"opencode", `{"$schema": "https://opencode.ai/config.json"}`},
}

// gitSettings are files that git cannot take for folders, each with a text that changes nothing.
var gitSettings = map[string]string{"config": "", "config.worktree": "", "commondir": ".\n"}

// isSetting finds the same at any depth, where they exist already.
func isSetting(path string, folder bool) bool {
	path, name := filepath.ToSlash(path), filepath.Base(path)
	if _, inGit, ok := strings.Cut(path, "/.git/"); ok {
		_, setting := gitSettings[name]
		return ((setting || name == "gitdir") && !folder || name == "hooks") && !strings.Contains("/"+inGit, "/refs/")
	}
	// Nobody opens an installed package as a project, and what is mounted there could not be uninstalled.
	return !strings.Contains(path, "/node_modules/") &&
		(slices.Contains(projectSettings, name) || name == ".husky" || name == ".githooks" || name == ".git" && !folder)
}

// A Setting is a client's file or folder in the user's home.
type Setting struct {
	Name   string `json:"name"`   // under the home
	Source string `json:"source"` // where the real one is
	// Copied marks a file in which a client keeps its state too. It gets a new copy for each run.
	Copied bool `json:"copied"`
}

// ClientSettings lists what clients need in order to behave as they do outside.
func ClientSettings(userHome string, env map[string]string) (all []Setting) {
	for _, client := range []struct{ folder, moved, names string }{
		{".claude", env["CLAUDE_CONFIG_DIR"], "settings.json settings.local.json CLAUDE.md agents commands hooks skills"},
		{".codex", env["CODEX_HOME"], "config.toml hooks.json AGENTS.md prompts rules skills"},
		{".gemini", under(env["GEMINI_CLI_HOME"], ".gemini"), "settings.json trustedFolders.json GEMINI.md commands extensions policies skills"},
		{".cursor", "", "mcp.json hooks.json hooks"},
		{".config/opencode", under(env["XDG_CONFIG_HOME"], "opencode"), "opencode.json opencode.jsonc AGENTS.md agent agents command commands plugin plugins"},
		{".agents", "", "skills"},
	} {
		for name := range strings.FieldsSeq(client.names) {
			source := filepath.Join(cmp.Or(client.moved, filepath.Join(userHome, client.folder)), name)
			all = append(all, Setting{Name: filepath.Join(client.folder, name), Source: source})
		}
	}
	return append(all, Setting{".claude.json", filepath.Join(cmp.Or(env["CLAUDE_CONFIG_DIR"], userHome), ".claude.json"), true})
}

func under(folder, name string) string {
	if folder == "" {
		return ""
	}
	return filepath.Join(folder, name)
}
