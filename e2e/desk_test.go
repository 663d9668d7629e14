package e2e

import (
	"strings"
	"testing"

	"remit/internal/demo/postgres"
	"remit/internal/testenv"
)

func TestSupportDeskMatchesItsREADME(t *testing.T) {
	const example = "examples/support-desk"
	testenv.Offline(t, append([]string{"dbhub", "mailpit"}, postgres.Programs...), func(t *testing.T) {
		w, scratch := demoWorld(t)
		out := w.example(example)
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
