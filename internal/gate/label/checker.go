package label

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"remit/internal/policy"
)

// CheckTime is how long a checker may take when its entry gives no timeout.
const CheckTime = 30 * time.Second

// Identity names a checker as it is configured. What it passed does not outlast a change to that.
func Identity(c policy.Checker) string {
	return c.Name + "@" + Hash(fmt.Appendf(nil, "%q %q %s", c.Command, c.Args, c.Class))[:12]
}

// Program gives the files that a checker which runs in dir is made of. For a command with no folder
// that is its name in each folder of PATH, since a new file in an earlier one would be run instead.
func Program(c policy.Checker, dir string) []string {
	paths := c.Files()
	for _, word := range append([]string{c.Command}, c.Args...) {
		if filepath.IsLocal(word) { // it is in dir, and may be a link out of it
			paths = append(paths, filepath.Join(dir, word))
		}
	}
	if filepath.Base(c.Command) != c.Command {
		return paths
	}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		for _, ending := range append(filepath.SplitList(os.Getenv("PATHEXT")), "") {
			if filepath.IsAbs(folder) {
				paths = append(paths, filepath.Join(folder, c.Command+ending))
			}
		}
	}
	return paths
}

// Check gives content to a checker on standard input. Only exit status 0 passes it. The program
// runs in dir, which no agent can write, and gets none of the gateway's secrets.
func Check(ctx context.Context, c policy.Checker, dir string, content []byte) error {
	limit := cmp.Or(c.Timeout, CheckTime)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it took more than %s", limit))
	defer cancel()
	cmd := exec.CommandContext(ctx, c.Command, c.Args...)
	said := &firstBytes{room: 500}
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, bytes.NewReader(content), said, said, time.Second
	for _, name := range []string{"PATH", "HOME", "LANG", "SystemRoot"} {
		cmd.Env = append(cmd.Env, name+"="+os.Getenv(name))
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the checker %s did not pass it (%w) %s", c.Name, cmp.Or(context.Cause(ctx), err), strings.TrimSpace(said.String()))
	}
	return nil
}

type firstBytes struct {
	strings.Builder
	room int
}

func (b *firstBytes) Write(p []byte) (int, error) {
	b.Builder.Write(p[:min(len(p), max(0, b.room-b.Len()))])
	return len(p), nil
}

// ReadFile reads a file that is to be released or checked.
func ReadFile(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe must not hang the call
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > MaxReleased {
		return nil, errors.Join(err, fmt.Errorf("%s must be one regular file of at most %d MiB", path, MaxReleased>>20))
	}
	return io.ReadAll(io.LimitReader(file, MaxReleased+1))
}
