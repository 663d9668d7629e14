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
	"remit/internal/policy/scope"
)

func (s *survey) openSystem() {
	s.mounts[s.UserHome] = Mount{Path: s.UserHome, Source: s.State, Access: Writable, Folder: true}
	for _, folder := range systemFolders {
		s.show(folder, 0)
	}
	s.depth["/opt"] = toolDepth // applications live there, with their settings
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
		} else if s.agentWritten(folder) {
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
		if file := resolve(program); program != "" && !s.agentWritten(program) && s.mounts.access(file) == Hidden && isProgram(file) {
			s.show(cmp.Or(s.installation(filepath.Dir(file)), file), toolDepth)
		}
	}
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// agentWritten reports whether a path leads through a place that sandboxes write. A link there
// could be an earlier agent's, so it must not open anything.
func (s *survey) agentWritten(path string) bool {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if at := resolve(dir); at == s.Project || at != "" && slices.ContainsFunc(s.Write, func(open string) bool { return resolve(open) == at }) {
			return true
		}
	}
	return false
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
		if s.agentWritten(place) {
			continue
		} else if place = resolve(place); place != "" && !within(place, s.Project) && !within(s.UserHome, place) && !within(place, s.Home) {
			own[place] = ReadOnly
		}
	}
	for access, paths := range [][]string{ReadOnly: s.Read, Writable: s.Write} {
		for _, written := range paths {
			if path := resolve(written); path != "" && path != written && s.agentWritten(written) && !within(path, s.Project) {
				return fmt.Errorf("%s is a link that an agent could have made; if you mean %s, open that", written, path)
			} else if path != "" {
				s.show(written, whole)
				own[path], s.named[path] = Access(access), !isFolder(path)
			}
		}
	}
	for path, access := range own {
		if path == s.UserHome || path == filepath.Dir(path) || within(path, s.Home) {
			return fmt.Errorf("%s cannot be opened to a sandbox, which must not hold the whole machine, your whole home or Remit's; use a folder of its own", path)
		}
		if access == Writable || path == s.Project { // a tool's folder inside it is no exception
			maps.DeleteFunc(s.mounts, func(other string, _ Mount) bool {
				return within(other, path) && (!within(other, s.UserHome) || within(path, s.UserHome))
			})
		}
	}
	for path, access := range own {
		s.mount(path, access)
		if s.depth[path] = whole; s.named[path] {
			delete(s.guards, path)
		}
	}
	for place, folder := range s.Rules.Granted() {
		if folder && s.Rules.Writes(scope.NewPath(place, place), true) && s.makeFolder(place) {
			s.mounts[place] = Mount{Path: place, Source: place, Access: Writable, Folder: true}
		}
	}
	return nil
}

// makeFolder plans a granted folder that is not there yet, since it could not be made in a read-only one.
func (s *survey) makeFolder(place string) bool {
	path, parent := scope.NewPath(place, place), filepath.Dir(place)
	if _, err := os.Lstat(place); !errors.Is(err, fs.ErrNotExist) || !within(parent, s.Project) || within(place, s.Layout.Repository) && !isFolder(s.Layout.Repository) ||
		s.Rules.Hides(path, s.Stuck(path)) || s.Rules.Freezes(path) || isSetting(place, true) || resolve(parent) != parent && !s.makeFolder(parent) {
		return false
	} else if held := (Placeholder{Path: place}); !slices.Contains(s.Layout.Placeholders, held) {
		s.Layout.Placeholders = append(s.Layout.Placeholders, held)
	}
	return true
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
		case !isFolder(source) && !s.Rules.Hides(scope.NewPath(path, source), action.Labels{}):
			s.mounts[path] = Mount{Path: path, Source: source, Access: ReadOnly}
		default:
			s.show(source, whole)
			s.Layout.Links = append(s.Layout.Links, Link{path, source})
		}
	}
}
