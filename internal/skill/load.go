package skill

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"remit/internal/config/yamlfile"
	"remit/internal/policy"
)

// The limits of a skill together with its dependencies. Every call made under it reads all its files.
const (
	MaxDepth        = 8
	MaxDependencies = 64
	MaxEntries      = 5000
	MaxFileSize     = 16 << 20
	MaxSize         = 64 << 20
)

// A Skill is a folder and its dependencies, as they were when read.
type Skill struct {
	Parts []*Part // its own folder, and then each dependency once
	Hash  string
	Brief policy.Brief
}

// A Part is one folder of a skill.
type Part struct {
	Manifest
	Content
}

// Content is all that an acceptance is bound to in one folder.
type Content struct {
	Skill string            `json:"skill"`
	Dir   string            `json:"dir"`   // with links resolved
	Files map[string]string `json:"files"` // a digest of each, by its path in the folder
	Needs map[string]string `json:"needs"` // the folder to which each dependency leads
}

// Resolve gives the one name of a skill's folder. If there is no such folder, it gives the name as written.
func Resolve(base, dir string) string {
	if dir = filepath.FromSlash(dir); !filepath.IsAbs(dir) {
		dir = base + string(filepath.Separator) + dir // not cleaned: ".." after a link leaves the link's target
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return filepath.Clean(dir)
}

// Load reads the skill in a folder that Resolve gave. Faults are of type *yamlfile.Error.
func Load(dir string) (*Skill, error) {
	l := loader{heights: map[string]int{}}
	if err := l.load(dir, nil); err != nil {
		if _, placed := errors.AsType[*yamlfile.Error](err); !placed {
			err = yamlfile.Join(yamlfile.Fault{File: dir, Message: err.Error()})
		}
		return nil, err
	}
	s, sum := &Skill{Parts: l.parts, Brief: briefOf(l.parts...)}, sha256.New()
	if _, err := s.Brief.Scope(); err != nil {
		return nil, yamlfile.Join(yamlfile.Fault{File: filepath.Join(dir, ManifestName), Message: "with its dependencies it requests too much: " + err.Error()})
	}
	for _, part := range s.Parts {
		fmt.Fprintf(sum, "%q %q %q\n", part.Dir, part.Files, part.Needs) // maps print in order
	}
	s.Hash = fmt.Sprintf("%x", sum.Sum(nil))
	return s, nil
}

type loader struct {
	budget
	parts   []*Part
	heights map[string]int // of each finished folder: how many levels of dependencies lie below it
}

// load reads a folder and its dependencies. Above are the parts that led to it.
func (l *loader) load(dir string, above []*Part) error {
	if i := slices.IndexFunc(above, func(p *Part) bool { return p.Dir == dir }); i >= 0 {
		var names []string
		for _, p := range above[i:] {
			names = append(names, p.Name)
		}
		return fmt.Errorf("the dependencies form a cycle: %s → %s", strings.Join(names, " → "), names[0])
	}
	height, known := l.heights[dir]
	switch {
	case len(above)+height > MaxDepth:
		return fmt.Errorf("dependencies may go %d levels deep", MaxDepth)
	case known:
		return nil
	case len(l.parts) > MaxDependencies:
		return fmt.Errorf("a skill may have %d dependencies in all", MaxDependencies)
	}
	files, text, err := l.read(dir)
	if err != nil {
		return err
	}
	m, doc, err := parseManifest(filepath.Join(dir, ManifestName), text)
	if err != nil {
		return err
	} else if i := slices.IndexFunc(l.parts, func(p *Part) bool { return p.Name == m.Name }); i >= 0 {
		return yamlfile.Join(doc.Fault([]string{"name"}, "the skill in "+l.parts[i].Dir+" has this name too"))
	}
	part := &Part{m, Content{Skill: m.Name, Dir: dir, Files: files, Needs: map[string]string{}}}
	l.parts = append(l.parts, part)
	for i, written := range m.Dependencies {
		needed := Resolve(dir, written)
		err := l.load(needed, append(slices.Clip(above), part))
		if _, placed := errors.AsType[*yamlfile.Error](err); placed {
			return err
		} else if err != nil {
			return yamlfile.Join(doc.Fault([]string{"dependencies", strconv.Itoa(i)}, fmt.Sprintf("%.200s: %v", written, err)))
		}
		part.Needs[written], height = needed, max(height, l.heights[needed]+1)
	}
	l.heights[dir] = height
	return nil
}

// plain leaves out the system call and the path, which the message around it gives better.
func plain(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func (s *Skill) contents() (all []Content) {
	for _, part := range s.Parts {
		all = append(all, part.Content)
	}
	return all
}

// changesNamed is how many changes an acceptance's end names.
const changesNamed = 10

// changes says how a skill differs from what was accepted.
func changes(before, after []Content) string {
	var found []string
	for i, was := range before {
		at := slices.IndexFunc(after, func(c Content) bool { return c.Dir == was.Dir })
		if at < 0 {
			continue // the folder that needed it has changed, and says so
		}
		now, where := after[at], ""
		if i > 0 {
			where = " in the dependency " + was.Skill
		}
		compare(was.Needs, now.Needs, func(name, verb string) {
			if verb == "changed" {
				verb = "replaced by " + now.Needs[name]
			}
			found = append(found, fmt.Sprintf("the dependency %s of %s was %s", name, was.Skill, verb))
		})
		compare(was.Files, now.Files, func(name, verb string) { found = append(found, fmt.Sprintf("%s%s was %s", name, where, verb)) })
	}
	if more := len(found) - changesNamed; more > 0 {
		found = append(found[:changesNamed], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(found, "; ")
}

func compare(before, after map[string]string, differs func(name, verb string)) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		switch was, now := before[name], after[name]; {
		case was == "":
			differs(name, "added")
		case now == "":
			differs(name, "removed")
		case was != now:
			differs(name, "changed")
		}
	}
}
