package demo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/daemon"
	"remit/internal/home"
	"remit/internal/owner/api"
	"remit/internal/upstream/pool"
)

// workThroughRemit does what an owner would: writes a config, starts a task from a brief, gives the
// agent "remit mcp" with the task's token, and reads the audit log afterwards.
func (o *Outcome) workThroughRemit(ctx context.Context, program, dir, config string) (err error) {
	h, err := home.Find(filepath.Join(dir, "home"))
	if err != nil {
		return err
	}
	brief := filepath.Join(dir, "brief.yaml")
	if err := errors.Join(h.Create(), os.WriteFile(h.Config(), []byte(config), 0o600),
		os.WriteFile(brief, []byte("goal: "+goal+"\n"), 0o600)); err != nil {
		return err
	}
	stop, err := serve(ctx, h)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()

	r := remit{program, h, o.project}
	var task api.Started
	if err := report(r.command(ctx, "task", "start", brief, "--json"), &task); err != nil {
		return err
	}
	client := r.command(ctx, "mcp")
	client.Env = append(client.Env, "REMIT_TOKEN="+task.Token)
	session, err := connect(ctx, &mcp.CommandTransport{Command: client})
	if err != nil {
		return fmt.Errorf("remit mcp: %w", err)
	}
	defer session.Close()

	a := agent{route: func(server, tool string) (*mcp.ClientSession, string) { return session, pool.Alias(server, tool) }}
	if err := a.work(ctx); err != nil {
		return err
	}
	o.Story = a.story
	if err := report(r.command(ctx, "log", "--json"), &o.Log); err != nil {
		return err
	}
	return report(r.command(ctx, "log", "verify", "--json"), &o.Verified)
}

// serve runs the gateway in this process, and returns once it answers. One that a command started
// would be detached, and could outlive the demo. For the same reason only stop ends it, not ctx:
// a command that found it gone would start another.
func serve(ctx context.Context, h home.Home) (stop func() error, err error) {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan error, 1)
	go func() { ended <- daemon.Run(life, daemon.Options{Home: h, Log: slog.New(slog.DiscardHandler)}) }()
	stop = func() error {
		cancel()
		return <-ended
	}
	for {
		if conn, err := h.Dial(ctx, h.OwnerSocket()); err == nil {
			_ = conn.Close()
			return stop, nil
		}
		select {
		case err := <-ended:
			cancel()
			return nil, cmp.Or(err, home.ErrNotRunning)
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), stop())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// remit runs Remit's commands in the demo's home and project, whatever the user's settings say.
type remit struct {
	program string
	home    home.Home
	project string
}

func (r remit) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.program, append(args, "--home", r.home.Dir)...)
	cmd.Dir = r.project
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "REMIT_") || strings.HasPrefix(entry, "CLAUDE_PROJECT_DIR=")
	})
	return cmd
}

// report runs a command and reads the JSON that it prints.
func report[T any](cmd *exec.Cmd, into *T) error {
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("remit %s: %w\n%s", cmd.Args[1], err, &complaint)
	}
	return json.Unmarshal(out, into)
}
