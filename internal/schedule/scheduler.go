package schedule

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"remit/internal/action"
	"remit/internal/gate/audit"
	"remit/internal/store"
)

// Options connect a Scheduler to the rest of the gateway.
type Options struct {
	DB     *store.DB
	Audit  *audit.Log
	Dir    string // holds a folder for each schedule
	Now    func() time.Time
	Runner Runner
	Notify func(action.Event)
	Log    *slog.Logger
}

// A Scheduler holds the schedules of one home.
type Scheduler struct {
	Options
	life context.Context // of its runs

	mu        sync.Mutex // held from each decision until it is stored
	schedules map[string]Schedule
	active    map[string]*Job // by schedule
	running   sync.WaitGroup
}

// Open reads the schedules. A run that an earlier gateway left open is ended, and never started again.
func Open(life context.Context, o Options) (*Scheduler, error) {
	sc := &Scheduler{Options: o, life: life, schedules: map[string]Schedule{}, active: map[string]*Job{}}
	all, err := decodeAll[Schedule](o.DB.Query(life, "SELECT detail FROM schedules"))
	for _, s := range all {
		sc.schedules[s.Name] = s
	}
	if err != nil || len(all) == 0 {
		return sc, err
	}
	open, err := decodeAll[Run](o.DB.Query(life, "SELECT detail FROM schedule_runs WHERE state IN ($1, $2)", Running, Waiting))
	for _, r := range open {
		r.State, r.Why = Interrupted, "The gateway stopped during the run."
		err = errors.Join(err, sc.finish(r))
	}
	return sc, err
}

// Wait returns once every run has ended, which they do when the scheduler's life does.
func (sc *Scheduler) Wait() { sc.running.Wait() }

// Busy reports whether a run is under way, or could come.
func (sc *Scheduler) Busy() bool {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	return len(sc.active) > 0 || slices.ContainsFunc(slices.Collect(maps.Values(sc.schedules)), func(s Schedule) bool { return s.Paused == "" })
}

// All gives the schedules, by name.
func (sc *Scheduler) All() []Schedule {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	return slices.SortedFunc(maps.Values(sc.schedules), func(a, b Schedule) int { return strings.Compare(a.Name, b.Name) })
}

// An UnknownError names a schedule that is not there.
type UnknownError string

func (e UnknownError) Error() string {
	return fmt.Sprintf(`there is no schedule %q; "remit schedule list" shows them`, string(e))
}

// Get gives one schedule.
func (sc *Scheduler) Get(name string) (Schedule, error) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	return sc.get(name)
}

func (sc *Scheduler) get(name string) (Schedule, error) {
	s, ok := sc.schedules[name]
	if !ok {
		return s, UnknownError(name)
	}
	return s, nil
}

// commit stores a schedule together with whatever else is done.
func (sc *Scheduler) commit(s Schedule, also func(*store.Tx) error) error {
	err := sc.DB.Write(func(tx *store.Tx) error { return errors.Join(save(tx, s), also(tx)) })
	if err == nil {
		sc.schedules[s.Name] = s
	}
	return err
}

func (sc *Scheduler) event(name, schedule, text string) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		return sc.Audit.Append(tx, sc.Audit.Event(audit.Event{Name: name, Subject: schedule, Text: text}))
	}
}

// secrets are what a schedule keeps outside the store.
type secrets struct {
	Env map[string]string `json:"env"`
	Key []byte            `json:"key,omitzero"` // of its webhook
}

func (sc *Scheduler) secretsFile(s Schedule) string {
	return filepath.Join(sc.Dir, s.ID, "secrets.json")
}

func (sc *Scheduler) secrets(s Schedule) (kept secrets, err error) {
	text, err := os.ReadFile(sc.secretsFile(s))
	if err == nil {
		err = json.Unmarshal(text, &kept, lenient)
	}
	return kept, err
}

// Add stores a schedule that has been checked, with the variables for its command. It gives the key of its webhook, if it has one.
func (sc *Scheduler) Add(s Schedule, env map[string]string) (_ Schedule, key []byte, err error) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if _, taken := sc.schedules[s.Name]; taken {
		return s, nil, fmt.Errorf(`there is a schedule %q already; "remit schedule remove %[1]s" takes it away`, s.Name)
	}
	s = Schedule{
		Plan: s.Plan, Command: s.Command, Project: s.Project, Openings: s.Openings, Webhook: s.Webhook,
		ID: strings.ToLower(rand.Text()[:10]), Created: sc.Now(), Next: s.After(sc.Now()),
	}
	if s.Webhook {
		key = make([]byte, 32)
		_, _ = rand.Read(key) // it never fails
	}
	text, err := json.Marshal(secrets{env, key}, lenient)
	if err = errors.Join(err, os.MkdirAll(filepath.Join(sc.Dir, s.ID), 0o700)); err == nil {
		err = os.WriteFile(sc.secretsFile(s), text, 0o600)
	}
	if err == nil {
		err = sc.commit(s, sc.event("schedule_added", s.Name, s.Cron+" "+s.Zone))
	}
	return s, key, err
}

// Pause starts no more runs but the owner's own, or with no reason lets them come again. The times in between are not made up.
func (sc *Scheduler) Pause(name, reason string) (Schedule, error) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	s, err := sc.get(name)
	if err != nil || s.Paused == "" && reason == "" {
		return s, err
	}
	event := "schedule_paused"
	if s.Paused, s.Next = reason, (time.Time{}); reason == "" {
		event, s.Next, s.Failures = "schedule_resumed", s.After(sc.Now()), 0
	}
	return s, sc.commit(s, sc.event(event, name, reason))
}

// Remove ends a schedule's run, and deletes its records, logs and credentials. Its tasks stay in the audit log.
func (sc *Scheduler) Remove(name string) (Schedule, error) {
	sc.mu.Lock()
	s, err := sc.get(name)
	if err == nil {
		err = sc.DB.Write(func(tx *store.Tx) error {
			_, gone := tx.Exec("DELETE FROM schedules WHERE name = $1", name)
			_, runsGone := tx.Exec("DELETE FROM schedule_runs WHERE schedule = $1", name)
			return errors.Join(gone, runsGone, sc.event("schedule_removed", name, "")(tx))
		})
	}
	job := sc.active[name]
	if err == nil {
		delete(sc.schedules, name)
	}
	if sc.mu.Unlock(); err != nil {
		return s, err
	} else if job != nil {
		job.cancel()
		<-job.over
	}
	return s, os.RemoveAll(filepath.Join(sc.Dir, s.ID))
}

// Opened notes that the owner has looked at what a run brought.
func (sc *Scheduler) Opened(name string) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if s, err := sc.get(name); err == nil && s.Unopened > 0 {
		s.Unopened = 0
		_ = sc.commit(s, func(*store.Tx) error { return nil }) // at worst it is flagged once too often
	}
}
