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
		program := filepath.Join(w.dir, "example.exe")
		if out, err := exec.Command("go", "build", "-o", program, "remit/"+example).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		cmd := exec.CommandContext(t.Context(), program, "-remit", binary)
		cmd.Dir, cmd.Env = w.project, w.env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		for _, readme := range repoFiles(t, example+"/README.md") {
			tables := captures("(?s)```text\n(.*?)```", readme)
			equal(t, len(tables), 3)
			equal(t, strings.Count(strings.Join(tables, ""), "published"), 15)
			contains(t, string(out), append(tables, "received 15 calls")...)
			contains(t, tables[1], "not_requested", "not_granted", "revoked")
			contains(t, tables[2], "stopped", "void: ", "opens files.write_file")
		}
		equal(t, len(namesIn(t, scratch)), 0)
	})
}
