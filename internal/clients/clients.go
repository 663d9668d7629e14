// Package clients knows where each agent client keeps its MCP servers, and routes them through Remit.
package clients

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Client describes one client's settings.
type Client struct {
	Name, Title string

	// user and project list its files. Each begins with one of the folders of Places.folder.
	// The first of user is the one that is made if there is none.
	user, project []string
	key           string // under which its servers stand
	perProject    string // under which the user's file has a table for each project, with servers too

	stdio      string // the "type" of a local entry, if it needs one
	oneList    bool   // "command" holds the arguments too
	env        string // the key of an entry's environment
	references *regexp.Regexp
	// forward is what an entry needs for REMIT_TOKEN to reach it.
	forward map[string]jsontext.Value
}

// The forms in which clients refer to variables, by the groups that translate reads.
var (
	claudeReferences   = regexp.MustCompile(`\$\{(?P<env>\w+)(?P<default>:-[^}]*)?\}`)
	geminiReferences   = regexp.MustCompile(claudeReferences.String() + `|\$(?P<bare>[A-Za-z_]\w*)`)
	editorReferences   = regexp.MustCompile(`\$\{(?:env:(?P<env>\w+)|file:(?P<file>[^}]+)|(?P<editor>[^}]+))\}`)
	opencodeReferences = regexp.MustCompile(`\{(?:env:(?P<env>\w+)|file:(?P<file>[^}]+))\}`)
)

// All lists the clients.
var All = []*Client{
	{
		Name: "claude", Title: "Claude Code", key: "mcpServers", perProject: "projects", env: "env", references: claudeReferences,
		user: []string{"claude/.claude.json"}, project: []string{"project/.mcp.json"},
	},
	{
		Name: "claude-desktop", Title: "Claude Desktop", key: "mcpServers", env: "env",
		user: []string{
			"apps/Claude/claude_desktop_config.json",
			"home/AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json",
		},
	},
	{
		Name: "codex", Title: "Codex", key: "mcp_servers", env: "env",
		user: []string{"codex/config.toml"}, project: []string{"project/.codex/config.toml"},
		forward: map[string]jsontext.Value{"env_vars": jsontext.Value(`["REMIT_TOKEN", "REMIT_HOME"]`)},
	},
	{
		Name: "gemini", Title: "Gemini CLI", key: "mcpServers", env: "env", references: geminiReferences,
		user: []string{"gemini/.gemini/settings.json"}, project: []string{"project/.gemini/settings.json"},
		forward: map[string]jsontext.Value{"env": jsontext.Value(`{"REMIT_TOKEN": "${REMIT_TOKEN:-}"}`)},
	},
	{
		Name: "cursor", Title: "Cursor", key: "mcpServers", stdio: "stdio", env: "env", references: editorReferences,
		user: []string{"home/.cursor/mcp.json"}, project: []string{"project/.cursor/mcp.json"},
	},
	{
		Name: "vscode", Title: "VS Code", key: "servers", stdio: "stdio", env: "env", references: editorReferences,
		user: []string{"apps/Code/User/mcp.json"}, project: []string{"project/.vscode/mcp.json"},
	},
	{
		Name: "windsurf", Title: "Windsurf", key: "mcpServers", env: "env", references: editorReferences,
		user: []string{"home/.codeium/windsurf/mcp_config.json"},
	},
	{
		Name: "opencode", Title: "opencode", key: "mcp", stdio: "local", oneList: true, env: "environment", references: opencodeReferences,
		user:    []string{"xdg/opencode/opencode.json", "xdg/opencode/opencode.jsonc"},
		project: []string{"project/opencode.json", "project/opencode.jsonc"},
	},
}

// Names lists the clients' names.
func Names() (names []string) {
	for _, c := range All {
		names = append(names, c.Name)
	}
	return names
}

// Named gives the client of that name.
func Named(name string) (*Client, error) {
	for _, c := range All {
		if c.Name == name {
			return c, nil
		}
	}
	return nil, fmt.Errorf("unknown client %q; use one of %s", name, strings.Join(Names(), ", "))
}

// Places says where clients keep their files, and where Remit is.
type Places struct {
	UserHome string
	Apps     string // the system's folder for applications' settings
	Getenv   func(string) string

	Binary      string // Remit's program
	Home        string // Remit's home
	DefaultHome bool   // so that entries need not name it
}

func (p Places) folder(name, project string) string {
	return map[string]string{
		"home": p.UserHome, "apps": p.Apps, "project": project,
		"xdg":             cmp.Or(p.Getenv("XDG_CONFIG_HOME"), filepath.Join(p.UserHome, ".config")),
		"claude":          cmp.Or(p.Getenv("CLAUDE_CONFIG_DIR"), p.UserHome),
		"claude-settings": cmp.Or(p.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(p.UserHome, ".claude")),
		"codex":           cmp.Or(p.Getenv("CODEX_HOME"), filepath.Join(p.UserHome, ".codex")),
		"gemini":          cmp.Or(p.Getenv("GEMINI_CLI_HOME"), p.UserHome),
	}[name]
}

func (p Places) path(pattern, project string) string {
	folder, rest, _ := strings.Cut(pattern, "/")
	path, _ := filepath.Abs(filepath.Join(p.folder(folder, project), rest)) // it fails only with no working directory
	return path
}

// Short gives a path with ~ for the user's home.
func (p Places) Short(path string) string {
	if rest, ok := strings.CutPrefix(path, p.UserHome+string(filepath.Separator)); ok {
		return filepath.Join("~", rest)
	}
	return path
}

func (p Places) existing(patterns []string, project string) (paths []string) {
	for _, pattern := range patterns {
		if _, err := os.Lstat(p.path(pattern, project)); err == nil {
			paths = append(paths, p.path(pattern, project))
		}
	}
	return paths
}

// UserFiles lists the client's files that exist for the user.
func (c *Client) UserFiles(p Places) []string { return p.existing(c.user, "") }

// FirstFile is where the client's settings go if it has none.
func (c *Client) FirstFile(p Places) string { return p.path(c.user[0], "") }

// ProjectFiles lists the client's files that exist in a project, other than the user's own.
func (c *Client) ProjectFiles(p Places, project string) (paths []string) {
	own, _ := os.Stat(c.FirstFile(p))
	for _, path := range p.existing(c.project, project) {
		if info, _ := os.Stat(path); !os.SameFile(own, info) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Installed reports whether the client has left its settings, or their folder, for this user.
func (c *Client) Installed(p Places) bool {
	folder := filepath.Dir(c.FirstFile(p))
	_, err := os.Stat(folder)
	return len(c.UserFiles(p)) > 0 || err == nil && folder != p.UserHome
}
