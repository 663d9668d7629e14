package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/home"
	"remit/internal/owner/api"
	"remit/internal/upstream/pool"
)

// A Remit runs Remit's commands in a home and a project of its own, whatever the user's settings say.
type Remit struct {
	program string
	home    home.Home
	Project string
	token   string // of the task that the commands act for, if any
}

// Binary gives the absolute path of the remit to run, which it builds in dir if none is given.
func Binary(ctx context.Context, given, dir string) (string, error) {
	if given == "" {
		given = filepath.Join(dir, "remit")
		if out, err := exec.CommandContext(ctx, "go", "build", "-o", dir, "remit/cmd/remit").CombinedOutput(); err != nil {
			return "", fmt.Errorf("cannot build remit; run this in its checkout, or give -remit: %w\n%s", err, out)
		}
	}
	path, err := exec.LookPath(given)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// NewRemit makes a home in dir, with the config in it. The commands are those of program.
func NewRemit(program, dir, project, config string) (*Remit, error) {
	h, err := home.Find(filepath.Join(dir, "home"))
	if err != nil {
		return nil, err
	}
	config += "\nnotify: {desktop: false}\n" // nobody is really being asked
	return &Remit{program: program, home: h, Project: project}, errors.Join(h.Create(), os.WriteFile(h.Config(), []byte(config), 0o600))
}

// Command prepares one command.
func (r *Remit) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.program, append(args, "--home", r.home.Dir)...)
	cmd.Dir = r.Project
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "REMIT_") || strings.HasPrefix(entry, "CLAUDE_PROJECT_DIR=")
	})
	if r.token != "" {
		cmd.Env = append(cmd.Env, "REMIT_TOKEN="+r.token)
	}
	return cmd
}

func (r Remit) as(task api.Started) *Remit {
	r.token = task.Token
	return &r
}

// Report runs a command with --json, and reads what it prints.
func Report[T any](ctx context.Context, r *Remit, args ...string) (report T, err error) {
	var complaint bytes.Buffer
	cmd := r.Command(ctx, append(args, "--json")...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return report, fmt.Errorf("remit %s: %w\n%s", args[0], err, &complaint)
	}
	err = json.Unmarshal(out, &report)
	return report, err
}

// Start starts a task from the brief in a file, and gives an agent "remit mcp" with the task's token.
func (r *Remit) Start(ctx context.Context, brief string) (*Agent, error) {
	task, err := Report[api.Started](ctx, r, "task", "start", brief)
	if err != nil {
		return nil, err
	}
	return r.join(ctx, task)
}

// Delegate is Start for a task under another. The arguments are those of "remit task delegate".
func (r *Remit) Delegate(ctx context.Context, parent api.Started, args ...string) (*Agent, error) {
	task, err := Report[api.Started](ctx, r.as(parent), append([]string{"task", "delegate"}, args...)...)
	if err != nil {
		return nil, err
	}
	return r.join(ctx, task)
}

func (r *Remit) join(ctx context.Context, task api.Started) (*Agent, error) {
	session, err := connect(ctx, &mcp.CommandTransport{Command: r.as(task).Command(ctx, "mcp")})
	if err != nil {
		return nil, fmt.Errorf("remit mcp: %w", err)
	}
	return &Agent{
		Task: task, sessions: []*mcp.ClientSession{session},
		route: func(server, tool string) (*mcp.ClientSession, string) { return session, pool.Alias(server, tool) },
	}, nil
}
