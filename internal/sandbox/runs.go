package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
)

// Runs is the folder in which each sandbox records what it must take away again. A run is over when
// its lock is free, so whoever comes next can clear up after a crash.
type Runs string

// A Record is what one run has put down.
type Record struct {
	Task         string        `json:"task"`
	Began        time.Time     `json:"began"`
	Door         string        `json:"door"`
	Writable     []string      `json:"writable"`
	Placeholders []Placeholder `json:"placeholders"`
	Watched      []Link        `json:"watched"`
}

func (r Runs) path(task, extension string) string { return filepath.Join(string(r), task+extension) }

// Lock keeps placeholders from coming and going. It is held from a survey to its Claim, and for a Sweep.
func (r Runs) Lock() (unlock func(), err error) {
	lock := flock.New(r.path("all", ".lock"))
	if err = os.MkdirAll(string(r), 0o700); err == nil {
		err = lock.Lock()
	}
	return func() { _ = lock.Close() }, err
}

func (r Runs) records() (all []Record) {
	entries, _ := os.ReadDir(string(r)) // none, before the first run
	for _, entry := range entries {
		var record Record
		if task, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			if text, err := os.ReadFile(r.path(task, ".json")); err == nil && json.Unmarshal(text, &record) == nil {
				all = append(all, record)
			}
		}
	}
	return all
}

func (r Runs) save(record Record) error {
	text, err := json.Marshal(record)
	if err == nil {
		err = os.WriteFile(r.path(record.Task, ".new"), text, 0o600)
	}
	if err != nil {
		return err
	}
	return os.Rename(r.path(record.Task, ".new"), r.path(record.Task, ".json"))
}

// Claim records a run, and then makes its placeholders. The run lasts until every copy of the file is closed.
func (r Runs) Claim(p *Plan) (*os.File, error) {
	alive, err := hold(r.path(p.Task, ".lock"))
	if err != nil {
		return nil, err
	}
	l := p.Layout
	record := Record{Task: p.Task, Began: time.Now(), Door: p.Door, Placeholders: slices.Clone(l.Placeholders), Watched: l.Watched}
	for _, m := range l.Mounts {
		if m.Access == Writable && m.Source == m.Path {
			record.Writable = append(record.Writable, m.Path)
		}
	}
	// Removing a placeholder unmounts it everywhere, so it stays until the last run that uses it is over.
	for _, other := range r.records() {
		for _, shared := range other.Placeholders {
			uses := func(m Mount) bool {
				return within(m.Path, shared.Path) || m.Access == ReadOnly && m.Path == filepath.Dir(shared.Path) && m.Path != l.Project
			}
			if !record.has(shared) && slices.ContainsFunc(l.Mounts, uses) {
				record.Placeholders = append(record.Placeholders, shared)
			}
		}
	}
	err, p.placeholders = r.save(record), record.Placeholders
	for _, p := range l.Placeholders {
		if err == nil {
			err = p.make()
		}
	}
	return alive, err
}

func (r Record) has(p Placeholder) bool {
	return slices.ContainsFunc(r.Placeholders, func(own Placeholder) bool { return own.Path == p.Path })
}

func (p Placeholder) make() error {
	if p.Text == nil {
		return os.Mkdir(p.Path, 0o755)
	}
	file, err := os.OpenFile(p.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(*p.Text)
	return errors.Join(err, file.Close())
}

// remove leaves whatever someone has put there meanwhile.
func (p Placeholder) remove() {
	info, err := os.Lstat(p.Path)
	switch {
	case err != nil || resolve(p.Path) != p.Path:
		return
	case p.Text == nil && info.IsDir():
		_ = os.Remove(p.Path) // which fails unless it is empty
	case p.Text != nil && info.Mode().IsRegular():
		if text, err := os.ReadFile(p.Path); err == nil && string(text) == *p.Text {
			_ = os.Remove(p.Path)
		}
	}
}

// restore puts a link back, and sets aside what took its place.
func (l Link) restore(task string) (note string) {
	if target, _ := os.Readlink(l.Path); target == l.Target || resolve(filepath.Dir(l.Path)) != filepath.Dir(l.Path) {
		return ""
	}
	note = l.Path + " was changed while a sandbox ran, and is a link to " + l.Target + " again"
	if aside := l.Path + "." + task; os.Rename(l.Path, aside) == nil {
		note += "; what stood there is now " + aside
	}
	if err := os.Symlink(l.Target, l.Path); err != nil {
		return fmt.Sprintf("%s was changed while a sandbox ran, and cannot be put back: %v", l.Path, err)
	}
	return note
}

// Sweep clears up after the runs that are over. Their records stay until Forget.
func (r Runs) Sweep() (over []Record, notes []string, err error) {
	if len(r.records()) == 0 {
		return nil, nil, nil
	}
	unlock, err := r.Lock()
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	var live []Record
	var litter []Placeholder
	for _, record := range r.records() {
		if lock, err := hold(r.path(record.Task, ".lock")); err != nil {
			live = append(live, record)
		} else {
			_ = lock.Close()
			over, litter = append(over, record), append(litter, record.Placeholders...)
		}
	}
	slices.SortFunc(litter, func(a, b Placeholder) int { return len(b.Path) - len(a.Path) })
	for _, p := range litter {
		if !slices.ContainsFunc(live, func(other Record) bool { return other.has(p) }) {
			p.remove()
		}
	}
	for _, record := range over {
		for _, link := range record.Watched {
			if note := link.restore(record.Task); note != "" {
				notes = append(notes, note)
			}
		}
		record.Placeholders, record.Watched = nil, nil
		err = errors.Join(err, os.RemoveAll(record.Door), r.save(record))
	}
	return over, notes, err
}

// Release ends a claim. It waits a moment for the sandbox's last processes, which outlive bubblewrap.
func Release(alive *os.File) {
	if alive.Close() != nil {
		return
	}
	for wait := time.Millisecond; wait < 3*time.Second; wait *= 2 {
		if _, err := os.Stat(alive.Name()); err != nil { // the gateway has cleared up already
			return
		} else if lock, err := hold(alive.Name()); err == nil {
			_ = lock.Close()
			return
		}
		time.Sleep(wait)
	}
}

// Forget drops the record of a run whose task has been ended.
func (r Runs) Forget(task string) error {
	unlock, err := r.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	return errors.Join(os.RemoveAll(r.path(task, ".json")), os.RemoveAll(r.path(task, ".lock")))
}

// Changed gives the files that may have been written during a run.
func (r Record) Changed() (paths []string) {
	for _, root := range r.Writable {
		_ = filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && changedSince(path, r.Began.Add(-clockTick)) {
				paths = append(paths, path)
			}
			return nil
		})
	}
	return paths
}

// clockTick is how far the clock that stamps files can lag.
const clockTick = 10 * time.Millisecond

// Has reports whether a task's run is still on record.
func (r Runs) Has(task string) bool {
	_, err := os.Lstat(r.path(task, ".json"))
	return err == nil
}
