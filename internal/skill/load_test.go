package skill

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"remit/internal/action"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write makes a skill that is named after its folder.
func write(t *testing.T, base, name, rest string) string {
	t.Helper()
	dir := filepath.Join(base, name)
	must(t, errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, ManifestName), []byte("name: "+name+"\ngoal: Work.\n"+rest), 0o600)))
	return Resolve(base, name)
}

func refused(t *testing.T, dir, want string) {
	t.Helper()
	if _, err := Load(dir); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestFaultsHaveTheirPlace(t *testing.T) {
	for rest, want := range map[string]string{
		"requests:\n  tools: [a.b, a.b, nodot]": `:4:21: "nodot" can never match`,
		"requests:\n  hosts:\n":                 `:4:3: "hosts" has no value`,
		"requests: {sources: [x]}":              `:3:12: unknown key "sources"`,
		"requests: {autonomy: destroy}":         ":3:12: autonomy stops at send",
		"effects: {emit: x}":                    `:3:11: unknown key "emit"`,
		"dependencies: [../gone]":               ":3:16: ../gone: cannot read the folder",
		"dependencies: [.]":                     ":3:16: .: the dependencies form a cycle: a → a",
		"#" + strings.Repeat("x", maxManifest):  "a manifest may be 64 KiB",
	} {
		refused(t, write(t, t.TempDir(), "a", rest), want)
	}
	refused(t, write(t, t.TempDir(), "a b", ""), `:1:1: a skill needs a "name"`)
}

func TestDependenciesAddRequestsAndLimits(t *testing.T) {
	base := t.TempDir()
	write(t, base, "d", "requests: {tools: [s.*], forbid: [s.wipe], autonomy: read}")
	write(t, base, "b", "dependencies: [../d]")
	write(t, base, "c", "dependencies: [../d]")
	s, err := Load(write(t, base, "a", "requests: {tools: [t.x], autonomy: send}\ndependencies: [../b, ../c]"))
	must(t, err)
	b := s.Brief
	if len(s.Parts) != 4 || !slices.Equal(b.Tools, []string{"t.x", "s.*"}) || !slices.Equal(b.Forbid, []string{"s.wipe"}) || b.Autonomy != action.Read {
		t.Errorf("%d parts, and %+v", len(s.Parts), b)
	}
	if b.Paths == nil || b.Hosts == nil || b.Recipients == nil {
		t.Errorf("a list that was left out would be inherited: %#v", b)
	}
}

func TestDepthIsLimitedOnEveryWay(t *testing.T) {
	base := t.TempDir()
	top := write(t, base, "s0", "")
	for i := 1; i <= MaxDepth; i++ {
		top = write(t, base, fmt.Sprint("s", i), fmt.Sprintf("dependencies: [../s%d]", i-1))
	}
	_, err := Load(top)
	must(t, err)
	refused(t, write(t, base, "a", fmt.Sprintf("dependencies: [../s4, ../s%d]", MaxDepth)), "8 levels deep")
}

func TestFolderIsBounded(t *testing.T) {
	sized := func(dir string, size int64, names ...string) (err error) {
		for _, name := range names {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), nil, 0o600), os.Truncate(filepath.Join(dir, name), size))
		}
		return err
	}
	for want, spoil := range map[string]func(dir string) error{
		"up: a link must be":   func(dir string) error { return os.Symlink("..", filepath.Join(dir, "up")) },
		"loop: a link must be": func(dir string) error { return os.Symlink("loop", filepath.Join(dir, "loop")) },
		"big: a skill's file":  func(dir string) error { return sized(dir, MaxFileSize+1, "big") },
		"64 MiB in all":        func(dir string) error { return sized(dir, MaxFileSize, "a", "b", "c", "d") },
		"may lie 32 deep":      func(dir string) error { return os.MkdirAll(dir+strings.Repeat("/d", maxNesting+1), 0o700) },
		"5000 files": func(dir string) (err error) {
			for i := range MaxEntries {
				err = errors.Join(err, sized(dir, 0, fmt.Sprint(i)))
			}
			return err
		},
	} {
		dir := write(t, t.TempDir(), "a", "")
		must(t, spoil(dir))
		refused(t, dir, want)
	}
}

func TestHashSeesLinksAndModes(t *testing.T) {
	dir := write(t, t.TempDir(), "a", "")
	link, file := filepath.Join(dir, "link"), filepath.Join(dir, "run")
	must(t, errors.Join(os.WriteFile(file, nil, 0o600), os.Symlink(".", link)))
	for want, change := range map[string]func() error{
		"link was changed": func() error { return errors.Join(os.Remove(link), os.Symlink("run", link)) },
		"run was changed":  func() error { return os.Chmod(file, 0o700) },
	} {
		before, err := Load(dir)
		must(t, errors.Join(err, change()))
		after, err := Load(dir)
		must(t, err)
		if got := changes(before.contents(), after.contents()); got != want || before.Hash == after.Hash {
			t.Errorf("got %q, want %q and another hash", got, want)
		}
	}
}
