package edit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"unicode/utf8"

	"remit/internal/config"
	"remit/internal/config/yamlfile"
	"remit/internal/policy"
)

// saving makes the gateway's edits take turns.
var saving sync.Mutex

// Save adds to the config file at path, of which inForce is the last good reading. The file changes
// in one step, and only if it then means what it did before and the change besides.
func (c Change) Save(path string, inForce *config.Config) error {
	saving.Lock()
	defer saving.Unlock()
	if err := c.save(path, inForce); err != nil {
		return fmt.Errorf("cannot edit %s: %w", path, err)
	}
	return nil
}

func (c Change) save(path string, inForce *config.Config) error {
	before, err := read(path)
	if err != nil {
		return err
	}
	text := before.text
	if !before.exists && !inForce.Default {
		return errors.New("it has been removed, and its rules are still in force; put it back first")
	} else if !before.exists {
		text = config.DefaultText() // a file takes the default's place, so it has to repeat it
	}
	edited, err := c.apply(filepath.Base(path), text, inForce.Policy.Spec.Places)
	if err != nil || bytes.Equal(edited, text) {
		return err
	}
	return before.replace(path, edited, before.mode)
}

// replace writes the file in one step, unless it has changed since the snapshot.
func (s snapshot) replace(path string, edited []byte, mode fs.FileMode) error {
	if s.mode&0o200 == 0 {
		return errors.New("it is read-only; make it writable, or make the change by hand")
	}
	draft, err := os.CreateTemp(filepath.Dir(s.real), ".remit-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(edited)
	if err = errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if now, err := read(path); err != nil || now.real != s.real || !bytes.Equal(now.text, s.text) {
		return errors.Join(err, errors.New("another program has just changed it; try again"))
	}
	return os.Rename(draft.Name(), s.real)
}

// apply gives the text of a config with the change in it.
func (c Change) apply(name string, text []byte, places policy.Places) ([]byte, error) {
	before, err := config.Parse(name, text, places, config.Options{})
	if err != nil {
		return nil, fmt.Errorf("mend it first:\n%w", err)
	} else if !utf8.Valid(text) {
		return nil, errors.New("save it as UTF-8 first")
	}
	if c.Turn != nil {
		return c.Turn.apply(c.Note, name, text, before)
	}
	c = c.lacking(before)
	edited := string(text)
	for _, a := range c.additions() {
		if edited, err = splice(edited, a); err != nil {
			return nil, fmt.Errorf("%w; add them by hand", err)
		}
	}
	after, err := config.Parse(name, []byte(edited), places, config.Options{})
	if err != nil {
		return nil, fmt.Errorf("it would not be valid with the new entries:\n%w", err)
	} else if !c.led(before, after) {
		return nil, errors.New("the new entries would change more than themselves, as they do under a shared anchor or a merge key; add them by hand")
	}
	return []byte(edited), nil
}

// A snapshot is a file as it was at one moment.
type snapshot struct {
	exists bool
	real   string // with links resolved, so that a link stays one
	mode   fs.FileMode
	text   []byte
}

func read(path string) (s snapshot, err error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return snapshot{real: path, mode: 0o600}, nil
	}
	if s.real, err = filepath.EvalSymlinks(path); err != nil {
		return s, err
	}
	info, err := os.Stat(s.real)
	if err != nil {
		return s, err
	}
	s.exists, s.mode = true, info.Mode().Perm()
	s.text, err = yamlfile.Read(s.real)
	return s, err
}
