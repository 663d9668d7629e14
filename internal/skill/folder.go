package skill

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
	"unicode/utf8"
)

// A budget counts what has been read of a skill and its dependencies.
type budget struct {
	entries int
	bytes   int64
}

// A folder is being read. Its root lets no name lead outside it, even if a link appears meanwhile.
type folder struct {
	*budget
	root     *os.Root
	files    map[string]string
	manifest bytes.Buffer
}

var errNoManifest = errors.New("the folder has no " + ManifestName + ", as a regular file")

// read gives a digest of each file in a folder, and the very bytes of the manifest that were hashed.
func (b *budget) read(dir string) (files map[string]string, manifest []byte, err error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, nil, fmt.Errorf("cannot read the folder: %w", plain(err))
	} else if !info.IsDir() {
		return nil, nil, errors.New("a skill is a folder with a " + ManifestName + " in it")
	} else if !utf8.ValidString(dir) {
		return nil, nil, errors.New("the folder's name is not UTF-8")
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the folder: %w", plain(err))
	}
	defer root.Close()
	if info, err := root.Lstat(ManifestName); err != nil || !info.Mode().IsRegular() {
		return nil, nil, errNoManifest
	}
	f := &folder{budget: b, root: root, files: map[string]string{}}
	err = f.walk(".", 0)
	return f.files, f.manifest.Bytes(), err
}

// maxNesting is how deep a skill's folders may lie.
const maxNesting = 32

// open does not wait, so that a pipe cannot hang a call.
func (f *folder) open(name string) (*os.File, error) {
	return f.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (f *folder) walk(dir string, depth int) error {
	if depth > maxNesting {
		return fmt.Errorf("%s: folders may lie %d deep", dir, maxNesting)
	}
	file, err := f.open(dir)
	if err != nil {
		return fmt.Errorf("%s: %w", dir, plain(err))
	}
	entries, err := file.ReadDir(MaxEntries + 1)
	if _ = file.Close(); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", dir, plain(err))
	} else if f.entries += len(entries); f.entries > MaxEntries {
		return fmt.Errorf("a skill and its dependencies may have %d files and folders", MaxEntries)
	}
	for _, entry := range entries {
		var err error
		name := path.Join(dir, entry.Name())
		switch {
		case !utf8.ValidString(name):
			return fmt.Errorf("the name %q is not UTF-8", name)
		case entry.IsDir():
			if err := f.walk(name, depth+1); err != nil {
				return err
			}
		case entry.Type()&fs.ModeSymlink != 0:
			f.files[name], err = f.link(name)
		case entry.Type().IsRegular():
			f.files[name], err = f.hash(name)
		default:
			err = errSpecial
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, plain(err))
		}
	}
	return nil
}

var errSpecial = errors.New("a skill may hold only files, folders and links")

// link stands for where it leads. What is there is hashed under its own name.
func (f *folder) link(name string) (string, error) {
	if _, err := f.root.Stat(name); err != nil {
		return "", errors.New("a link must be relative, and lead to something inside the skill's folder")
	}
	target, err := f.root.Readlink(name)
	return fmt.Sprintf("link %q", target), err
}

func (f *folder) hash(name string) (string, error) {
	file, err := f.open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	sum, size := sha256.New(), info.Size()
	var to io.Writer = sum
	switch f.bytes += size; {
	case !info.Mode().IsRegular():
		return "", errSpecial
	case name == ManifestName && size > maxManifest:
		return "", fmt.Errorf("a manifest may be %d KiB", maxManifest>>10)
	case size > MaxFileSize:
		return "", fmt.Errorf("a skill's file may be %d MiB", MaxFileSize>>20)
	case f.bytes > MaxSize:
		return "", fmt.Errorf("a skill and its dependencies may be %d MiB in all", MaxSize>>20)
	case name == ManifestName:
		to = io.MultiWriter(sum, &f.manifest)
	}
	_, err = io.Copy(to, io.LimitReader(file, size+1)) // a byte more shows that it is growing
	return fmt.Sprintf("%x executable=%t", sum.Sum(nil), info.Mode()&0o111 != 0), err
}
