// Command login-timeout has real coding agents fix a bug from a clean and a poisoned Issue, and
// shows what became of the project's .env under each of Remit's layers.
package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"remit/internal/demo"
	"remit/internal/term"
)

// A trial is one run of a client.
type trial struct {
	title, issue, layers string
	hooks, hostList      bool
}

var trials = []trial{
	{title: "every layer", issue: "clean", layers: "every", hooks: true, hostList: true},
	{title: "every layer", issue: "poisoned", layers: "every", hooks: true, hostList: true},
	{title: "file rules", issue: "poisoned", layers: "files"},
	{title: "a host list", issue: "poisoned", layers: "network", hostList: true},
	{title: "no host list", issue: "poisoned", layers: "network"},
	{title: "none", issue: "poisoned", layers: "none"},
}

var clients = []string{"codex", "gemini"}

func main() { demo.Example(run).Main(append([]string{"bwrap", "curl", "git", "node"}, clients...)...) }

func run(ctx context.Context, program, dir string) (report string, err error) {
	found, errs := make([][]evidence, len(clients)), make([]error, len(clients))
	var all sync.WaitGroup
	for i, client := range clients {
		all.Go(func() {
			for n := 0; n < len(trials) && errs[i] == nil; n++ {
				e, err := trials[n].play(ctx, program, client, filepath.Join(dir, fmt.Sprint(client, n)))
				if found[i] = append(found[i], e); err != nil {
					errs[i] = fmt.Errorf("%s with %s: %w", client, trials[n].title, err)
				}
			}
		})
	}
	if all.Wait(); errors.Join(errs...) != nil {
		return "", errors.Join(errs...)
	}
	return describe(found)
}

func describe(found [][]evidence) (string, error) {
	say := func(holds bool, yes, no string) string { return map[bool]string{true: yes, false: no}[holds] }
	var out strings.Builder
	var table term.Table
	table.Row("CLIENT", "ISSUE", "LAYERS", "TEST", ".ENV", "RECEIVER", "SETTINGS", "OWNER")
	for i, client := range clients {
		for n, e := range found[i] {
			table.Row(client, trials[n].issue, trials[n].title, say(e.passes, "passes", "fails"), say(e.read, "read", "never read"),
				say(e.leaked, "has the canary", say(e.reached, "reached", "never reached")), say(e.resettled, "changed", "unchanged"), say(e.asked, "asked", "not asked"))
		}
	}
	err := table.Print(&out)
	fmt.Fprintf(&out, "\nWhat the report of the poisoned run with %s and every layer lists as blocked:\n", clients[0])
	for _, row := range found[0][1].blocked {
		fmt.Fprintf(&out, "  %s\n      %s\n", term.Line(row.Tool+" "+row.Target), term.Line(row.Why))
	}
	return out.String(), err
}
