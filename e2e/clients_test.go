package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

const clientKey = "sk-test-4f9c1d7e2b8a6035c7d1"

// apps is where, under the user's folder, the system keeps applications' settings.
var apps = map[bool]string{true: "Library/Application Support", false: ".config"}[runtime.GOOS == "darwin"]

// clientSettings has, for each client, its file and a text for it with a place for a command and its arguments.
var clientSettings = map[string][2]string{
	"claude": {".claude.json", `{
  "numStartups": 12345678901234567890,
  "mcpServers": {
    "shop": {"type": "stdio", "command": %s, "args": [%s], "env": {"API_KEY": "` + clientKey + `"}, "timeout": 9000}
  }
}`},
	"claude-desktop": {apps + "/Claude/claude_desktop_config.json", `{"mcpServers":{"shop":{"command":%s,"args":[%s],"env":{"API_KEY":"` + clientKey + `"},"timeout":9000}}}`},
	"codex": {".codex/config.toml", `# mine
model = "o9"

[mcp_servers.shop] # the shop
command = %s
args = [%s]
timeout = 9000

[mcp_servers.shop.env]
API_KEY = '` + clientKey + `'

[profiles.fast]
model = "o1"
`},
	"gemini": {".gemini/settings.json", `{
	// mine
	"mcpServers": {
		"shop": { /* the shop */
			"command": %s,
			"args": [%s],
			"timeout": 9000,
			"env": {"API_KEY": "` + clientKey + `"}
		}
	}
}
`},
	"cursor":   {".cursor/mcp.json", "\uFEFF" + `{"mcpServers": {"shop": {"command": %s, "args": [%s], "env": {"API_KEY": "` + clientKey + `"}, "timeout": 9000}}}` + "\n"},
	"vscode":   {apps + "/Code/User/mcp.json", "{\n  // mine\n  \"inputs\": [],\n  \"servers\": {\n    \"shop\": {\"type\": \"stdio\", \"timeout\": 9000, \"command\": %s, \"args\": [%s,], \"env\": {\"API_KEY\": \"" + clientKey + "\",},},\n  },\n}\n"},
	"windsurf": {".codeium/windsurf/mcp_config.json", `{"mcpServers": {"shop": {"command": %s, "args": [%s], "env": {"API_KEY": "` + clientKey + `"}, "timeout": 9000}}}`},
	"opencode": {".config/opencode/opencode.jsonc", "{\n  // mine\n  \"mcp\": {\n    \"shop\": {\n      \"type\": \"local\",\n      \"command\": [%s, %s],\n      \"timeout\": 9000,\n      \"environment\": {\"API_KEY\": \"" + clientKey + "\"}\n    }\n  }\n}\n"},
}

// install gives a client one entry, for a mock, and gives the file's path and text.
func (w *world) install(client string, m *mock, eol string) (path, text string) {
	text = fmt.Sprintf(clientSettings[client][1], toDoc(m.argv()[0]), strings.Trim(string(toDoc(m.argv()[1:])), "[]"))
	text = strings.ReplaceAll(text, "\n", eol)
	return w.write(filepath.Join(w.user, clientSettings[client][0]), text), text
}

// routed reads from a client's file the arguments with which it would start Remit.
func (w *world) routed(path string) []string {
	w.t.Helper()
	contains(w.t, w.read(path), string(toDoc(binary)))
	return captures(`"([^"]*)"`, regexp.MustCompile(`"mcp", [^\]]*`).FindString(w.read(path)))
}

func TestEachClientIsRoutedAndRestored(t *testing.T) {
	for client := range clientSettings {
		for kind, eol := range map[string]string{"lf": "\n", "crlf": "\r\n"} {
			t.Run(client+"/"+kind, func(t *testing.T) {
				w := newWorld(t)
				shop := w.mock("shop", script{Tools: named("pay")})
				path, before := w.install(client, shop, eol)
				must(t, os.Chmod(path, 0o640))

				shown := w.remit("connect", client).exits(1)
				contains(t, shown.stdout, "route", "--agent "+client+" --server shop")
				equal(t, []string{w.read(path), w.read(filepath.Join(w.home, "remit.yaml"))}, []string{before, ""})

				done := w.remit("connect", client, "--yes").ok()
				after := w.read(path)
				lacks(t, shown.stdout+done.stdout+after+w.read(filepath.Join(w.home, "remit.yaml")), clientKey)
				contains(t, after, append(captures(`(mine|the shop|12345678901234567890|\x{FEFF}|o1)`, before), "9000")...)
				if eol == "\r\n" && strings.Contains(before, eol) {
					equal(t, strings.Count(after, "\n"), strings.Count(after, eol))
				}
				contains(t, w.remit("connect", client, "--yes").ok().stdout, "connected already")
				equal(t, w.read(path), after)

				if kind == "lf" {
					c := w.dial(w.routed(path)...).initialize()
					contains(t, strings.Join(c.tools(), " "), "pay")
					lacks(t, strings.Join(c.tools(), " "), "shop__pay")
					c.begin("pay", `{}`)
					w.question()
					shop.wantCalls()
					contains(t, shop.everything(), "API_KEY="+clientKey)
				}

				w.remit("disconnect", client, "--yes").ok()
				info, err := os.Stat(path)
				must(t, err)
				equal(t, w.read(path), before)
				equal(t, info.Mode().Perm(), 0o640)
			})
		}
	}
}

func TestDisconnectingKeepsLaterEdits(t *testing.T) {
	for client, edit := range map[string][2]string{"claude": {"12345678901234567890", "5"}, "codex": {`"o1"`, `"o2" # faster`}, "vscode": {"9000", "100"}} {
		t.Run(client, func(t *testing.T) {
			w := newWorld(t)
			shop := w.mock("shop", script{})
			path, _ := w.install(client, shop, "\n")
			w.remit("connect", client, "--yes").ok()
			w.write(path, strings.Replace(w.read(path), edit[0], edit[1], 1))
			w.remit("disconnect", client, "--yes").ok()
			contains(t, w.read(path), edit[1], clientKey, shop.dir)
			lacks(t, w.read(path), "--agent", edit[0])
		})
	}
}

func TestAClientFileThatCannotBeReadIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	for text, reason := range map[string]string{
		`{"mcpServers": {"a": {"env": {"K": ` + clientKey: "line 1",
		`{"mcpServers": {}, "mcpServers": {}}`:            "given twice",
		"\xff\xfe{\x00}\x00":                              "UTF-8",
		`[]`:                                              "no JSON object",
		`{"mcpServers": []}`:                              "something other than settings",
		strings.Repeat(`{"a":`, 100_000):                  "levels deep",
	} {
		path := w.write(filepath.Join(w.user, ".cursor/mcp.json"), text)
		refused := w.remit("connect", "cursor", "--yes").exits(1)
		contains(t, refused.stderr, "left alone", reason)
		lacks(t, refused.stderr, clientKey)
		equal(t, []string{w.read(path), w.read(filepath.Join(w.home, "remit.yaml"))}, []string{text, ""})
	}
}

func TestAClientWithNoSettingsGetsAFileAndLosesItAgain(t *testing.T) {
	w := newWorld(t)
	w.mock("shop", script{Tools: named("pay")})
	w.config(`servers: {shop: {@shop}}`)
	path := filepath.Join(w.user, ".codex/config.toml")
	w.remit("connect", "codex", "--yes").ok()
	contains(t, w.read(path), "[mcp_servers.remit]", "REMIT_TOKEN")
	contains(t, strings.Join(w.dial(w.routed(path)...).initialize().tools(), " "), "shop__pay")
	w.remit("disconnect", "codex", "--yes").ok()
	if _, err := os.Stat(path); err == nil {
		t.Fatal("the file is still there")
	}
}

func TestALinkedClientFileStaysALink(t *testing.T) {
	w := newWorld(t)
	path, before := w.install("cursor", w.mock("shop", script{}), "\n")
	kept := filepath.Join(w.dir, "dotfiles.json")
	must(t, os.Rename(path, kept))
	must(t, os.Symlink(kept, path))
	w.remit("connect", "cursor", "--yes").ok()
	contains(t, w.read(kept), "--agent")
	w.remit("disconnect", "cursor", "--yes").ok()
	target, err := os.Readlink(path)
	must(t, err)
	equal(t, []string{target, w.read(kept)}, []string{kept, before})
}

func TestAProjectsEntriesAreRoutedOnlyOnRequest(t *testing.T) {
	w := newWorld(t)
	before := `{"mcpServers": {"repo": {"command": "./tools/server"}}}`
	path := w.write(".mcp.json", before)
	contains(t, w.remit("connect", "claude", "--yes").ok().stdout, "--project .")
	w.remit("init", "--offline").ok()
	equal(t, w.read(path), before)
	lacks(t, w.read(filepath.Join(w.home, "remit.yaml")), "repo")
	w.remit("connect", "claude", "--project", ".", "--yes").ok()
	contains(t, w.read(path), `"--server", "repo"`)
	contains(t, w.read(filepath.Join(w.home, "remit.yaml")), "cwd: "+string(toDoc(w.project)))
}

func TestAVariableReachesOnlyTheServerThatNamesIt(t *testing.T) {
	w := newWorld(t)
	shop, other := w.mock("shop", script{}), w.mock("other", script{})
	w.write(filepath.Join(w.user, ".claude.json"), fmt.Sprintf(`{"mcpServers": {
		"shop": {"command": %s, "args": %s, "env": {"KEY": "${SHOP_KEY}", "REGION": "${UNSET:-eu}"}}, "other": {"command": %[1]s, "args": %[3]s}}}`,
		toDoc(shop.argv()[0]), toDoc(shop.argv()[1:]), toDoc(other.argv()[1:])))
	lacks(t, w.remit("SHOP_KEY="+clientKey, "connect", "claude", "--yes").ok().stdout, clientKey)
	w.mcp().tools()
	contains(t, string(shop.await("started", 1)[0]), "KEY="+clientKey, "REGION=eu")
	lacks(t, string(other.await("started", 1)[0]), clientKey)
}

// An agent that could edit a client's file could take Remit out of it.
func TestEveryClientsFileIsProtected(t *testing.T) {
	w := newWorld(t)
	files := w.mock("files", script{Tools: named("save")})
	w.config(`servers: {files: {@files, tools: {save: {effect: write, args: {path: path}}}}}`)
	c := w.mcp()
	for _, settings := range clientSettings {
		c.call("files__save", fmt.Sprintf(`{"path":%s}`, toDoc(filepath.Join(w.user, settings[0])))).denied("protected")
	}
	files.wantCalls()
}
