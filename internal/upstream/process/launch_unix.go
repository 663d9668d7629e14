//go:build unix

package process

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// launch starts a keeper, which starts the command. The keeper reports two lines: the command's
// process id or the reason it has none, and later how it ended.
func (p *Process) launch(path string, spec Spec, stdout, stderr *os.File) error {
	self, err := executable()
	if err != nil {
		return err
	}
	reads, writes, err := pipes(2)
	if err != nil {
		return err
	}
	lifeline, reports := writes[0], reads[1]
	keeper := &exec.Cmd{
		Path: self, Args: append([]string{"remit", keeperMark, path}, spec.Args...), Env: spec.Env, Dir: spec.Dir,
		Stdin: p.input, Stdout: stdout, Stderr: stderr, ExtraFiles: []*os.File{reads[0], writes[1]},
		// A session of its own lets the keeper survive a signal to the gateway's whole group.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	err = keeper.Start()
	closeAll(keeper.ExtraFiles...)
	if err != nil {
		closeAll(lifeline, reports)
		return err
	}
	lines := bufio.NewScanner(reports)
	lines.Scan()
	pid, err := strconv.Atoi(lines.Text())
	if err != nil {
		closeAll(lifeline, reports)
		_ = keeper.Wait() // the line says more than the status
		return errors.New(cmp.Or(lines.Text(), "its keeper ended at once"))
	}
	p.pid, p.end = pid, func() { lifeline.Close() }
	go func() {
		defer close(p.gone)
		defer reports.Close()
		lines.Scan()
		p.status = cmp.Or(lines.Text(), "its keeper was killed")
		close(p.exited)
		if keeper.Wait() != nil {
			_ = syscall.Kill(-pid, syscall.SIGKILL) // the keeper did not finish its work
		}
	}()
	return nil
}

// AwaitRead returns once the command has read all that was written to it, or ctx has ended.
func (p *Process) AwaitRead(ctx context.Context) {
	raw, err := p.input.SyscallConn()
	for unread := 0; err == nil; {
		err = raw.Control(func(fd uintptr) { unread, _ = unix.IoctlGetInt(int(fd), unreadBytes) })
		if unread == 0 || closedWithin(ctx.Done(), 100*time.Millisecond) {
			return
		}
	}
}
