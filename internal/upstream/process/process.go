// Package process runs a server's command so that nothing it starts can outlive the gateway.
package process

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

// grace is how long a server gets to leave after each request: end of input, then SIGTERM.
const grace = time.Second

// A Spec says what to run.
type Spec struct {
	Command string
	Args    []string
	Env     []string // the complete environment
	Dir     string
}

// A Process is a running command with all its descendants.
type Process struct {
	// The gateway's ends of the pipes. The caller reads Stdout and Stderr to their end and closes them.
	Stdin, Stdout, Stderr *os.File

	pid    int      // of the command, on Unix
	input  *os.File // the server's end of Stdin, held to see whether it reads
	end    func()   // begins to end the tree
	stop   sync.Once
	status string
	exited chan struct{}
	gone   chan struct{}
}

// Start runs the command.
func Start(spec Spec) (*Process, error) {
	if spec.Dir != "" {
		if info, err := os.Stat(spec.Dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("the working directory %q is not a folder: create it, or correct the server's cwd", spec.Dir)
		}
	}
	path, err := find(spec)
	if err != nil {
		return nil, err
	}
	reads, writes, err := pipes(3)
	if err != nil {
		return nil, err
	}
	defer closeAll(writes[1:]...)
	p := &Process{
		Stdin: writes[0], Stdout: reads[1], Stderr: reads[2], input: reads[0],
		exited: make(chan struct{}), gone: make(chan struct{}),
	}
	spec.Env = append([]string{}, spec.Env...) // a nil environment would inherit the gateway's
	if err := p.launch(path, spec, writes[1], writes[2]); err != nil {
		closeAll(append(reads, p.Stdin)...)
		return nil, fmt.Errorf("cannot start %s: %w", path, err)
	}
	return p, nil
}

// Exited is closed once the command itself has ended. Its descendants are then being ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Success is the Status of a command that ended well.
const Success = "exit status 0"

// Status waits for the command to end and says how it did.
func (p *Process) Status() string {
	<-p.exited
	return p.status
}

// Stop closes the command's input and returns when it and all its descendants are gone.
func (p *Process) Stop() {
	p.stop.Do(func() {
		p.end()
		closeAll(p.input, p.Stdin)
	})
	<-p.gone
}

func pipes(n int) (reads, writes []*os.File, err error) {
	for range n {
		r, w, err := os.Pipe()
		if err != nil {
			closeAll(append(reads, writes...)...)
			return nil, nil, errors.Join(errors.New("cannot make a pipe for the server"), err)
		}
		reads, writes = append(reads, r), append(writes, w)
	}
	return reads, writes, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		f.Close()
	}
}

// closedWithin reports whether done is closed before the time is up.
func closedWithin(done <-chan struct{}, d time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(d):
		return false
	}
}
