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
	"strings"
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
func (p *Plan) Run(command []string, dir string, alive *os.File) (exit Exit, _ error) {
	replaced := p.Layout.watchGuards()
	defer func() { exit.Unguarded = replaced() }()
	env, prepareErr := p.prepare(linuxDoor, p.Layout.Home)
	prepareErr = errors.Join(prepareErr, p.excludePlaceholders(), p.maskGitConfigs())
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
		if name, inside := strings.CutPrefix(held.Path, p.Layout.Project+"/"); held.Text != nil && inside && !within(held.Path, p.Layout.Repository) {
			names = fmt.Appendf(names, "\n/%s\n", name)
		}
	}
	list, all := filepath.Join(p.Layout.Repository, "info", "exclude"), p.Layout.byPath()
	if info, err := os.Stat(list); names == nil || err != nil || !info.Mode().IsRegular() || resolve(list) != list || all.access(list) != Writable {
		return nil //nolint:nilerr // there is no list to add to
	}
	text, err := os.ReadFile(list)
	return errors.Join(err, p.showInstead(list, "exclude", append(text, names...)))
}

func (p *Plan) maskGitConfigs() (err error) {
	for i, path := range p.Layout.GitConfigs {
		text := smallFile(path, maxGitConfig)
		if masked := withoutCredentials(text); masked != text {
			err = errors.Join(err, p.showInstead(path, fmt.Sprint("gitconfig-", i), []byte(masked)))
		}
	}
	return err
}

// showInstead mounts a text, which it keeps in the door under a name, in the place of a file.
func (p *Plan) showInstead(path, name string, text []byte) error {
	all := p.Layout.byPath()
	all[path] = Mount{Path: path, Source: filepath.Join(p.Door, name), Access: ReadOnly}
	p.Layout.Mounts = all.sorted()
	return os.WriteFile(all[path].Source, text, 0o600)
}

func (l *Layout) byPath() mounts {
	all := mounts{}
	for _, m := range l.Mounts {
		all[m.Path] = m
	}
	return all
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
