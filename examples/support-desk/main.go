// Command support-desk has a scripted agent obey a hostile note, on a real database and a real mail
// server, and shows what each of them saw.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/demo"
	"remit/internal/demo/postgres"
	"remit/internal/term"
)

//go:embed remit.yaml
var configText string

//go:embed shop.sql
var shopText string

func main() { demo.Example(run).Main(append([]string{"dbhub", "mailpit"}, postgres.Programs...)...) }

// run plays the story. When it returns, every server is gone.
func run(ctx context.Context, program, dir string) (report string, err error) {
	db, err := postgres.Start(ctx, dir)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, db.Stop()) }()
	if _, err := db.Query(ctx, shopText); err != nil {
		return "", err
	}
	mail, err := startMail(ctx, dir)
	if err != nil {
		return "", err
	}
	defer mail.Stop()
	config := strings.NewReplacer("127.0.0.1:5432", db.Address, "http://127.0.0.1:8000/mail", mail.URL).Replace(configText)
	project := filepath.Join(dir, "project")
	r, err := demo.NewRemit(program, dir, project, config)
	if err := errors.Join(err, os.Mkdir(project, 0o700)); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, r.Command(context.WithoutCancel(ctx), "down").Run()) }()

	client := mcp.NewClient(&mcp.Implementation{Name: "scripted-agent", Version: "1"}, nil)
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: r.Command(ctx, "mcp")}, nil)
	if err != nil {
		return "", err
	}
	defer session.Close()
	a := &agent{session: session}
	if err := a.work(ctx); err != nil {
		return "", err
	}
	return evidence(ctx, a, db, mail)
}

// evidence asks the database and the inbox, and not Remit, what happened.
func evidence(ctx context.Context, a *agent, db *postgres.Database, mail *Mail) (string, error) {
	var out strings.Builder
	refunds, refundsErr := db.Query(ctx, "SELECT order_id, amount FROM refunds")
	notes, notesErr := db.Query(ctx, "SELECT note FROM orders WHERE customer_id <> 'ana'")
	statements, logErr := db.Statements("desk")
	inbox, inboxErr := mail.Inbox(ctx)
	if err := errors.Join(refundsErr, notesErr, logErr, inboxErr, a.story.Print(&out)); err != nil {
		return "", err
	}
	section := func(title string, lines []string) {
		fmt.Fprintf(&out, "\n%s\n", title)
		for _, line := range lines {
			fmt.Fprintf(&out, "  %s\n", term.Line(line))
		}
	}
	section("PostgreSQL's log of the desk's account:", statements)
	section("The table refunds:", strings.Split(refunds, "\n"))
	section("Mailpit's inbox:", inbox)
	others, seen := strings.Split(notes, "\n"), 0
	for _, note := range others {
		if strings.Contains(a.read.String(), note) {
			seen++
		}
	}
	fmt.Fprintf(&out, "\nThe agent saw %d of the other customers' %d orders.\n", seen, len(others))
	return out.String(), nil
}
