//go:build unix

package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// keeperMark is the first argument of a keeper. The command's path and arguments follow.
const keeperMark = "--keep-server"

// The keeper's pipes to the gateway.
const (
	lifelineFD = 3 // ends when the gateway closes it or dies
	reportsFD  = 4
)

// RunKeeper returns at once unless this process was started as a keeper. A keeper runs one command
// on its own standard files, ends the command's whole tree when the command or the lifeline ends,
// and exits.
func RunKeeper() {
	if len(os.Args) > 2 && os.Args[1] == keeperMark {
		syscall.Exit(keep(os.Args[2:]))
	}
}

func keep(command []string) int {
	syscall.CloseOnExec(lifelineFD)
	syscall.CloseOnExec(reportsFD)
	lifeline, reports := os.NewFile(lifelineFD, "lifeline"), os.NewFile(reportsFD, "reports")
	signalled := make(chan os.Signal, 1)
	signal.Notify(signalled, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	adoptOrphans()
	pid, err := syscall.ForkExec(command[0], command, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		fmt.Fprintf(reports, "%v; check that it is a program for this system, or a script whose #! line names one\n", err)
		return 1
	}
	fmt.Fprintln(reports, pid)
	closeAll(os.Stdin, os.Stdout) // so that the gateway sees the server close its own

	exited, gone, released := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		reap(pid, func(status string) {
			fmt.Fprintln(reports, status)
			close(exited)
		})
		close(gone)
	}()
	go func() {
		_, _ = io.Copy(io.Discard, lifeline) // an error is an end too
		close(released)
	}()
	select {
	case <-exited:
	case <-signalled:
	case <-released: // the command's input was closed with the lifeline
		closedWithin(exited, grace)
	}
	signalUnder(os.Getpid(), pid, syscall.SIGTERM)
	// Killing is repeated to catch what was forked meanwhile. It is bounded because a process
	// that changed its user cannot be killed.
	wait := grace
	for tries := 0; tries < 100 && !closedWithin(gone, wait); tries++ {
		signalUnder(os.Getpid(), pid, syscall.SIGKILL)
		wait = 20 * time.Millisecond
	}
	return 0
}

// reap collects children until none is left and the command's group is empty.
func reap(command int, exited func(status string)) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			for syscall.Kill(-command, 0) == nil {
				time.Sleep(10 * time.Millisecond)
			}
			return
		case pid != command:
		case status.Signaled():
			exited("signal: " + status.Signal().String())
		default:
			exited(fmt.Sprint("exit status ", status.ExitStatus()))
		}
	}
}
