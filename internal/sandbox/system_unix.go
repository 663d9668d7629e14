//go:build unix

package sandbox

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// hold takes a lock that lasts until every copy of the file is closed, or fails at once.
func hold(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	} else if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// changedSince goes by the one time that a program cannot set.
func changedSince(path string, t time.Time) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil && !time.Unix(stat.Ctim.Unix()).Before(t)
}

// forwarded are the signals that are meant for the command.
var forwarded = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}

func exitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{Code: 128 + int(status.Signal()), Signal: status.Signal()}
	}
	return Exit{Code: status.ExitStatus()}
}

// Repeat ends this process as the command ended, so that a shell which waits for it does what it would have.
func (e Exit) Repeat() {
	if number, ok := e.Signal.(syscall.Signal); ok { // Go itself answers most signals with a stack trace, or not at all
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", number, e.Code)}, nil)
	}
	os.Exit(e.Code)
}
