package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"remit/internal/action"
	"remit/internal/policy"
	"remit/internal/policy/scope"
)

// MaxMounts keeps a sandbox within the number of arguments that bubblewrap takes.
const MaxMounts = 1500

// How deep a folder is searched for denied and secret files.
const (
	whole     = -1
	toolDepth = 2 // a toolchain holds very many files, and keeps its credentials near the top
)

// A Site is what a layout is made from. Its paths are absolute.
type Site struct {
	policy.Places
	Project     string
	State       string   // the folder that stands in for the user's home
	Program     string   // the command's file, if it was found
	Search      []string // PATH
	Read, Write []string // what the owner has opened besides
	Settings    []Setting
	Rules       *policy.Confinement
	Stuck       func(scope.Path) action.Labels
}

type survey struct {
	Site
	Layout Layout
	mounts mounts
	depth  map[string]int    // of the folders to search
	guards map[string]Access // the most that may be done with a path, whatever opens it
	named  map[string]bool   // the files that the owner opened by name

	worktrees, gitConfigs, gitHooks []string // git's records of linked worktrees, and what its settings name
}

// Survey works out what a sandbox sees: the system and the user's tools, its project, and a home of
// its own. Nothing else is there, so nothing else needs searching for secrets or sockets.
func Survey(site Site) (*Layout, error) {
	s := &survey{Site: site, mounts: mounts{}, depth: map[string]int{}, guards: map[string]Access{}, named: map[string]bool{}}
	s.UserHome = cmp.Or(resolve(s.UserHome), s.UserHome)
	s.Layout.Project, s.Layout.Home, s.Layout.State = s.Project, s.UserHome, s.State
	s.findRepository()
	s.openSystem()
	s.openTools()
	if err := s.openOwn(); err != nil {
		return nil, err
	}
	s.openSettings()
	s.showWorktrees()
	s.followGitConfig()
	s.search()
	s.protectSettings()
	s.applyGuards()
	s.listGitConfigs()
	if s.mounts.access(s.Binary) == Hidden {
		s.mount(s.Binary, ReadOnly)
	}
	if s.mounts.access(s.Project) == Hidden {
		return nil, fmt.Errorf("the project %s is itself denied or secret", s.Project)
	} else if s.Layout.Mounts = s.mounts.sorted(); len(s.mounts) > MaxMounts {
		return nil, fmt.Errorf(`%d files would each need a mount of their own, and the limit is %d; name whole folders, as "./src/**" does, in the brief and in deny rules. "remit labels clear" frees what a secret task wrote`, len(s.mounts), MaxMounts)
	}
	return &s.Layout, nil
}

// resolve gives a path without links, or "" if nothing is there.
func resolve(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	return resolved
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (s *survey) mount(path string, access Access) {
	s.mounts[path] = Mount{Path: path, Source: path, Access: access, Folder: isFolder(path)}
}

// show makes a path readable under the name given, if it exists.
func (s *survey) show(path string, depth int) {
	source := resolve(path)
	if source == "" || within(s.UserHome, source) || within(source, s.Home) {
		return
	}
	if s.mounts.access(source) == Hidden {
		s.mount(source, ReadOnly)
		s.depth[source] = depth
	}
	if source != path && s.mounts.access(path) == Hidden && !slices.ContainsFunc(s.Layout.Links, func(l Link) bool { return within(path, l.Path) }) {
		s.Layout.Links = append(s.Layout.Links, Link{path, source})
	}
}
