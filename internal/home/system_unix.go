//go:build unix

package home

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"syscall"
)

var systemVariables []string

// shortDir holds the sockets of homes with long paths. Every process must arrive at the same one,
// so TMPDIR has no say.
func shortDir() string { return "/tmp/remit-" + strconv.Itoa(os.Geteuid()) }

// private reports whether a file is this user's and closed to others.
func private(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid() && info.Mode().Perm()&0o077 == 0
}

func nobodyListens(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOTSOCK) || errors.Is(err, syscall.ECONNRESET)
}

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
