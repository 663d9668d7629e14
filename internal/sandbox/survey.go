package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
}

// Survey works out what a sandbox sees: the system and the user's tools, its project, and a home of
// its own. Nothing else is there, so nothing else needs searching for secrets or sockets.
func Survey(site Site) (*Layout, error) {
	s := &survey{Site: site, mounts: mounts{}, depth: map[string]int{}, guards: map[string]Access{}, named: map[string]bool{}}
	s.UserHome = cmp.Or(resolve(s.UserHome), s.UserHome)
	s.Layout.Project, s.Layout.Home, s.Layout.State = s.Project, s.UserHome, s.State
	s.openSystem()
	s.openTools()
	if err := s.openOwn(); err != nil {
		return nil, err
	}
	s.openSettings()
	s.search()
	s.protectSettings()
	s.applyGuards()
	if s.mounts.access(s.Project) == Hidden {
		return nil, fmt.Errorf("the project %s is itself denied or secret", s.Project)
	} else if s.Layout.Mounts = s.mounts.sorted(); len(s.mounts) > MaxMounts {
		return nil, fmt.Errorf(`%d files would each need a mount of their own, and the limit is %d; name whole folders, as "./src/**" does, in the brief and in deny rules`, len(s.mounts), MaxMounts)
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

func (s *survey) openSystem() {
	s.mounts[s.UserHome] = Mount{Path: s.UserHome, Source: s.State, Access: Writable, Folder: true}
	for _, folder := range systemFolders {
		s.show(folder, 0)
	}
	for _, path := range slices.Concat(systemSecrets, []string{s.Home}, listeningSockets()) {
		if path = resolve(path); path != "" {
			s.guards[path] = Hidden
		}
	}
}

// listeningSockets matter because a read-only mount does not keep anyone from connecting.
func listeningSockets() (paths []string) {
	table, _ := os.ReadFile("/proc/net/unix") // elsewhere the profile denies them all
	for line := range strings.Lines(string(table)) {
		if _, path, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); ok {
			if info, err := os.Stat("/" + path); err == nil && info.Mode()&fs.ModeSocket != 0 {
				paths = append(paths, "/"+path)
			}
		}
	}
	return paths
}

func (s *survey) openTools() {
	for _, name := range toolchains {
		s.show(filepath.Join(s.UserHome, name), toolDepth)
	}
	programs := []string{s.Program}
	for _, folder := range s.Search {
		if !filepath.IsAbs(folder) {
			s.Layout.Search = append(s.Layout.Search, folder)
		} else if folder = resolve(folder); folder != "" {
			s.Layout.Search = append(s.Layout.Search, folder)
			s.show(cmp.Or(s.installation(folder), folder), toolDepth)
			entries, _ := os.ReadDir(folder) // what cannot be listed has no links to follow
			for _, entry := range entries {
				if entry.Type()&fs.ModeSymlink != 0 {
					programs = append(programs, filepath.Join(folder, entry.Name()))
				}
			}
		}
	}
	for _, program := range programs {
		if file := resolve(program); program != "" && file != "" && s.mounts.access(file) == Hidden && !isFolder(file) {
			s.show(cmp.Or(s.installation(filepath.Dir(file)), file), toolDepth)
		}
	}
	s.show(s.Binary, 0)
}

// installation gives the folder that holds the libraries of the programs in another, or "".
func (s *survey) installation(folder string) string {
	if before, _, ok := strings.Cut(folder+"/", "/node_modules/"); ok {
		return before + "/node_modules"
	}
	parent := filepath.Dir(folder)
	if name := filepath.Base(folder); name != "bin" && name != "sbin" && name != "shims" ||
		within(s.UserHome, parent) || within(s.Project, parent) || parent == filepath.Join(s.UserHome, ".local") {
		return ""
	} else if isFolder(filepath.Join(parent, "lib")) || isFolder(filepath.Join(parent, "libexec")) {
		return parent
	}
	return ""
}

// openOwn opens the project, and what the owner has named.
func (s *survey) openOwn() error {
	own := map[string]Access{s.Project: ReadOnly}
	for place := range s.Rules.Granted() {
		if place = resolve(place); place != "" && !within(place, s.Project) && !within(s.UserHome, place) && !within(place, s.Home) {
			own[place] = ReadOnly
		}
	}
	for access, paths := range [][]string{ReadOnly: s.Read, Writable: s.Write} {
		for _, written := range paths {
			if path := resolve(written); path != "" {
				s.show(written, whole)
				own[path], s.named[path] = Access(access), !isFolder(path)
			}
		}
	}
	for path, access := range own {
		if path == s.UserHome || path == filepath.Dir(path) || within(path, s.Home) {
			return fmt.Errorf("%s cannot be opened to a sandbox, which must not hold the whole machine, your whole home or Remit's; use a folder of its own", path)
		}
		if access == Writable { // a tool's folder inside it is no exception
			maps.DeleteFunc(s.mounts, func(other string, _ Mount) bool {
				return within(other, path) && !within(other, s.UserHome) || within(other, path) && within(path, s.UserHome)
			})
		}
	}
	maps.DeleteFunc(s.mounts, func(path string, _ Mount) bool { return within(path, s.Project) && path != s.UserHome })
	for path, access := range own {
		s.mount(path, access)
		if s.depth[path] = whole; s.named[path] {
			delete(s.guards, path)
		}
	}
	// A granted folder that is not there yet could not be made in a read-only one.
	for place, folder := range s.Rules.Granted() {
		_, err := os.Lstat(place)
		if parent := filepath.Dir(place); folder && errors.Is(err, fs.ErrNotExist) && resolve(parent) == parent && within(parent, s.Project) {
			if path := scope.NewPath(place, place); s.Rules.Writes(path, true) && !s.Rules.Hides(path, s.Stuck(path)) && !s.Rules.Freezes(path) && !isSetting(place, true) {
				s.mounts[place] = Mount{Path: place, Source: place, Access: Writable, Folder: true}
				s.Layout.Placeholders = append(s.Layout.Placeholders, Placeholder{Path: place})
			}
		}
	}
	return nil
}

func (s *survey) openSettings() {
	for _, setting := range s.Settings {
		path, source := filepath.Join(s.UserHome, setting.Name), resolve(setting.Source)
		switch {
		case s.mounts.access(path) != Hidden: // the owner has opened the real folder
		case source == "" || setting.Copied || within(source, s.Home):
			s.Layout.Settings = append(s.Layout.Settings, setting)
		case source == path:
			s.mount(path, ReadOnly)
			s.depth[path] = whole
		default:
			s.show(source, whole)
			s.Layout.Links = append(s.Layout.Links, Link{path, source})
		}
	}
}

// search goes through all that is shown, for what the policy hides or freezes and the grant opens.
func (s *survey) search() {
	for _, anchor := range s.Rules.Anchors() {
		if anchor = resolve(anchor); anchor == "" {
			continue
		} else if s.mounts.access(anchor) != Hidden {
			s.depth[anchor] = whole
		}
		for path, m := range s.mounts {
			if within(path, anchor) && m.Source == path {
				s.depth[path] = whole
			}
		}
	}
	for _, m := range slices.Sorted(maps.Keys(s.depth)) {
		if info, err := os.Lstat(m); err == nil {
			s.visit(m, info.Mode().Type(), s.depth[m])
		}
	}
}

func (s *survey) visit(name string, kind fs.FileMode, depth int) {
	path := scope.NewPath(name, name)
	switch guard, guarded := s.guards[name]; {
	case name == s.UserHome || guarded && guard == Hidden:
		return
	case kind&fs.ModeSymlink != 0:
		if target := resolve(name); target != "" && !s.named[target] && s.Rules.Hides(path, action.Labels{}) {
			s.guards[target] = Hidden
		} else if isSetting(name, isFolder(name)) || s.Rules.Freezes(path) {
			s.protect(name, nil)
		}
		return
	case !s.named[name] && (kind&^fs.ModeDir != 0 || s.Rules.Hides(path, s.Stuck(path))): // a socket or a pipe leads out
		s.guards[name] = Hidden
		return
	case isSetting(name, kind.IsDir()) || s.Rules.Freezes(path) && !s.guarded(filepath.Dir(name)):
		s.guards[name] = ReadOnly
	case within(name, s.Project) && s.mounts.access(name) == ReadOnly && s.Rules.Writes(path, kind.IsDir()):
		s.mount(name, Writable)
	}
	if !kind.IsDir() || depth == 0 || strings.HasSuffix(name, "/.git/objects") && s.mounts.access(name) == Writable {
		return
	}
	entries, err := os.ReadDir(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.guards[name] = Hidden // what it holds is unknown, and its owner could open it
		return
	}
	for _, entry := range entries {
		if next := filepath.Join(name, entry.Name()); s.depth[next] != whole { // that gets a search of its own
			s.visit(next, entry.Type(), max(depth-1, whole))
		}
	}
}

// guarded reports whether a path, or a folder above it, is hidden or frozen.
func (s *survey) guarded(path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, ok := s.guards[path]; ok {
			return true
		}
	}
	return false
}

func (s *survey) protectSettings() {
	for _, name := range projectSettings {
		if empty, ok := emptySettings[name]; ok && s.installed(empty.client) {
			s.protect(filepath.Join(s.Project, name), &empty.text)
		} else {
			s.protect(filepath.Join(s.Project, name), nil)
		}
	}
	// opencode stops if it finds its folder without this file, and cannot make it.
	if folder := filepath.Join(s.Project, ".opencode"); slices.Contains(s.Layout.Placeholders, Placeholder{Path: folder}) && s.installed("opencode") {
		s.Layout.Placeholders = append(s.Layout.Placeholders, Placeholder{filepath.Join(folder, ".gitignore"), new("*\n")})
	}
	for name, text := range gitSettings {
		s.protect(filepath.Join(s.Project, ".git", name), &text)
	}
	for _, setting := range s.Settings {
		s.protect(setting.Source, nil)
	}
	s.protect(s.Binary, nil)
}

func (s *survey) installed(program string) bool {
	return filepath.Base(s.Program) == program ||
		slices.ContainsFunc(s.Layout.Search, func(folder string) bool { return resolve(filepath.Join(folder, program)) != "" })
}

// protect keeps a path as it is, and keeps it from being made if it is missing.
func (s *survey) protect(path string, text *string) {
	at, rest := string(filepath.Separator), strings.Split(path, string(filepath.Separator))
	for hops := 0; len(rest) > 0 && hops < 40; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		open := s.mounts.access(at) == Writable && !s.guarded(next)
		info, err := os.Lstat(next)
		switch {
		case err != nil && !open:
			return
		case err != nil:
			if len(rest) > 0 {
				text = nil
			}
			s.mounts[next] = Mount{Path: next, Source: next, Access: ReadOnly, Folder: text == nil}
			s.guards[next], s.Layout.Placeholders = ReadOnly, append(s.Layout.Placeholders, Placeholder{next, text})
			return
		case info.Mode()&fs.ModeSymlink != 0:
			target, _ := os.Readlink(next) // it was there a moment ago
			if link := (Link{next, target}); open && !slices.Contains(s.Layout.Watched, link) {
				s.Layout.Watched = append(s.Layout.Watched, link)
			}
			if hops++; filepath.IsAbs(target) {
				at = string(filepath.Separator)
			}
			rest = append(strings.Split(target, string(filepath.Separator)), rest...)
		case len(rest) == 0 || !info.IsDir():
			if _, known := s.guards[next]; !known {
				s.guards[next] = ReadOnly
			}
			return
		default:
			at = next
		}
	}
}

// applyGuards comes last, so that nothing which opens a path can undo it.
func (s *survey) applyGuards() {
	for _, path := range slices.Sorted(maps.Keys(s.guards)) {
		most := s.guards[path]
		for inner, m := range s.mounts {
			if within(inner, path) && m.Source == inner && m.Access > most && (most == ReadOnly || !s.named[inner]) {
				delete(s.mounts, inner)
				if s.mounts.access(inner) != most && most == ReadOnly {
					s.mount(inner, most)
				}
			}
		}
		if s.mounts.access(path) > most {
			s.mount(path, most)
		}
	}
	s.Layout.Placeholders = slices.DeleteFunc(s.Layout.Placeholders, func(p Placeholder) bool { return s.mounts.access(p.Path) == Hidden })
	// A link can be made only where the real files are not.
	s.Layout.Links = slices.DeleteFunc(s.Layout.Links, func(l Link) bool { m := s.mounts.at(l.Path); return m.Path != "" && m.Source == m.Path })
}
