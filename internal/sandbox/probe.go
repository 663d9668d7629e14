package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// An Obstacle says why there is no sandbox, and what would give one.
type Obstacle struct{ Why, Remedy string }

const (
	probeTime      = 10 * time.Second
	appArmorSwitch = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
)

// findBubblewrap passes over the project's folders on PATH, where an agent could have left one of its own.
func findBubblewrap(project string) string {
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		program, err := exec.LookPath(filepath.Join(folder, "bwrap"))
		inProject := project != "" && project != "/" && (within(folder, project) || within(resolve(program), project))
		if err == nil && filepath.IsAbs(folder) && !inProject {
			return program
		}
	}
	return ""
}

// Probe starts an empty sandbox, since only that shows that the kernel allows one. It gives nil if that works.
func Probe(ctx context.Context, project string) *Obstacle {
	if runtime.GOOS == "darwin" {
		if out, err := exec.CommandContext(ctx, seatbeltProgram, "-p", "(version 1)(allow default)", "/usr/bin/true").CombinedOutput(); err != nil {
			return &Obstacle{fmt.Sprintf("Seatbelt cannot start a sandbox (%v): %.200s", err, strings.TrimSpace(string(out))), "Run Remit outside any other sandbox."}
		}
		return nil
	} else if runtime.GOOS != "linux" {
		return &Obstacle{"Remit knows no sandbox on " + runtime.GOOS, "Use your client's own sandbox, or a Linux container."}
	}
	program := findBubblewrap(project)
	if program == "" {
		return &Obstacle{"bubblewrap is not installed", `Install the package "bubblewrap".`}
	}
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	out, err := exec.CommandContext(ctx, program, slices.Concat(isolation,
		[]string{"--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", program, "--version"})...).CombinedOutput()
	if err == nil {
		return nil
	}
	o := &Obstacle{
		fmt.Sprintf("bubblewrap cannot start a sandbox (%v): %.200s", err, strings.TrimSpace(string(out))),
		"Allow unprivileged user namespaces. In a container, that is a setting of the container's.",
	}
	if strings.Contains(string(out), "Unknown option") {
		o.Remedy = "Install bubblewrap 0.8 or later."
	} else if setting, _ := os.ReadFile(appArmorSwitch); strings.TrimSpace(string(setting)) == "1" {
		o.Remedy = fmt.Sprintf(`AppArmor restricts user namespaces. As root, put "abi <abi/4.0>, profile bwrap %s flags=(unconfined) { userns, }" `+
			`in /etc/apparmor.d/bwrap, and run "systemctl reload apparmor".`, program)
	}
	return o
}
