package edit

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"unicode/utf8"

	"remit/internal/config"
	"remit/internal/policy"
	"remit/internal/snapshot"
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
	before, err := snapshot.Take(path)
	if err != nil {
		return err
	}
	text := before.Text
	if !before.Exists && !inForce.Default {
		return errors.New("it has been removed, and its rules are still in force; put it back first")
	} else if !before.Exists {
		text = config.DefaultText() // a file takes the default's place, so it has to repeat it
	}
	edited, err := c.apply(filepath.Base(path), text, inForce.Policy.Spec.Places)
	if err != nil || bytes.Equal(edited, text) {
		return err
	}
	return before.Replace(edited, before.Mode)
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
