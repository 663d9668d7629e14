package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// prepareState readies the folder that stands in for the user's home. Earlier sandboxes have written
// there, so no link of theirs may lie where something is about to be mounted or made.
func (l *Layout) prepareState(mounting bool) error {
	if err := os.MkdirAll(l.State, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(l.State)
	if err != nil {
		return err
	}
	defer root.Close()
	local := func(path string) string { return strings.TrimPrefix(path, l.Home+string(filepath.Separator)) }
	var errs []error
	replace := func(name string) error {
		return errors.Join(makePlace(root, filepath.Dir(name), true), root.RemoveAll(name))
	}
	for _, s := range l.Settings {
		if errs = append(errs, replace(s.Name)); !s.Copied {
			continue
		} else if text, err := os.ReadFile(s.Source); err == nil {
			errs = append(errs, root.WriteFile(s.Name, text, 0o600))
		}
	}
	links, parents := l.Links, l.parents()
	for _, m := range l.Mounts {
		if parents[m.Path].Path == l.Home && mounting {
			errs = append(errs, makePlace(root, local(m.Path), m.Folder))
		} else if parents[m.Path].Path == l.Home {
			links = append(links, Link{m.Path, m.Source})
		}
	}
	for _, link := range links {
		if within(link.Path, l.Home) {
			errs = append(errs, replace(local(link.Path)), root.Symlink(link.Target, local(link.Path)))
		}
	}
	return errors.Join(errs...)
}

// makePlace sees to it that a plain folder or file has that name.
func makePlace(root *os.Root, name string, folder bool) error {
	if name == "." {
		return nil
	} else if err := makePlace(root, filepath.Dir(name), true); err != nil {
		return err
	}
	if info, err := root.Lstat(name); err == nil && folder && info.IsDir() {
		return root.Chmod(name, info.Mode().Perm()|0o700)
	} else if err == nil && !folder && info.Mode().IsRegular() {
		return nil
	} else if err := root.RemoveAll(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if folder {
		return root.Mkdir(name, 0o700)
	}
	return root.WriteFile(name, nil, 0o600)
}
