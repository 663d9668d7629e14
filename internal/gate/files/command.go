package files

import (
	"bufio"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"remit/internal/policy/scope"
	"remit/internal/policy/shell"
)

// Used is what a command's files stand for.
type Used struct {
	Paths  []scope.Path // each file in order, and then what globs, folders and copies add
	Filled []scope.Path // those that get content
}

// Use resolves a command's files. The sources are what it would put Into a place.
func Use(files, sources []shell.File) (u Used, err error) {
	var more []scope.Path
	for _, f := range files {
		own, _ := look(f.Path)
		u.Paths = append(u.Paths, own)
		names, err := matches(f)
		for _, name := range names {
			var found []scope.Path
			if err == nil {
				found, err = expand(name, f.Use, sources)
			}
			if f.Use >= shell.Write {
				u.Filled = append(u.Filled, found...)
			}
			if more = append(more, found...); len(more) > MaxEntries {
				return u, errTooMany
			}
		}
		if err != nil {
			return u, err
		}
	}
	u.Paths = append(u.Paths, more...)
	return u, nil
}

// Guess resolves words that may be no paths at all, so no fault counts.
func Guess(files []shell.File) (paths []scope.Path) {
	var more []scope.Path
	for _, f := range files {
		own, _ := look(filepath.Clean(f.Path))
		if paths = append(paths, own); f.Glob && len(more) < MaxEntries {
			names, _ := matches(f)
			for _, name := range names[1:] {
				path, _ := look(name)
				more = append(more, path)
			}
		}
	}
	return append(paths, more...)
}

// look takes a path that cannot be examined as it is written. The shell could not follow it either.
func look(written string) (path scope.Path, isFolder bool) {
	path, info, err := Resolve(written)
	if err != nil {
		return scope.NewPath(written, written), false
	}
	return path, info != nil && info.IsDir()
}

// matches gives a file's own path, and then those that the shell could put in its place.
func matches(f shell.File) ([]string, error) {
	names := []string{filepath.Clean(f.Path)}
	if !f.Glob || f.Use == shell.Name {
		return names, nil
	}
	// The folders that exist are no pattern, whatever their names hold.
	base := filepath.Dir(names[0])
	for _, err := os.Stat(base); err != nil && base != filepath.Dir(base); _, err = os.Stat(base) {
		base = filepath.Dir(base)
	}
	pattern, _ := filepath.Rel(base, names[0])
	err := doublestar.GlobWalk(os.DirFS(base), filepath.ToSlash(pattern), func(name string, _ fs.DirEntry) error {
		if names = append(names, filepath.Join(base, name)); len(names) > MaxEntries {
			return errTooMany
		}
		return nil
	}, doublestar.WithNoHidden(), doublestar.WithNoFollow())
	if errors.Is(err, doublestar.ErrBadPattern) { // which the shell leaves as it is
		err = nil
	}
	return names, err
}

func expand(name string, use shell.Use, sources []shell.File) ([]scope.Path, error) {
	path, isFolder := look(name)
	switch {
	case use == shell.Into:
		return landings(path, isFolder, sources)
	case isFolder && (use == shell.ReadAll || use == shell.TouchAll):
		return Survey([]string{name}, "", true)
	}
	return []scope.Path{path}, nil
}

// landings gives each place to which a copy or a move could bring something.
func landings(to scope.Path, isFolder bool, sources []shell.File) (places []scope.Path, err error) {
	for _, source := range sources {
		names, err := matches(source)
		for _, name := range names {
			var inside []scope.Path
			if err == nil {
				inside, err = expand(name, source.Use, nil)
			}
			for _, entry := range inside {
				rest, _ := filepath.Rel(name, entry.Written)
				// Even into a folder that exists, "cp -r from/. to" brings the contents alone.
				if rest != "." || !isFolder {
					places = append(places, below(to, rest))
				}
				if isFolder {
					landing, _ := look(filepath.Join(to.Written, filepath.Base(name), rest))
					places = append(places, landing)
				}
			}
			if len(places) > maxPlaces {
				return nil, errTooManyPlaces
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return places, nil
}

var (
	// nameEnd matches what searches put between a file's name and its line. A name can hold the same.
	nameEnd = regexp.MustCompile(`:|-\d+\b`)
	colour  = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")
)

// namesIn gives what a line of a search could name: "name:", "name-12-" or "File: name".
func namesIn(line string) (names []string) {
	if name, found := strings.CutPrefix(line, "File: "); found {
		return []string{name}
	}
	const most = 8
	line = colour.ReplaceAllString(line, "")
	for _, at := range nameEnd.FindAllStringIndex(line, most) {
		if names = append(names, line[:at[0]]); line[at[0]] == ':' && at[0] > 1 { // and not after a drive's letter
			break
		}
	}
	return names
}

// Searched gives the files under some folders that a search's output names.
func Searched(output string, folders []string) (paths []scope.Path) {
	met := map[string]bool{}
	lines := bufio.NewScanner(strings.NewReader(output))
	for lines.Buffer(nil, len(output)+1); lines.Scan(); {
		names := namesIn(string(lines.Bytes()[:min(len(lines.Bytes()), scope.MaxPath)]))
		for i := range len(names) * len(folders) {
			name, folder := names[i/len(folders)], folders[i%len(folders)]
			written := filepath.Clean(name)
			if !filepath.IsAbs(name) {
				written = filepath.Join(folder, name)
			}
			if !met[written] {
				met[written] = true
				if path, info, err := Resolve(written); err == nil && info != nil && !info.IsDir() {
					paths = append(paths, path)
				}
			}
		}
	}
	return paths
}
