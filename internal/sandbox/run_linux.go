package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"
)

// The files that bubblewrap gets after the standard ones.
const (
	controlFD = 3 + iota // the inner process gets its orders and signals here, and says how the command ended
	filterFD
	aliveFD
)

// Run runs a command in the sandbox, on this process's standard files. The sandbox holds a copy of
// alive until all its processes are gone.
func (p *Plan) Run(command []string, dir string, alive *os.File) (Exit, error) {
	env, prepareErr := p.prepare(linuxDoor, p.Layout.Home)
	prepareErr = errors.Join(prepareErr, p.excludePlaceholders())
	rules, filterErr := filterFile()
	pair, pairErr := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err := errors.Join(prepareErr, filterErr, pairErr); err != nil {
		return Exit{}, err
	}
	control, inner := os.NewFile(uintptr(pair[0]), "control"), os.NewFile(uintptr(pair[1]), "control")
	defer control.Close()
	cmd := exec.Command(findBubblewrap(p.Layout.Project), slices.Concat(isolation, p.bubblewrap(), []string{
		"--seccomp", strconv.Itoa(filterFD), "--sync-fd", strconv.Itoa(aliveFD), "--chdir", dir, "--", p.Binary, innerMark,
	}, command)...)
	// Bubblewrap's own environment can be read from inside.
	cmd.Env, cmd.ExtraFiles = []string{}, []*os.File{inner, rules, alive}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	// At a terminal the command stays in this job, so that its keys, its size and pipes work as ever.
	if tty, err := os.Open("/dev/tty"); err == nil {
		defer tty.Close()
		defer keepForeground(tty)()
	} else {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	}

	runtime.LockOSThread() // the sandbox dies with the thread that started it
	defer runtime.UnlockOSThread()
	given := orders{env, p.Ports, p.AnyPort, signal.Ignored(syscall.SIGHUP)}
	signal.Ignore(forwarded...) // which bubblewrap inherits; one of them would end it, and the command with it
	err := cmd.Start()
	signals := make(chan os.Signal, len(forwarded))
	signal.Notify(signals, forwarded...)
	_, _ = inner.Close(), rules.Close()
	if err != nil {
		return Exit{}, err
	}
	go func() {
		text, _ := json.Marshal(given, lax)       // strings and numbers
		_, _ = fmt.Fprintf(control, "%s\n", text) // if that fails, the sandbox has ended
		for s := range signals {
			_, _ = control.Write([]byte{byte(s.(syscall.Signal))})
		}
	}()
	reports := bufio.NewScanner(control)
	started := reports.Scan()
	reports.Scan()
	err = cmd.Wait()
	if status, unsaid := strconv.Atoi(reports.Text()); unsaid == nil {
		return exitOf(syscall.WaitStatus(status)), nil
	} else if started {
		return exitOf(cmd.ProcessState.Sys().(syscall.WaitStatus)), nil
	}
	return Exit{}, fmt.Errorf("bubblewrap ended early: %w", err)
}

// excludePlaceholders shows git a longer list of what to ignore, so that no commit takes a placeholder in.
func (p *Plan) excludePlaceholders() error {
	var names []byte
	for _, held := range p.placeholders {
		if held.Text != nil && filepath.Dir(held.Path) == p.Layout.Project {
			names = fmt.Appendf(names, "\n/%s\n", filepath.Base(held.Path))
		}
	}
	list, longer := filepath.Join(p.Layout.Repository, "info", "exclude"), filepath.Join(p.Door, "exclude")
	all := mounts{}
	for _, m := range p.Layout.Mounts {
		all[m.Path] = m
	}
	if info, err := os.Stat(list); names == nil || err != nil || !info.Mode().IsRegular() || resolve(list) != list || all.access(list) != Writable {
		return nil //nolint:nilerr // there is no list to add to
	}
	text, err := os.ReadFile(list)
	all[list] = Mount{Path: list, Source: longer, Access: ReadOnly}
	p.Layout.Mounts = all.sorted()
	return errors.Join(err, os.WriteFile(longer, append(text, names...), 0o600))
}

func filterFile() (*os.File, error) {
	program, err := filter()
	if err != nil {
		return nil, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	_, err = w.Write(program)
	return r, errors.Join(err, w.Close())
}

// keepForeground gives a function that takes the terminal back. A shell inside takes it for its own
// jobs, and cannot return it to a group that it cannot see.
func keepForeground(tty *os.File) (restore func()) {
	foreground := func() int {
		group, _ := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
		return group
	}
	own := unix.Getpgrp()
	held := foreground() == own
	return func() {
		if group := foreground(); held && group > 0 && group != own && errors.Is(unix.Kill(-group, 0), unix.ESRCH) {
			signal.Ignore(syscall.SIGTTOU)
			_ = unix.IoctlSetPointerInt(int(tty.Fd()), unix.TIOCSPGRP, own)
		}
	}
}
