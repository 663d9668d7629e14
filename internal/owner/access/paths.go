package access

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"remit/internal/gate/files"
	"remit/internal/policy"
	"remit/internal/policy/grant"
	"remit/internal/policy/scope"
)

// maxPaths is how many paths a suggestion lists before it names folders in their place.
const maxPaths = 50

// A pathSet gathers the paths of a suggestion.
type pathSet struct {
	policy   *policy.Policy
	subject  subject
	projects map[string]*projectPaths
}

type projectPaths struct {
	at    scope.Places
	whole map[string]bool // by absolute path: whether what is inside it counts too
}

func newPathSet(p *policy.Policy, s subject) *pathSet {
	return &pathSet{p, s, map[string]*projectPaths{}}
}

// add takes a deed's paths, unless the grant does not hold one of them.
func (ps *pathSet) add(d *deed) bool {
	p, g := ps.projects[d.project], ps.subject.grant
	if p == nil {
		links := files.Links(ps.policy.Bases(ps.subject.policyTask(d.project)))
		p = &projectPaths{scope.Places{Project: d.project, UserHome: ps.policy.Spec.Places.UserHome, Links: links}, map[string]bool{}}
		ps.projects[d.project] = p
	}
	found := map[string]bool{}
	for _, name := range d.paths {
		resolved, info, err := files.Resolve(name)
		if err != nil || g.Path(resolved, p.at) != grant.Granted {
			return false
		}
		// To change a folder is to change all that is in it.
		whole := d.effect.Changes() && info != nil && info.IsDir() && g.Whole(resolved, p.at)
		found[resolved.Written], found[resolved.Real] = whole, whole
	}
	for name, whole := range found {
		p.whole[name] = p.whole[name] || whole
	}
	return true
}

func (ps *pathSet) patterns() (all []string) {
	for _, p := range ps.projects {
		p.gather(ps.subject.grant)
		for name, whole := range p.whole {
			name = filepath.ToSlash(name)
			// The project itself, without its content, can be named only from its parent.
			if rest, ok := scope.Within(name, filepath.ToSlash(p.at.Project)); ok && (rest != "" || whole) {
				name = strings.TrimSuffix("./"+rest, "/")
			}
			all = append(all, scope.QuotePath(name, whole))
		}
	}
	return distinct(all)
}

// gather names folders in place of what is in them, the deepest and fullest first, until few paths are left.
func (p *projectPaths) gather(g *grant.Grant) {
	deepest := 0
	for name := range p.whole {
		deepest = max(deepest, strings.Count(filepath.ToSlash(name), "/"))
	}
	for depth := deepest; depth > 1 && len(p.whole) > maxPaths; depth-- {
		inside := map[string][]string{}
		for name := range p.whole {
			if steps := strings.Split(filepath.ToSlash(name), "/"); len(steps) >= depth {
				folder := filepath.FromSlash(path.Clean(strings.Join(steps[:depth], "/")))
				inside[folder] = append(inside[folder], name)
			}
		}
		folders := slices.Sorted(maps.Keys(inside))
		slices.SortStableFunc(folders, func(a, b string) int { return len(inside[b]) - len(inside[a]) })
		for _, folder := range folders {
			if len(p.whole) <= maxPaths || len(inside[folder]) < 2 {
				break
			} else if p.mayName(g, folder) {
				for _, name := range inside[folder] {
					delete(p.whole, name)
				}
				p.whole[folder] = true
			}
		}
	}
}

// mayName reports whether the grant holds all of a folder, and the folder is not the user's home or above the project.
func (p *projectPaths) mayName(g *grant.Grant, folder string) bool {
	_, holdsHome := scope.Within(filepath.ToSlash(p.at.UserHome), filepath.ToSlash(folder))
	below, _ := scope.Within(filepath.ToSlash(p.at.Project), filepath.ToSlash(folder))
	resolved, _, err := files.Resolve(folder)
	return err == nil && !holdsHome && below == "" && g.Whole(resolved, p.at)
}
