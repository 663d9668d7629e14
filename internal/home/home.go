// Package home is the directory that holds one gateway's config, store, keys and sockets.
package home

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Variable is the environment variable that names the home.
const Variable = "REMIT_HOME"

// A Home is the place of one gateway.
type Home struct {
	Dir string // absolute, with links resolved
}

// Find gives the home that flag names, else REMIT_HOME, else ~/.remit. It need not exist yet.
func Find(flag string) (Home, error) {
	dir := cmp.Or(flag, os.Getenv(Variable), "~/.remit")
	// No shell stands between a client's settings and Remit to expand this.
	if rest, ok := strings.CutPrefix(filepath.ToSlash(dir), "~/"); ok {
		user, err := os.UserHomeDir()
		if err != nil {
			return Home{}, fmt.Errorf("cannot find Remit's home (%w); pass --home or set %s", err, Variable)
		}
		dir = filepath.Join(user, rest)
	}
	resolved, err := filepath.Abs(dir)
	if err == nil {
		resolved, err = resolve(resolved)
	}
	if err != nil {
		return Home{}, fmt.Errorf("cannot use %q as Remit's home: %w", dir, err)
	}
	if info, err := os.Stat(resolved); err == nil && !info.IsDir() {
		return Home{}, fmt.Errorf("cannot use %q as Remit's home: it is a file; name a directory", dir)
	}
	return Home{Dir: resolved}, nil
}

// resolve follows the links in as much of path as exists.
func resolve(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		resolved, err = resolve(parent)
		resolved = filepath.Join(resolved, filepath.Base(path))
	}
	return resolved, err
}

// Create makes the home if it is missing, and closes it to other users.
func (h Home) Create() error {
	if err := os.MkdirAll(h.Dir, 0o700); err != nil {
		return fmt.Errorf("cannot create Remit's home: %w", err)
	}
	info, err := os.Stat(h.Dir)
	switch {
	case err != nil || private(info):
		return err
	case info.Mode()&fs.ModeSticky != 0:
		return fmt.Errorf("%q is shared with other users; name a directory of its own as Remit's home", h.Dir)
	}
	if err := os.Chmod(h.Dir, 0o700); err != nil {
		return fmt.Errorf("cannot close Remit's home to other users (%w); name a directory that you own", err)
	}
	return nil
}

func (h Home) path(name string) string { return filepath.Join(h.Dir, name) }

// Config is the path of the config file.
func (h Home) Config() string { return h.path("remit.yaml") }

// Store is the path of the SQLite store.
func (h Home) Store() string { return h.path("remit.db") }

// LogFile is where a gateway that Start began prints.
func (h Home) LogFile() string { return h.path("gateway.log") }

// AuditHead is the path of the audit log's head outside the store.
func (h Home) AuditHead() string { return h.path("audit.head") }
