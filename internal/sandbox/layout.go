package sandbox

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"remit/internal/policy/scope"
)

// An Access is what a sandbox may do with a path.
type Access uint8

// The kinds of access.
const (
	Hidden Access = iota
	ReadOnly
	Writable
)

// A Mount sets the access to a path, and to all under it that no deeper Mount covers.
type Mount struct {
	Path   string `json:"path"`
	Source string `json:"source"` // what is seen there; usually the path itself
	Access Access `json:"access"`
	Folder bool   `json:"folder"`
}

// A Link is a symbolic link.
type Link struct {
	Path   string `json:"path"`
	Target string `json:"target"`
}

// A Placeholder is made for as long as a sandbox runs, since only what exists can be mounted on.
// It is an empty folder where possible, because git does not see those.
type Placeholder struct {
	Path string  `json:"path"`
	Text *string `json:"text,omitzero"` // nil for a folder; omitempty would make one of an empty file
}

// A Layout is all that a sandbox sees of the file system.
type Layout struct {
	Mounts       []Mount       `json:"mounts"` // each after those above it
	Links        []Link        `json:"links"`  // the system's own, such as /bin
	Placeholders []Placeholder `json:"placeholders"`
	// Watched are links that lead to protected files. Nothing can be mounted on a link, so they are put back afterwards.
	Watched []Link `json:"watched"`
	// GitConfigs are shown without the credentials in them, where one file can stand in for another.
	GitConfigs []string `json:"git_configs"`

	Project    string    `json:"project"`
	Repository string    `json:"repository"` // git's folder for it
	Home       string    `json:"home"`       // the user's, for which State stands in
	State      string    `json:"state"`      // a folder that only sandboxes use
	Settings   []Setting `json:"settings"`   // those that are not mounted, and so begin afresh
	Search     []string  `json:"search"`     // PATH, with links resolved
}

func within(path, folder string) bool {
	_, ok := scope.Within(filepath.ToSlash(path), filepath.ToSlash(folder))
	return ok
}

// mounts are by path.
type mounts map[string]Mount

// at gives the mount that decides a path. The zero Mount hides it.
func (ms mounts) at(path string) Mount {
	for {
		if m, ok := ms[path]; ok || path == filepath.Dir(path) {
			return m
		}
		path = filepath.Dir(path)
	}
}

// access gives what the sandbox may do with the real file at a path.
func (ms mounts) access(path string) Access {
	if m := ms.at(path); m.Source == m.Path {
		return m.Access
	}
	return Hidden
}

func (ms mounts) sorted() (list []Mount) {
	for _, m := range ms {
		list = append(list, m)
	}
	slices.SortFunc(list, func(a, b Mount) int { return cmp.Or(len(a.Path)-len(b.Path), strings.Compare(a.Path, b.Path)) })
	return list
}

// parents gives, for each mount's path, the mount that it lies in.
func (l *Layout) parents() map[string]Mount {
	all, parents := mounts{}, map[string]Mount{}
	for _, m := range l.Mounts {
		parents[m.Path], all[m.Path] = all.at(filepath.Dir(m.Path)), m
	}
	return parents
}

// pins gives, for each writable mount's path, the folders between it and the mounts inside it.
// Renaming one would carry a guarded file to a name that nothing guards.
func (l *Layout) pins() map[string][]string {
	pins := map[string][]string{}
	for path, parent := range l.parents() {
		for dir := filepath.Dir(path); parent.Access == Writable && dir != parent.Path; dir = filepath.Dir(dir) {
			pins[parent.Path] = append(pins[parent.Path], dir)
		}
	}
	for path, dirs := range pins {
		slices.Sort(dirs)
		pins[path] = slices.Compact(dirs)
	}
	return pins
}
