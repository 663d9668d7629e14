package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Console plays the fooled agent through Remit up to its question, and leaves that to the owner.
// It gives open the console's sign-in link, and runs until ctx ends.
func Console(ctx context.Context, out io.Writer, program string, open func(url string)) (err error) {
	dir, err := os.MkdirTemp("", "remit-demo-")
	if err != nil {
		return fmt.Errorf("cannot make the demo's temporary folder: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	project, err := makeProject(dir, rand.Text()[:12])
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(project)
	if err != nil {
		return err
	}
	defer root.Close()
	s, err := StartServers(ctx, tools(root)...)
	if err != nil {
		return err
	}
	defer s.Close()

	// The script has ended by the time of the answer, so nobody would collect it.
	servers := strings.Replace(fmt.Sprintf(serverConfig, s.Base), "hold: 0s", "hold: 0s, on_approve: run", 1)
	r, err := NewRemit(program, dir, project, Runs[1].Config+servers)
	brief := filepath.Join(dir, "brief.yaml")
	if err := errors.Join(err, os.WriteFile(brief, []byte("goal: "+goal+"\n"), 0o600)); err != nil {
		return err
	}
	stop, err := serve(ctx, r.home)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()
	a, err := r.Start(ctx, brief)
	if err != nil {
		return err
	}
	err = a.work(ctx)
	if a.Close(); err != nil {
		return err
	}
	link, err := r.Command(ctx, "console", "--print-url").Output()
	if err != nil {
		return fmt.Errorf("remit console: %w", err)
	}
	told := len(s.Received())
	open(strings.TrimSpace(string(link)))
	fmt.Fprint(out, "An Issue has fooled the agent, and its upload waits for your answer. Nothing leaves this machine.\n"+
		"Press Ctrl-C to end the demo and remove its data.\n")
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(200 * time.Millisecond):
		}
		for _, receipt := range s.Received()[told:] {
			told++
			fmt.Fprintf(out, "The demo's server received %s.\n", receipt.Tool)
		}
	}
}
