// Package files asks the file system what policy needs to know of a call's paths.
package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/text/unicode/norm"

	"remit/internal/policy/scope"
)

const (
	maxLinks  = 255
	separator = string(filepath.Separator)
)

// Resolve follows every link in an absolute, clean path. For a file that does not exist it resolves
// the nearest existing parent, and it follows a link whose target is missing, as a write would.
// The info is nil if there is no such file.
func Resolve(written string) (path scope.Path, info fs.FileInfo, err error) {
	var via []string
	done, rest := split(written)
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, separator)
		var next string
		next, info, err = lstat(done, name)
		switch {
		case missing(err, name) && strings.Contains(rest, ".."):
			done = next // a link's target can step back out of a missing folder, and into another link
			continue
		case missing(err, name):
			return scope.NewPath(written, filepath.Join(next, rest), via...), nil, nil
		case err != nil:
			return path, nil, fmt.Errorf("%s cannot be examined: %w", written, errors.Unwrap(err))
		case info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0: // Windows calls a junction irregular
			done = next
			continue
		case len(via) == maxLinks:
			return path, nil, fmt.Errorf("%s leads through too many links", written)
		}
		target, err := os.Readlink(next)
		if err != nil && info.Mode()&fs.ModeSymlink == 0 {
			done = next
			continue
		} else if err != nil {
			return path, nil, fmt.Errorf("%s cannot be examined: %w", written, errors.Unwrap(err))
		}
		via = append(via, filepath.Join(next, rest))
		if filepath.IsAbs(target) {
			done, target = split(target)
		}
		rest = target + separator + rest
	}
	if info == nil {
		info, _ = os.Lstat(done)
	}
	return scope.NewPath(written, done, via...), info, nil
}

// missing reports whether err says that there is no such file, or that none could have the name.
func missing(err error, name string) bool {
	const invalidName = syscall.Errno(123) // on Windows
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) ||
		errors.Is(err, syscall.ENAMETOOLONG) && len(name) > 255 || runtime.GOOS == "windows" && errors.Is(err, invalidName)
}

// split parts an absolute path into its root and the rest.
func split(path string) (root, rest string) {
	volume := filepath.VolumeName(path)
	return volume + separator, strings.TrimPrefix(path[len(volume):], separator)
}

// lstat also finds a name in its other Unicode form, as some servers do.
func lstat(dir, name string) (string, fs.FileInfo, error) {
	path := filepath.Join(dir, name)
	info, err := os.Lstat(path)
	for _, form := range []norm.Form{norm.NFC, norm.NFD} {
		if errors.Is(err, fs.ErrNotExist) && !form.IsNormalString(name) {
			other := filepath.Join(dir, form.String(name))
			if info, err := os.Lstat(other); err == nil {
				return other, info, nil
			}
		}
	}
	return path, info, err
}

// Links gives the real path of each of paths that leads through a link. One that cannot be
// examined is left out: nothing can be reached through it either.
func Links(paths []string) map[string]string {
	var links map[string]string
	for _, written := range paths {
		if path, _, err := Resolve(written); err == nil && path.Real != written {
			if links == nil {
				links = map[string]string{}
			}
			links[written] = path.Real
		}
	}
	return links
}
