package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"remit/internal/config"
)

// A Pinner gives the package that a server's launcher would download now, with its exact version.
type Pinner func(s *config.Server) (string, error)

func (p *Plan) pin(name string, s *config.Server, pin Pinner) {
	at := slices.Index(s.Args, s.Unpinned())
	if pin == nil || s.Unpinned() == "" || at < 0 {
		return
	}
	if exact, err := pin(s); err != nil {
		p.note("%s runs whichever version of %s is newest, because %v.", name, s.Unpinned(), err)
	} else {
		s.Args[at] = exact
	}
}

const lookupTime = 20 * time.Second

var (
	// A range is the owner's own choice, and anything else may not come from a registry.
	latestPackage = regexp.MustCompile(`^((?:@[\w.-]+/)?\w[\w.-]*)(?:@latest)?$`)
	exactVersion  = regexp.MustCompile(`^(?:[\w.-]+==)?(\d+\.\d+[\w.+-]*)$`)
)

// Latest asks the launcher's own package manager, so that the owner's registry settings hold.
func Latest(ctx context.Context, s *config.Server) (string, error) {
	parts := latestPackage.FindStringSubmatch(s.Unpinned())
	if parts == nil || slices.ContainsFunc(s.Args[:slices.Index(s.Args, s.Unpinned())], takesValue) {
		return "", errors.New("its command says more than a package's name")
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	cmd, joint := exec.CommandContext(ctx, "npm", "view", parts[1], "version"), "@"
	if launcher := s.Launcher(); launcher == "uvx" || launcher == "pipx" {
		cmd, joint = exec.CommandContext(ctx, "uv", "pip", "compile", "-", "--no-deps", "--no-build", "--no-header", "--no-annotate", "--quiet"), "=="
		cmd.Stdin = strings.NewReader(parts[1])
	}
	cmd.Dir, _ = os.UserHomeDir() // a project must not choose the registry
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	version := exactVersion.FindStringSubmatch(strings.TrimSpace(string(out)))
	if err != nil {
		return "", fmt.Errorf("%s could not look it up (%w)", cmd.Args[0], err)
	} else if version == nil {
		return "", fmt.Errorf("%s named no version", cmd.Args[0])
	}
	return parts[1] + joint + version[1], nil
}

// takesValue finds the flags that name another package or registry.
func takesValue(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return slices.Contains([]string{"-p", "--package", "--from", "--spec", "--registry", "--index", "--index-url", "--default-index"}, name)
}
