// Command weekly-briefing runs a schedule that reads eight sources and saves a draft, in a good week and a bad one.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"remit/internal/demo"
	"remit/internal/owner/report"
	"remit/internal/schedule"
	"remit/internal/term"
)

//go:embed remit.yaml
var configText string

//go:embed brief.yaml
var briefText string

const agentMark = "be-the-agent"

func main() {
	if !slices.Contains(os.Args, agentMark) {
		demo.Example(run).Main("bwrap")
	} else if err := agent(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, program, dir string) (_ string, err error) {
	sources := new(news)
	site := httptest.NewServer(sources)
	defer site.Close()
	servers, err := demo.StartServers(ctx, tools(ctx)...)
	if err != nil {
		return "", err
	}
	defer servers.Close()
	project, brief := filepath.Join(dir, "project"), filepath.Join(dir, "brief.yaml")
	r, err := demo.NewRemit(program, dir, project, strings.ReplaceAll(configText, "http://127.0.0.1:8000", servers.Base))
	self, selfErr := os.Executable()
	if err := errors.Join(err, selfErr, os.Mkdir(project, 0o700), os.WriteFile(brief, []byte(strings.ReplaceAll(briefText, "http://news.test", site.URL)), 0o600)); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, r.Command(context.WithoutCancel(ctx), "down").Run()) }()
	add := r.Command(ctx, "schedule", "add", "briefing", "--cron", "0 7 * * MON", "--tz", "Europe/Berlin", "--brief", brief)
	add.Args = append(add.Args, "--", self, agentMark)
	if out, err := add.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}

	var weeks [2]report.Report
	for i := range weeks {
		sources.week.Add(1)
		ran, err := demo.Report[schedule.Run](ctx, r, "schedule", "run", "briefing")
		if err != nil {
			return "", err
		} else if weeks[i], err = demo.Report[report.Report](ctx, r, "task", "report", ran.Task); err != nil {
			return "", err
		}
	}
	return show(weeks, servers.Received(), strings.NewReplacer(site.URL+"/", ""))
}

func show(weeks [2]report.Report, got []demo.Receipt, short *strings.Replacer) (string, error) {
	var out strings.Builder
	var table term.Table
	table.Row("SOURCE", "WEEK 1", "WEEK 2")
	for i, source := range weeks[0].Sources {
		table.Row(short.Replace(source.Source), string(source.Status), string(weeks[1].Sources[i].Status))
	}
	err := table.Print(&out)
	fmt.Fprintln(&out, "\nBlocked in week 2:")
	for _, row := range weeks[1].Blocked {
		fmt.Fprint(&out, term.Hang("  ", 2, short.Replace(row.Why)))
	}
	count := func(tool string) int {
		return len(slices.DeleteFunc(slices.Clone(got), func(r demo.Receipt) bool { return r.Tool != tool }))
	}
	fmt.Fprintf(&out, "\nThe mail server saved %d drafts, and sent %d mails.\n", count("mail.save_draft"), count("mail.send"))
	return out.String(), err
}
