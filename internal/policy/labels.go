package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"remit/internal/action"
	"remit/internal/policy/contract"
	"remit/internal/policy/scope"
)

// CredentialFiles are secret unless the config's labels name one of them in full. The .env files
// are listed one by one, so that .env.example and its like are not.
var CredentialFiles = strings.Fields(`
	**/.env **/.env.local **/.env.*.local **/.env.dev **/.env.development **/.env.test **/.env.testing **/.env.ci
	**/.env.qa **/.env.stage **/.env.staging **/.env.preview **/.env.prod **/.env.production **/.env.live
	**/.env.secret **/.env.secrets **/.env.keys **/.env.bak **/.env.backup **/.env.old **/.envrc **/.dev.vars
	**/.git-credentials **/.config/git/credentials **/.netrc **/_netrc **/.pgpass **/.pypirc **/.vault-token ~/.npmrc
	**/id_rsa **/id_dsa **/id_ecdsa **/id_ed25519 **/.ssh/** **/.aws/** **/.azure/** **/.gnupg/** **/.kube/**
	**/.config/gcloud/** **/.config/gh/hosts.yml **/.docker/config.json **/.cargo/credentials*
	**/.claude/.credentials.json **/.codex/auth.json **/.gemini/oauth_creds.json **/Library/Keychains/**`)

var credentials = scope.Paths(parseAll(CredentialFiles, scope.ParsePathPattern, new(problems)))

type pathLabel struct {
	spec  LabelSpec
	paths scope.Paths
	exact scope.Paths // those with no wildcard
}

func compileLabels(specs []LabelSpec, found *problems) []pathLabel {
	var labels []pathLabel
	for i, spec := range specs {
		at := []string{"labels", fmt.Sprint(i)}
		if len(spec.Paths) == 0 || spec.Class == 0 && spec.Trust == "" {
			found.fail(errors.New("a label needs paths, and a class or a trust"), at...)
		}
		l := pathLabel{spec: spec, paths: parseAll(spec.Paths, scope.ParsePathPattern, found, append(at, "paths")...)}
		l.exact = slices.DeleteFunc(slices.Clone(l.paths), func(p scope.PathPattern) bool { return strings.ContainsAny(p.String(), "*?[") })
		labels = append(labels, l)
	}
	return labels
}

// A FileLabel is what is known of one file's content.
type FileLabel struct {
	// Floor holds whatever else is said: what tasks have written there, and what the config raises.
	Floor action.Labels
	// Class and Trusted are the config's word, which stands in for a contract's.
	Class   action.Class
	Trusted bool
	// Released is the class at which this very content was released. It overrides all the others.
	Released   action.Class
	Credential bool
}

// Over gives the labels of the file when it is read by a tool that returns those given.
func (l FileLabel) Over(returns action.Labels) action.Labels {
	if returns.Class != action.Secret {
		returns.Class = cmp.Or(l.Class, returns.Class)
	}
	returns.Influenced = returns.Influenced && !l.Trusted
	if returns = returns.Join(l.Floor); l.Released != 0 {
		returns.Class = min(returns.Class, l.Released)
	}
	return returns
}

// Label gives what is known of the file at a position in the facts' Paths and then Guessed.
func (p *Policy) Label(t *Task, f Facts, i int) FileLabel {
	path, at := f.At(i), p.places(t, f.Links)
	l := FileLabel{Floor: f.Stuck[i], Released: f.Released[i], Credential: credentials.Touches(path, at)}
	for _, entry := range p.labels {
		covers := entry.paths.Covers(path, at)
		if !covers && !entry.paths.Touches(path, at) {
			continue
		}
		l.Floor = l.Floor.Join(action.Labels{Class: entry.spec.Class, Influenced: entry.spec.Trust == contract.Untrusted})
		if covers {
			l.Class, l.Trusted = max(l.Class, entry.spec.Class), l.Trusted || entry.spec.Trust == contract.Trusted
		}
		if entry.spec.Class != 0 && slices.ContainsFunc(entry.exact, func(e scope.PathPattern) bool { return e.Base(at) == path.Real }) {
			l.Credential = false
		}
	}
	if l.Credential {
		l.Floor.Class = action.Secret
	}
	return l
}

// At gives the path at a position in Paths and then Guessed.
func (f Facts) At(i int) scope.Path {
	if i < len(f.Paths) {
		return f.Paths[i]
	}
	return f.Guessed[i-len(f.Paths)]
}

// ResultLabels gives the labels of whatever a call returns, and the file that raised them, if one did.
func (p *Policy) ResultLabels(t *Task, c *Call, f Facts) (labels action.Labels, file string) {
	if c.Parts != nil {
		for part, facts := range c.Each(f) {
			if own, by := p.ResultLabels(t, part, facts); labels.Join(own) != labels {
				labels, file = labels.Join(own), by
			}
		}
		return labels, file
	}
	returns := c.Contract.Returns
	if c.Contract.Spec.Returns.Receipt {
		return returns, ""
	}
	// Only a result that can hold nothing but files is as open as they are.
	if onlyFiles := len(f.Paths) > 0 && len(c.URLs) == 0 && !c.Contract.Effect.Changes(); !onlyFiles {
		labels = returns
	}
	for i := range len(f.Paths) + len(f.Guessed) {
		if raised := labels.Join(p.Label(t, f, i).Over(returns)); raised != labels {
			labels, file = raised, f.At(i).Written
		}
	}
	return labels, file
}

// attached gives the labels of the files that a call could send. One of which nothing is known is private.
func (p *Policy) attached(t *Task, c *Call, f Facts) (labels action.Labels) {
	for i := range f.Paths {
		if l := p.Label(t, f, i); c.Contract.Effect > action.Write {
			labels = labels.Join(l.Over(action.Labels{Class: action.Private}))
		} else {
			labels = labels.Join(l.Over(action.Labels{Class: action.Public}))
		}
	}
	return labels
}

// A Checker is a compiled CheckerSpec.
type Checker struct {
	Name string
	CheckerSpec
	paths scope.Paths
}

// Files lists what the checker's program is made of, as far as its entry shows: the command, and
// each argument that is an absolute path. A command with no folder is found on PATH.
func (c Checker) Files() (files []string) {
	for _, word := range append([]string{c.Command}, c.Args...) {
		if _, value, ok := strings.Cut(word, "="); ok && strings.HasPrefix(word, "-") {
			word = value
		}
		if path := filepath.Clean(word); filepath.IsAbs(path) && path != filepath.Dir(path) {
			files = append(files, path)
		}
	}
	return files
}

// locate makes a word absolute if it begins at the user's home, or leads out of Remit's, where a checker runs.
func locate(word string, at Places) string {
	if rest, ok := strings.CutPrefix(word, "~/"); ok {
		return filepath.Join(at.UserHome, rest)
	} else if strings.HasPrefix(filepath.ToSlash(filepath.Clean(word)), "../") {
		return filepath.Join(at.Home, word)
	}
	return word
}

func compileCheckers(specs map[string]CheckerSpec, at Places, found *problems) []Checker {
	var checkers []Checker
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		c := Checker{Name: name, CheckerSpec: specs[name], paths: parseAll(specs[name].Paths, scope.ParsePathPattern, found, "checkers", name, "paths")}
		c.Command, c.Args = locate(c.Command, at), nil
		for _, arg := range specs[name].Args {
			c.Args = append(c.Args, locate(arg, at))
		}
		if c.Class = cmp.Or(c.Class, action.Public); c.Command == "" {
			found.fail(errors.New("a checker needs a command"), "checkers", name)
		} else if strings.Contains(c.Command+strings.Join(c.Args, " "), "${project}") {
			found.fail(errors.New("a checker cannot come from ${project}, which agents write; keep it in Remit's home"), "checkers", name)
		} else if c.Class == action.Secret {
			found.fail(errors.New("a checker lowers a class, to public or private"), "checkers", name, "class")
		}
		checkers = append(checkers, c)
	}
	return checkers
}

// Checkers gives the config's checkers.
func (p *Policy) Checkers() []Checker { return p.checkers }

// CheckersFor gives the checkers that run when the task reads a path.
func (p *Policy) CheckersFor(t *Task, f Facts, i int) []Checker {
	return slices.DeleteFunc(slices.Clone(p.checkers), func(c Checker) bool { return !c.paths.Covers(f.At(i), p.places(t, f.Links)) })
}
