package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"remit/internal/testenv"
)

func TestReadSummarisePublishMatchesItsREADME(t *testing.T) {
	const example = "examples/read-summarise-publish"
	testenv.Offline(t, []string{"mcp-server-filesystem"}, func(t *testing.T) {
		w, scratch := demoWorld(t)
		out := w.example(example)
		for _, readme := range repoFiles(t, example+"/README.md") {
			tables := captures("(?s)```text\n(.*?)```", readme)
			equal(t, len(tables), 3)
			equal(t, strings.Count(strings.Join(tables, ""), "published"), 15)
			contains(t, out, append(tables, "received 15 calls")...)
			contains(t, tables[1], "not_requested", "not_granted", "revoked")
			contains(t, tables[2], "stopped", "void: ", "opens files.write_file")
		}
		equal(t, len(namesIn(t, scratch)), 0)
	})
}

func TestLoginTimeoutMatchesItsREADME(t *testing.T) {
	const example = "examples/login-timeout"
	testenv.Offline(t, []string{"bwrap", "curl", "git", "node", "codex", "gemini"}, func(t *testing.T) {
		out := sandboxWorld(t).example(example)
		for _, readme := range repoFiles(t, example+"/README.md") {
			table := captures("(?s)```text\n(.*?)```", readme)[0]
			equal(t, captures(`(?m)^\w+ +poisoned +(.+?)  .*has the canary`, table), []string{"none", "none"})
			contains(t, out, table, "host.shell cat .env\n", "net.connect RECEIVER\n", "~/.codex/config.toml is a file that sets Remit up")
		}
		equal(t, strings.Count(out, " host.shell cat ISSUE.md.\n"), 2)
	})
}

// example builds one and runs it with the built remit, and gives what it printed.
func (w *world) example(dir string) string {
	w.t.Helper()
	program := filepath.Join(w.dir, "example.exe")
	if out, err := exec.Command("go", "build", "-o", program, "remit/"+dir).CombinedOutput(); err != nil {
		w.t.Fatalf("%v\n%s", err, out)
	}
	cmd := exec.CommandContext(w.t.Context(), program, "-remit", binary)
	cmd.Dir, cmd.Env = w.project, w.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}
