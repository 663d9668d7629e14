package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// MaxCopy is the size of the largest file that is kept for an undo, or shown in a diff.
const MaxCopy = 8 << 20

// A Copy is a file as it stood.
type Copy struct {
	Path    string
	Exists  bool
	Mode    fs.FileMode
	Content []byte
}

// Take copies a regular file, or notes that there is none.
func Take(path string) (Copy, error) {
	c := Copy{Path: path}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe must not hang the call
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	} else if err != nil {
		return c, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return c, err
	case !info.Mode().IsRegular():
		return c, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > MaxCopy:
		return c, fmt.Errorf("%s is larger than %d MiB", path, MaxCopy>>20)
	}
	c.Exists, c.Mode = true, info.Mode().Perm()
	c.Content, err = io.ReadAll(io.LimitReader(file, MaxCopy))
	return c, err
}

// Restore puts the file back as it stood.
func (c Copy) Restore() error {
	if !c.Exists {
		if err := os.Remove(c.Path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	return errors.Join(os.WriteFile(c.Path, c.Content, c.Mode), os.Chmod(c.Path, c.Mode))
}
