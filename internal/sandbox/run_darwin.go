package sandbox

import (
	"errors"
	"maps"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
)

// RunInner does nothing on this system.
func RunInner() {}

// Run runs a command under Seatbelt, on this process's standard files.
func (p *Plan) Run(command []string, dir string, _ *os.File) (Exit, error) {
	p.Door = resolve(p.Door) // Seatbelt matches real paths, and /tmp is a link
	env, err := p.prepare(p.Door, p.Layout.State)
	scratch := filepath.Join(p.Layout.State, ".tmp")
	if err = errors.Join(err, os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)); err != nil {
		return Exit{}, err
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return Exit{}, err
	}
	defer l.Close()
	go relay(l, filepath.Join(p.Door, ProxySocket), "")
	maps.Copy(env, proxyVariables(l.Addr().String(), true)) // localhost is the machine's own here
	env["TMPDIR"] = scratch

	cmd := exec.Command(seatbeltProgram, append([]string{"-p", p.Seatbelt(l.Addr().(*net.TCPAddr).Port), "--"}, command...)...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, environ(env), os.Stdin, os.Stdout, os.Stderr
	signals := make(chan os.Signal, len(forwarded))
	signal.Notify(signals, forwarded...)
	if err := cmd.Start(); err != nil {
		return Exit{}, err
	}
	tty, noTerminal := os.Open("/dev/tty")
	defer tty.Close()
	go func() {
		for s := range signals {
			if noTerminal != nil || s != syscall.SIGINT && s != syscall.SIGQUIT { // a terminal sends those to the command too
				_ = cmd.Process.Signal(s)
			}
		}
	}()
	_ = cmd.Wait() // the status says it all
	return exitOf(cmd.ProcessState.Sys().(syscall.WaitStatus)), nil
}
