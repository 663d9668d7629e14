package files

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"remit/internal/policy/scope"
)

// MaxEntries is the most files that one call's folders may stand for.
const MaxEntries = 500_000

var errTooMany = fmt.Errorf("the folders hold more than %d files, which is Remit's limit for one call", MaxEntries)

// Survey resolves paths, in order. With whole set, it then adds everything in those that are
// folders, and each place to which a move or a copy among the paths could bring something. The
// base always stands for itself.
func Survey(paths []string, base string, whole bool) ([]scope.Path, error) {
	found := make([]scope.Path, len(paths))
	var named, folders []scope.Path
	for i, written := range paths {
		path, info, err := Resolve(written)
		if err != nil {
			return nil, err
		}
		found[i] = path
		if whole && (written != base || slices.Contains(paths[:i], base)) {
			named = append(named, path)
			if info != nil && info.IsDir() {
				folders = append(folders, path)
			}
		}
	}
	for _, folder := range folders {
		inside, err := contents(folder, MaxEntries-len(found))
		if err != nil {
			return nil, err
		}
		for _, name := range inside {
			entry := below(folder, name.path)
			if name.link {
				if entry, _, err = Resolve(entry.Written); err != nil {
					return nil, err
				}
			}
			found = append(found, entry)
		}
		for _, other := range named {
			if other.Written == folder.Written {
				continue
			}
			// Many tools put a source inside a destination that is a folder already.
			found = append(found, below(folder, filepath.Base(other.Written)))
			nests := slices.ContainsFunc(folders, func(p scope.Path) bool { return p.Written == other.Written })
			for _, name := range inside {
				if found = append(found, below(other, name.path)); nests {
					found = append(found, below(other, filepath.Join(filepath.Base(folder.Written), name.path)))
				}
			}
			if len(found) > 3*MaxEntries {
				return nil, errTooMany
			}
		}
	}
	return found, nil
}

func below(folder scope.Path, name string) scope.Path {
	via := make([]string, len(folder.Via))
	for i, step := range folder.Via {
		via[i] = filepath.Join(step, name)
	}
	return scope.NewPath(filepath.Join(folder.Written, name), filepath.Join(folder.Real, name), via...)
}

type entry struct {
	path string // relative to its folder
	link bool
}

func contents(folder scope.Path, room int) ([]entry, error) {
	var inside []entry
	err := filepath.WalkDir(folder.Real, func(path string, d fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist) || err == nil && path == folder.Real:
			return nil
		case err != nil:
			return fmt.Errorf("not everything in %s can be examined: %w", folder.Written, errors.Unwrap(err))
		case len(inside) >= room:
			return errTooMany
		}
		name, err := filepath.Rel(folder.Real, path)
		inside = append(inside, entry{name, d.Type()&fs.ModeSymlink != 0})
		return err
	})
	return inside, err
}
