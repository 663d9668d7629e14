package clients

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"remit/internal/clients/settings"
	"remit/internal/snapshot"
)

// A File is one of a client's settings files, with the edits that are to be made to it.
type File struct {
	Client  *Client
	Path    string
	Entries []*Entry

	places  Places
	was     snapshot.File
	doc     *settings.Document
	edits   []settings.Edit
	drops   []settings.Edit // made to the backup too
	project string
}

// Open reads one of the client's files, which need not exist. The project is "" for a file of the user's.
func (c *Client) Open(p Places, path, project string) (f *File, err error) {
	f = &File{Client: c, Path: path, places: p, project: project}
	if f.was, err = snapshot.Take(path); err != nil {
		return nil, err
	}
	if f.doc, err = settings.Parse(f.format(), f.was.Text); err != nil {
		return nil, fmt.Errorf("it does not parse: %w", err)
	}
	f.Entries = f.entries(f.doc)
	return f, nil
}

func (f *File) format() settings.Format {
	if filepath.Ext(f.Path) == ".toml" {
		return settings.TOML
	}
	return settings.JSON
}

// Edit adds to what Connect will do. Disconnect takes any edit back from an untouched file; from an
// edited one, it takes back those that original knows.
func (f *File) Edit(edits ...settings.Edit) { f.edits = append(f.edits, edits...) }

// A record is what is kept of a connected file: how it would be without Remit, and how Remit left it.
type record struct {
	Path    string `json:"path"`
	Created bool   `json:"created"`
	Before  []byte `json:"before"`
	After   []byte `json:"after"`
}

func (c *Client) records(p Places) string { return filepath.Join(p.Home, "clients", c.Name) }

func (f *File) recordPath() string {
	return filepath.Join(f.Client.records(f.places), fmt.Sprintf("%.8x.json", sha256.Sum256([]byte(f.Path))))
}

func (r *record) save(path string) error {
	text, err := json.Marshal(r)
	earlier, readErr := snapshot.Take(path)
	if err = errors.Join(err, readErr); err != nil {
		return err
	}
	return earlier.Replace(text, 0o600)
}

func readRecord(path string) (r record, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil {
		return r, fmt.Errorf("cannot read the backup %s: %w", path, err)
	}
	return r, nil
}

// Connected lists the client's files that this home has changed.
func (c *Client) Connected(p Places) (paths []string, err error) {
	names, err := os.ReadDir(c.records(p))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, name := range names {
		if filepath.Ext(name.Name()) == ".json" {
			r, err := readRecord(filepath.Join(c.records(p), name.Name()))
			if err != nil {
				return nil, err
			}
			paths = append(paths, r.Path)
		}
	}
	return paths, err
}

// original gives the file as it would be had Remit never changed it, and whether it would not exist.
func (f *File) original() (doc *settings.Document, absent bool, err error) {
	r, err := readRecord(f.recordPath())
	if errors.Is(err, fs.ErrNotExist) || !f.was.Exists {
		return f.doc, !f.was.Exists, nil
	} else if err != nil {
		return nil, false, err
	}
	before, errBefore := settings.Parse(f.format(), r.Before)
	after, errAfter := settings.Parse(f.format(), r.After)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return nil, false, fmt.Errorf("the backup %s is damaged: %w", f.recordPath(), err)
	}
	doc, err = f.doc.Revert(before, after, append(f.unroute(before, after), f.unhook(before, after)...))
	return doc, err == nil && r.Created && len(doc.Text()) == 0, err
}

// A Change is a file's new text, ready to be written.
type Change struct {
	Entries []*Entry // as they will be

	file   *File
	text   []byte
	remove bool
	record *record // nil if the old one is to go
}

// Connect prepares the edits. It gives nil if they change nothing.
func (f *File) Connect() (*Change, error) {
	next, err := f.doc.Apply(f.edits)
	if err != nil || next == f.doc {
		return nil, err
	}
	original, absent, err := f.original()
	if err == nil {
		original, err = original.Apply(f.drops)
	}
	if err != nil {
		return nil, err
	}
	return f.change(next, &Change{record: &record{f.Path, absent, original.Text(), next.Text()}})
}

// Disconnect prepares to take back what was connected.
func (f *File) Disconnect() (*Change, error) {
	original, absent, err := f.original()
	if err != nil {
		return nil, err
	}
	return f.change(original, &Change{remove: absent})
}

func (f *File) change(next *settings.Document, c *Change) (*Change, error) {
	if err := f.was.Writable(); err != nil && next != f.doc {
		return nil, err
	}
	c.file, c.text, c.Entries = f, next.Text(), f.entries(next)
	return c, nil
}

// Changes reports whether the file itself changes, and not just its backup.
func (c *Change) Changes() bool { return !bytes.Equal(c.text, c.file.was.Text) }

// Write makes the change, unless the client has written the file since it was read. The backup is
// on disk first, and goes last.
func (c *Change) Write() error {
	f := c.file
	err := f.was.Current()
	if err == nil && c.record != nil {
		err = c.record.save(f.recordPath())
	}
	switch {
	case err != nil:
	case c.remove && f.was.Exists:
		err = os.Remove(f.was.Real)
	case !bytes.Equal(c.text, f.was.Text):
		err = f.was.Replace(c.text, f.was.Mode)
	}
	if err == nil && c.record == nil {
		err = os.RemoveAll(f.recordPath())
	}
	if err != nil {
		return fmt.Errorf("cannot change %s: %w", f.Path, err)
	}
	return nil
}
