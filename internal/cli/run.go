package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"remit/internal/clients"
	"remit/internal/config"
	"remit/internal/home"
	"remit/internal/owner/api"
	"remit/internal/policy/scope"
	"remit/internal/sandbox"
)

var errInSandbox = errors.New(`this is a sandbox, where only "remit mcp", "remit hook" and "remit task delegate" work; run that outside`)

func (a *app) runCommand() *cobra.Command {
	var r api.SandboxRequest
	var brief, server string
	cmd := &cobra.Command{
		Use:   "run [--brief FILE] -- COMMAND...",
		Short: "Run an agent in a sandbox, under a task of its own",
		Long: "Run a command in a sandbox. It can change the project, within the brief's paths, and cannot read denied or secret\n" +
			"files. Its only network is Remit's proxy. Its task ends with it, and the exit code is the command's.",
		Example: "  remit run -- codex\n  remit run --brief fix.yaml --env DEBUG -- gemini --prompt 'Fix the failing test'",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the command after --")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if r.Server = server != ""; r.Server {
				var entry config.ServerSandbox
				err = json.Unmarshal([]byte(server), &entry)
				r.Brief, r.Openings = entry.Brief(), entry.Openings
			} else if err = locateOpenings(&r.Openings); err == nil && cmd.Flags().Changed("brief") {
				r.Brief, err = config.LoadBrief(brief)
			}
			if err != nil {
				return err
			}
			if name := filepath.Base(args[0]); r.Agent == "" && slices.Contains(clients.Names(), name) {
				r.Agent = name
			}
			r.Agent, a.quiet = cmp.Or(r.Agent, defaultAgent), r.Server
			exit, err := a.runSandboxed(cmd.Context(), r, args)
			if err == nil {
				exit.Repeat()
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&brief, "brief", "", "the task's brief, in this `file`")
	flags.StringVar(&r.Agent, "agent", "", "the agent's `name` (default: the client's, or \"agent\")")
	projectFlag(cmd, &r.Project)
	openingFlags(cmd, &r.Openings)
	flags.StringVar(&r.Run, "scheduled", "", "be the scheduled run with this id")
	_ = flags.MarkHidden("scheduled")
	flags.StringVar(&server, "server", "", "confine an MCP server, whose entry has this sandbox, as JSON")
	_ = flags.MarkHidden("server")
	return cmd
}

func openingFlags(cmd *cobra.Command, o *config.Openings) {
	cmd.Flags().StringArrayVar(&o.Read, "read", nil, "also let it read this `path`")
	cmd.Flags().StringArrayVar(&o.Write, "write", nil, "also let it change this `path`")
	cmd.Flags().StringArrayVar(&o.Env, "env", nil, "also pass it the variable of this `name`")
}

// locateOpenings reads paths as a command line means them: from the working directory.
func locateOpenings(o *config.Openings) (err error) {
	for _, paths := range [][]string{o.Read, o.Write} {
		for i, path := range paths {
			if _, err := os.Stat(path); err != nil {
				return usagef("cannot open %q to the sandbox: %w", path, errors.Unwrap(err))
			} else if paths[i], err = filepath.Abs(path); err != nil {
				return err
			}
		}
	}
	o.Check(func(message string, at ...string) { err = usagef("--%s: %s", at[0], message) })
	return err
}

func (a *app) runSandboxed(ctx context.Context, r api.SandboxRequest, command []string) (exit sandbox.Exit, err error) {
	if sandbox.Door() != "" {
		return exit, errInSandbox
	} else if r.Project, err = findProject(r.Project); err != nil {
		return exit, err
	} else if o := sandbox.Probe(ctx, r.Project); o != nil {
		return exit, fmt.Errorf("nothing was run, because %s.\n%s", o.Why, o.Remedy)
	}
	dir, _ := findProject("")
	if _, inside := scope.Within(dir, r.Project); !inside && r.Server {
		r.Openings.Read = append(r.Openings.Read, dir)
	} else if !inside {
		dir = r.Project
	}
	if found, err := exec.LookPath(command[0]); err == nil {
		r.Program, _ = filepath.Abs(found)
	}
	r.Env = clientEnvironment()
	h, err := a.home()
	if err != nil {
		return exit, err
	}
	c, err := a.connect(ctx)
	if err != nil {
		return exit, err
	}
	// From here a signal is the command's, and the gateway must go on serving it.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer a.clearUp(serving, h, c)
	plan, alive, err := a.claimSandbox(ctx, h, c, r)
	defer sandbox.Release(alive)
	if err == nil {
		r.Task = plan.Task
		opened := make(chan error, 1)
		go a.keepServed(serving, c, r, opened)
		err = cmp.Or(<-opened, ctx.Err())
	}
	if err == nil {
		exit, err = plan.Run(command, dir, alive)
	}
	for _, path := range exit.Unguarded {
		a.warn(fmt.Sprintf("%q was replaced from outside during the run, and the command could reach it from then on; check it", path))
	}
	if err != nil {
		return exit, fmt.Errorf("nothing was run: %w", err)
	}
	return exit, nil
}

func (a *app) claimSandbox(ctx context.Context, h home.Home, c *api.Client, r api.SandboxRequest) (*sandbox.Plan, *os.File, error) {
	runs := sandbox.Runs(h.SandboxRuns())
	unlock, err := runs.Lock()
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	started, err := api.StartSandbox.Call(ctx, c, r)
	if err != nil {
		return nil, nil, err
	}
	for _, warning := range started.Warnings {
		a.warn(warning)
	}
	alive, err := runs.Claim(&started.Plan)
	return &started.Plan, alive, err
}

// keepServed holds the sandbox's sockets open. If the gateway goes, it waits for the next, and starts none.
func (a *app) keepServed(ctx context.Context, c *api.Client, r api.SandboxRequest, opened chan<- error) {
	for ; ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
		served := false
		for _, err := range api.ServeSandbox.Call(ctx, c, r) {
			if served = served || err == nil; opened != nil {
				opened <- err
				opened = nil
			}
		}
		if opened != nil {
			opened <- errors.New("the gateway has stopped")
			return
		} else if served && ctx.Err() == nil && !r.Server {
			a.warn(`the gateway has stopped, so the sandbox has no network and no tools until it runs again; "remit task list" starts it`)
		}
	}
}

// clearUp needs no gateway. Without one, the next to start ends the task.
func (a *app) clearUp(ctx context.Context, h home.Home, c *api.Client) {
	_, notes, err := sandbox.Runs(h.SandboxRuns()).Sweep()
	if err != nil {
		notes = append(notes, "cannot clear up after the sandbox: "+err.Error())
	}
	for _, note := range notes {
		a.warn(note)
	}
	_, _ = api.EndSandboxes.Call(ctx, c, api.None{})
}
