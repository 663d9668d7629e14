package skill

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/gate/audit"
	"remit/internal/policy"
	"remit/internal/reach"
	"remit/internal/store"
)

// A State says whether a skill can serve as a brief.
type State string

// The states.
const (
	NotAccepted State = "not_accepted"
	Accepted    State = "accepted"
	Void        State = "void"     // its files changed, or the owner took it back
	Outdated    State = "outdated" // the policy or the tools now give it more than was shown
)

// An UnacceptedError says why a folder cannot serve as a brief. It is for the owner.
type UnacceptedError struct {
	Dir   string
	State State
	Why   string
}

func (e UnacceptedError) Error() string {
	if e.State == NotAccepted {
		return "No skill in " + e.Dir + " has been accepted"
	}
	return fmt.Sprintf("The acceptance of the skill in %s is %s: %s", e.Dir, e.State, e.Why)
}

// An Acceptance is the owner's word for exact files, and for what they were shown of them.
type Acceptance struct {
	Hash     string       `json:"hash"`
	Time     time.Time    `json:"time"`
	Contents []Content    `json:"contents"` // the skill's own first
	Brief    policy.Brief `json:"brief"`
	Offer    Offer        `json:"offer"`
	Void     string       `json:"void,omitzero"` // why; putting the files back does not undo it
}

// A record is replaced and never changed, so it may be kept.
type record struct {
	Shown      string      `json:"shown,omitzero"` // a digest of the last review, until that is accepted
	Acceptance *Acceptance `json:"acceptance,omitzero"`
}

// A Book holds the acceptances of one home.
type Book struct {
	db     *store.DB
	log    *audit.Log
	pinned func(context.Context) (reach.Input, error)

	writing sync.Mutex // from reading a record to storing its successor
	mu      sync.Mutex
	records map[string]record
}

// Tools' names come from servers, and need not be UTF-8.
var lax = jsontext.AllowInvalidUTF8(true)

// OpenBook opens the acceptances in db. Pinned gives the policy and the tools as they are now.
func OpenBook(ctx context.Context, db *store.DB, log *audit.Log, pinned func(context.Context) (reach.Input, error)) (*Book, error) {
	b := &Book{db: db, log: log, pinned: pinned, records: map[string]record{}}
	rows, err := db.Query(ctx, "SELECT dir, record FROM skills") //nolint:rowserrcheck // Each checks it
	return b, store.Each(rows, err, func(rows *sql.Rows) error {
		var dir string
		var text []byte
		var r record
		if err := errors.Join(rows.Scan(&dir, &text), json.Unmarshal(text, &r, lax)); err != nil {
			return fmt.Errorf("reading the acceptance of the skill in %s: %w", dir, err)
		}
		b.records[dir] = r
		return nil
	})
}

func (b *Book) record(dir string) record {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.records[dir]
}

// All gives every acceptance, void ones included, in the order of their folders.
func (b *Book) All() (all []*Acceptance) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, dir := range slices.Sorted(maps.Keys(b.records)) {
		if a := b.records[dir].Acceptance; a != nil {
			all = append(all, a)
		}
	}
	return all
}

// update stores what change makes of a folder's record, with the event that it gives, if any.
func (b *Book) update(dir string, change func(*record) *audit.Event) error {
	b.writing.Lock()
	defer b.writing.Unlock()
	r := b.record(dir)
	event := change(&r)
	if r == b.record(dir) {
		return nil
	}
	text, err := json.Marshal(r, lax)
	if err != nil {
		return err
	}
	err = b.db.Write(func(tx *store.Tx) error {
		_, err := tx.Exec("INSERT INTO skills (dir, record) VALUES ($1, $2) ON CONFLICT (dir) DO UPDATE SET record = $2", dir, string(text))
		if err != nil || event == nil {
			return err
		}
		event.Subject = dir
		return b.log.Append(tx, b.log.Event(*event))
	})
	if err == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.records[dir] = r
	}
	return err
}

// void ends an acceptance, unless another has taken its place.
func (b *Book) void(dir string, a *Acceptance, user, why string) error {
	return b.update(dir, func(r *record) *audit.Event {
		if r.Acceptance == a {
			ended := *a
			ended.Void, r.Acceptance = why, &ended
		}
		return &audit.Event{Name: "skill_voided", User: user, Text: why}
	})
}

// Withdraw voids a folder's acceptance at the owner's word.
func (b *Book) Withdraw(dir, owner string) error {
	a := b.record(dir).Acceptance
	if a == nil {
		return fmt.Errorf("no skill in %s has been accepted", dir)
	} else if a.Void != "" {
		return nil
	}
	return b.void(dir, a, owner, "you withdrew it")
}

// Verify reads an accepted skill again, and voids its acceptance if anything differs. It gives nil
// unless the acceptance stands. A folder that has none is not read, since an agent may have named it.
func (b *Book) Verify(dir string) (*Skill, error) {
	a := b.record(dir).Acceptance
	if a == nil || a.Void != "" {
		return nil, nil
	}
	s, err := Load(dir)
	if err != nil {
		return nil, b.void(dir, a, "", fmt.Sprintf("it can no longer be read: %.500s", err))
	} else if s.Hash != a.Hash {
		return nil, b.void(dir, a, "", cmp.Or(changes(a.Contents, s.contents()), "its files changed"))
	}
	return s, nil
}

// Lapsed says why the acceptance of a folder with that hash no longer stands, or gives "". It reads no file.
func (b *Book) Lapsed(dir, hash string) string {
	if a := b.record(dir).Acceptance; a != nil && (a.Void != "" || a.Hash == hash) {
		return a.Void
	}
	return "other files have been accepted in its place"
}

// Accepted gives the skill in a folder, if it is as the owner accepted it and would get no more than
// they were shown. Otherwise the error is an UnacceptedError.
func (b *Book) Accepted(ctx context.Context, dir string) (*Skill, error) {
	s, err := b.Verify(dir)
	a := b.record(dir).Acceptance
	switch {
	case err != nil:
		return nil, err
	case a == nil:
		return nil, UnacceptedError{Dir: dir, State: NotAccepted}
	case s == nil || a.Void != "" || a.Hash != s.Hash:
		return nil, UnacceptedError{dir, Void, cmp.Or(a.Void, "it was being accepted anew")}
	}
	in, err := b.pinned(ctx)
	if err != nil {
		return nil, err
	} else if more := offer(in, nil, s.Parts...).beyond(a.Offer); more != "" {
		return nil, UnacceptedError{dir, Outdated, more}
	}
	return s, nil
}

// Review sets the skill in a folder against the policy. With a parent, it is cut to that task's
// grant. Without, the review is remembered as the one that the owner was last shown.
func (b *Book) Review(ctx context.Context, dir, project string, parent *policy.Task) (*Review, error) {
	r, err := b.review(ctx, dir, project, parent)
	if err != nil || parent != nil {
		return r, err
	}
	return r, b.update(dir, func(stored *record) *audit.Event {
		stored.Shown = r.digest()
		return nil
	})
}

// Accept reviews a skill and accepts it. If the owner's last review showed something else, it
// accepts nothing and sets Moved: this review is then the one that was shown.
func (b *Book) Accept(ctx context.Context, dir, project, owner string) (*Review, error) {
	r, err := b.review(ctx, dir, project, nil)
	if err != nil {
		return nil, err
	}
	return r, b.update(dir, func(stored *record) *audit.Event {
		if r.Moved = stored.Shown != "" && stored.Shown != r.digest(); r.Moved {
			stored.Shown = r.digest()
			return nil
		}
		r.State, r.Why, r.Since = Accepted, "", time.Now()
		*stored = record{Acceptance: &Acceptance{Hash: r.Hash, Time: r.Since, Contents: r.contents, Brief: r.Brief, Offer: r.offer}}
		return &audit.Event{Name: "skill_accepted", User: owner, Text: r.Name + " " + r.Hash}
	})
}

func (b *Book) review(ctx context.Context, dir, project string, parent *policy.Task) (*Review, error) {
	s, err := b.Verify(dir)
	if err == nil && s == nil {
		s, err = Load(dir)
	}
	if err != nil {
		return nil, err
	}
	in, err := b.pinned(ctx)
	if err != nil {
		return nil, err
	}
	return review(in, s, project, parent, b.record(dir).Acceptance), nil
}
