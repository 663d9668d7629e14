package sandbox

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"remit/internal/action"
	"remit/internal/policy/scope"
)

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
		if s.guards[name] = ReadOnly; filepath.Base(name) == "config" && kind.IsRegular() && isSetting(name, false) {
			s.gitConfigs = append(s.gitConfigs, name) // a submodule's, or a nested repository's
		}
	case within(name, s.Project) && s.mounts.access(name) == ReadOnly && s.Rules.Writes(path, kind.IsDir()):
		s.mount(name, Writable)
	}
	if !kind.IsDir() || depth == 0 {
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
	s.protectGit()
	for _, setting := range s.Settings {
		s.protect(setting.Source, nil)
	}
	s.protect(s.Binary, nil)
}

func (s *survey) installed(program string) bool {
	return filepath.Base(s.Program) == program || onPath(program, s.Search)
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
