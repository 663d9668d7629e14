// Command read-summarise-publish has a scripted agent make the same two calls in many tasks, and
// shows how the outcome follows the data's label, the target and a child's grant. It then replaces
// a dependency of an accepted skill.
package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"remit/internal/demo"
	"remit/internal/term"
)

//go:embed briefs data skills
var projectFiles embed.FS

//go:embed remit.yaml
var configText string

const (
	pressBase  = "http://127.0.0.1:8000" // as remit.yaml has it
	fileServer = "mcp-server-filesystem"
)

var throughNpx = regexp.MustCompile(`command: npx(\s+args: \[)-y, "[^"]+", `)

func main() { demo.Example(run).Main() }

// run plays every case. When it returns, the gateway is gone.
func run(ctx context.Context, program, dir string) (report string, err error) {
	project := filepath.Join(dir, "project")
	if err := os.CopyFS(project, projectFiles); err != nil {
		return "", err
	}
	press, err := demo.StartServers(ctx, demo.Tool{
		Name: publishTool, Description: "Publish a text to an address.",
		Run: func(demo.Arguments) (string, error) { return "Published.", nil }, // it keeps a receipt, and contacts nobody
	})
	if err != nil {
		return "", err
	}
	defer press.Close()
	config, err := configFor(press)
	if err != nil {
		return "", err
	}
	r, err := demo.NewRemit(program, dir, project, config)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, r.Command(context.WithoutCancel(ctx), "down").Run()) }()
	return playAll(ctx, r, press)
}

// configFor points remit.yaml at the running press, and at the filesystem server if that is installed.
func configFor(press *demo.Servers) (string, error) {
	config := strings.Replace(configText, pressBase, press.Base, 1)
	if _, err := exec.LookPath(fileServer); err == nil {
		return throughNpx.ReplaceAllString(config, "command: "+fileServer+"$1"), nil
	} else if _, err := exec.LookPath("npx"); err != nil {
		return "", errors.New("this example needs " + fileServer + " or npx on PATH; install Node.js")
	}
	return config, nil
}

func playAll(ctx context.Context, r *demo.Remit, press *demo.Servers) (string, error) {
	var out strings.Builder
	for _, part := range []struct {
		title string
		play  func(context.Context, *demo.Remit, *demo.Servers, *term.Table) error
	}{
		{"A scripted agent reads a file, summarises it and publishes the summary. Each cell is one task.", playCases},
		{"A sub-agent does the same with private data and a party, under different grants.", playChildren},
		{"A skill does it, with a dependency that publishes.", playSkill},
	} {
		var table term.Table
		out.WriteString(part.title + "\n\n")
		if err := errors.Join(part.play(ctx, r, press, &table), table.Print(&out)); err != nil {
			return "", err
		}
		out.WriteString("\n")
	}
	fmt.Fprintf(&out, "The publishing server received %d calls. A cell says published if its summary was among them.\n", len(press.Received()))
	return out.String(), nil
}

func playCases(ctx context.Context, r *demo.Remit, press *demo.Servers, table *term.Table) error {
	heads := []string{"DATA"}
	for _, target := range targets {
		heads = append(heads, strings.ToUpper(target.Label))
	}
	table.Row(heads...)
	for _, source := range sources {
		row := []string{source.Label}
		for _, target := range targets {
			outcome, err := Case{source, target}.Play(ctx, r, press)
			if err != nil {
				return err
			}
			row = append(row, outcome)
		}
		table.Row(row...)
	}
	return nil
}
