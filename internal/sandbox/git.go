package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"remit/internal/policy/scope"
)

// gitPointer gives the place that one of git's one-line files names, or "".
func gitPointer(file, prefix string) string {
	text := smallFile(file, scope.MaxPath)
	if text == "" {
		return ""
	}
	path, _ := scope.Absolute(strings.TrimSpace(strings.TrimPrefix(text, prefix)), filepath.Dir(file), "")
	return resolve(path)
}

// smallFile gives the text of a plain file, or "".
func smallFile(path string, most int64) string {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > most {
		return ""
	}
	text, _ := os.ReadFile(path) // then it says nothing
	return string(text)
}

// findRepository opens the repository of a project that is one of its worktrees. The repository's
// own record must agree, since the project's word alone could be an agent's.
func (s *survey) findRepository() {
	s.Layout.Repository = filepath.Join(s.Project, ".git")
	own := gitPointer(s.Layout.Repository, "gitdir:")
	common := filepath.Dir(filepath.Dir(own))
	if own == "" || filepath.Base(common) != ".git" || gitPointer(filepath.Join(own, "gitdir"), "") != s.Layout.Repository {
		return
	}
	if s.Layout.Repository = common; s.Rules.Writes(scope.NewPath(s.Project, s.Project), true) {
		s.Write = append(slices.Clip(s.Write), common)
	} else {
		s.Read = append(slices.Clip(s.Read), common)
	}
}

// followGitConfig finds the files and the hooks that git's settings name.
func (s *survey) followGitConfig() {
	for _, name := range []string{".gitconfig", ".config/git/config"} {
		s.readGitConfig(filepath.Join(s.UserHome, name), true)
	}
	s.readGitConfig(filepath.Join(s.Layout.Repository, "config"), false)
	for _, record := range s.worktrees {
		s.readGitConfig(filepath.Join(record, "config.worktree"), false)
	}
}

// Only the user's own settings open anything. A repository's may have come with it.
func (s *survey) readGitConfig(path string, own bool) {
	if slices.Contains(s.gitConfigs, path) || len(s.gitConfigs) > MaxMounts {
		return
	}
	s.gitConfigs = append(s.gitConfigs, path)
	own = own && !s.agentWritten(path)
	open := func(file string) {
		if info, err := os.Stat(file); own && err == nil && info.Mode().IsRegular() && !s.agentWritten(file) {
			s.show(file, 0)
		}
	}
	open(path)
	for key, value := range gitEntries(smallFile(resolve(path), maxGitConfig)) {
		named := func(from string) string {
			place, _ := scope.Absolute(value, from, s.UserHome)
			return place
		}
		switch {
		case value == "" || named(s.Project) == "":
		case key == "include.path" || key == "includeif.path":
			s.readGitConfig(named(filepath.Dir(path)), own)
		case key == "core.excludesfile" || key == "core.attributesfile":
			open(named(s.Project))
		case key == "core.hookspath" && !within(s.Project, named(s.Project)):
			s.gitHooks = append(s.gitHooks, named(s.Project))
		}
	}
}

func (s *survey) protectGit() {
	for name, text := range gitSettings {
		s.protect(filepath.Join(s.Layout.Repository, name), &text)
	}
	for _, hooks := range append(s.gitHooks, filepath.Join(s.Layout.Repository, "hooks")) {
		s.protect(hooks, nil)
	}
	for _, config := range s.gitConfigs {
		s.protect(config, new(""))
	}
}

// showWorktrees shows the one file by which git knows that a worktree is there. It would prune the
// index and HEAD of one that it cannot see.
func (s *survey) showWorktrees() {
	folder := filepath.Join(s.Layout.Repository, "worktrees")
	entries, _ := os.ReadDir(folder) // most have none
	for _, entry := range entries {
		record := filepath.Join(folder, entry.Name())
		if file := gitPointer(filepath.Join(record, "gitdir"), ""); filepath.Base(file) == ".git" && gitPointer(file, "gitdir:") == record {
			s.show(file, 0)
			s.worktrees = append(s.worktrees, record)
		}
	}
}

// listGitConfigs leaves out those that the owner has opened by name.
func (s *survey) listGitConfigs() {
	for _, config := range s.gitConfigs {
		if config = resolve(config); config != "" && !s.named[config] && s.mounts.access(config) != Hidden && !slices.Contains(s.Layout.GitConfigs, config) {
			s.Layout.GitConfigs = append(s.Layout.GitConfigs, config)
		}
	}
}
