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

// maxPlaces is the most places to which one call could bring those files.
const maxPlaces = 3 * MaxEntries

var (
	errTooMany       = fmt.Errorf("the folders hold more than %d files, which is Remit's limit for one call", MaxEntries)
	errTooManyPlaces = errors.New("the call names too many folders and files together for Remit to judge; name fewer in each call")
)

// Survey resolves paths, in order. With whole set, it then adds everything in those that are
// folders, and each place to which a move or a copy among the paths could bring something. The
// base always stands for itself.
func Survey(paths []string, base string, whole bool) ([]scope.Path, error) {
	found := make([]scope.Path, len(paths))
	var named []scope.Path
	isFolder := map[string]bool{}
	for i, written := range paths {
		path, info, err := Resolve(written)
		if err != nil {
			return nil, err
		}
		found[i] = path
		if _, again := isFolder[written]; whole && !again && (written != base || slices.Contains(paths[:i], base)) {
			named, isFolder[written] = append(named, path), info != nil && info.IsDir()
		}
	}
	inside, places := make([][]string, len(named)), 0
	for i, folder := range named {
		if !isFolder[folder.Written] {
			continue
		}
		w := walk{found: found, walked: map[string]bool{}}
		if err := w.folder(folder, ""); errors.Is(err, errTooMany) {
			return nil, err
		} else if err != nil {
			return nil, scope.InsideError{Folder: folder.Written, Err: err}
		}
		found, inside[i] = w.found, w.names
		if places += (len(w.names) + 1) * (len(named) - 1); places > maxPlaces {
			return nil, errTooManyPlaces
		}
	}
	for i, folder := range named {
		if !isFolder[folder.Written] {
			continue
		}
		for j, other := range named {
			if i == j {
				continue
			}
			// Many tools put a source inside a destination that is a folder already.
			found = append(found, below(folder, filepath.Base(other.Written)))
			for _, name := range inside[i] {
				if found = append(found, below(other, name)); isFolder[other.Written] {
					found = append(found, below(other, filepath.Join(filepath.Base(folder.Written), name)))
				}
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

// A walk gathers what one named folder holds. It enters linked folders too, as a copy may.
type walk struct {
	found  []scope.Path
	names  []string        // relative to the named folder
	walked map[string]bool // real folders, so that a ring of links ends
}

func (w *walk) folder(folder scope.Path, prefix string) error {
	if w.walked[folder.Real] {
		return nil
	}
	var links []string
	err := filepath.WalkDir(folder.Real, func(path string, d fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return fmt.Errorf("not everything in %s can be examined: %w", folder.Written, errors.Unwrap(err))
		case len(w.found) >= MaxEntries:
			return errTooMany
		case d.IsDir():
			if w.walked[path] = true; path == folder.Real {
				return nil
			}
		}
		name, err := filepath.Rel(folder.Real, path)
		w.found, w.names = append(w.found, below(folder, name)), append(w.names, filepath.Join(prefix, name))
		if d.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
			links = append(links, name)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, name := range links {
		target, info, err := Resolve(filepath.Join(folder.Written, name))
		if w.found = append(w.found, target); err == nil && info != nil && info.IsDir() {
			err = w.folder(target, filepath.Join(prefix, name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
