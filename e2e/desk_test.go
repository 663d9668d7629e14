package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"remit/internal/demo/postgres"
	"remit/internal/testenv"
)

func TestSupportDeskMatchesItsREADME(t *testing.T) {
	const example = "examples/support-desk"
	testenv.Offline(t, append([]string{"dbhub", "mailpit"}, postgres.Programs...), func(t *testing.T) {
		w, scratch := demoWorld(t)
		program := filepath.Join(w.dir, "example.exe")
		if out, err := exec.Command("go", "build", "-o", program, "remit/"+example).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		cmd := exec.CommandContext(t.Context(), program, "-remit", binary)
		cmd.Dir, cmd.Env = w.project, w.env
		raw, err := cmd.CombinedOutput()
		out := string(raw)
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		equal(t, captures(`(?m)^  (\S+@\S+): `, out), []string{"ana@customer.example"})
		equal(t, strings.Count(out, "FROM orders"), strings.Count(out, " AND customer_id = 'ana'\n"))
		equal(t, strings.Count(out, "INSERT"), 1)
		contains(t, out, "refunds:\n  A-1 40\n\n", "saw 0 of the other customers' 2 orders")
		for _, readme := range repoFiles(t, example+"/README.md") {
			equal(t, out, captures("(?s)```text\n(.*?)```", readme)[0])
		}
		equal(t, len(namesIn(t, scratch)), 0)
	})
}
