package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"remit/internal/action"
	"remit/internal/owner/report"
	"remit/internal/owner/words"
	"remit/internal/store"
)

// A Runner does the running.
type Runner interface {
	// Obstacle says why nothing may start now, or gives "".
	Obstacle(context.Context) string
	// Run returns when the job's command has ended, or with its context. An error says why it failed.
	Run(context.Context, *Job) ([]report.Source, error)
}

// A Job is a run that is under way.
type Job struct {
	Schedule Schedule
	ID       string
	Env      map[string]string
	Input    string
	Log      string

	sc     *Scheduler
	run    Run // under the scheduler's lock
	cancel context.CancelFunc
	over   chan struct{}
}

// Set records the job's task, and whether it runs or waits.
func (j *Job) Set(task string, state State) error {
	j.sc.mu.Lock()
	defer j.sc.mu.Unlock()
	j.run.Task, j.run.State = task, state
	return j.sc.DB.Write(func(tx *store.Tx) error { return update(tx, j.run) })
}

// MaxLate is how long after its time a run is still made up.
const MaxLate = 12 * time.Hour

// Tick starts what has come due. Of several times that have passed, only the latest can run.
func (sc *Scheduler) Tick() {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	now := sc.Now()
	for _, s := range sc.schedules {
		if s.Next.IsZero() || s.Next.After(now) {
			continue
		} else if err := sc.comeDue(s, now); err != nil {
			sc.Log.Error("cannot start a scheduled run", "schedule", s.Name, "error", err)
		}
	}
}

func (sc *Scheduler) comeDue(s Schedule, now time.Time) error {
	timing, err := ParseTiming(s.Cron, s.Zone)
	if err != nil {
		return err
	}
	first, due, missed := s.Next, s.Next, 0
	for s.Next = timing.Next(due); !s.Next.IsZero() && !s.Next.After(now); s.Next = timing.Next(due) {
		due, missed = s.Next, missed+1
	}
	late := now.Sub(due) > MaxLate
	if late {
		missed++
	}
	recordMissed := func(tx *store.Tx) error {
		if missed == 0 {
			return nil
		}
		why := "No gateway was running at its time."
		if missed > 1 {
			why = fmt.Sprintf("No gateway was running at this time, nor at the next %d.", missed-1)
		}
		return insert(tx, &Run{Schedule: s.Name, Cause: ByClock, State: Missed, Why: why, Due: first, Started: now, Ended: now}, "")
	}
	if late {
		err = sc.commit(s, recordMissed)
	} else {
		_, _, err = sc.start(s, Run{Cause: ByClock, Due: due}, due.UTC().Format(time.RFC3339), nil, recordMissed)
	}
	if errors.Is(err, errRepeat) { // the clock was set back
		return sc.commit(s, func(*store.Tx) error { return nil })
	} else if err == nil && late {
		sc.Notify(action.Event{Kind: action.RunMissed, ID: s.Name})
	}
	return err
}

// start records a run, and only then begins it, so that no crash can bring it a second time. A run
// that would overlap the last is skipped, and has no Job.
func (sc *Scheduler) start(s Schedule, r Run, once string, payload []byte, first func(*store.Tx) error) (Run, *Job, error) {
	r.Schedule, r.State, r.Started = s.Name, Running, sc.Now()
	if last := sc.active[s.Name]; last != nil {
		r.Why = "The run " + last.ID + " had not ended."
	}
	if r.Why = cmp.Or(r.Why, sc.Runner.Obstacle(sc.life)); r.Why != "" {
		if r.State, r.Ended = Skipped, r.Started; r.Cause == ByWebhook {
			once = "" // so that its sender can try again
		}
	}
	err := sc.commit(s, func(tx *store.Tx) error {
		if err := cmp.Or(first(tx), insert(tx, &r, once), prune(tx, s.Name, r.Started)); err != nil || r.State == Skipped {
			return err
		}
		r.Log = filepath.Join(sc.Dir, s.ID, r.ID+".log")
		return update(tx, r)
	})
	if err != nil || r.State == Skipped {
		return r, nil, err
	}
	ctx, cancel := context.WithCancel(sc.life)
	job := &Job{Schedule: s, ID: r.ID, Input: s.Instructions(payload), Log: r.Log, sc: sc, run: r, cancel: cancel, over: make(chan struct{})}
	sc.active[s.Name] = job
	sc.running.Go(func() { sc.carryOut(ctx, job) })
	return r, job, nil
}

func (sc *Scheduler) carryOut(ctx context.Context, job *Job) {
	defer close(job.over)
	defer job.cancel()
	var sources []report.Source
	kept, err := sc.secrets(job.Schedule)
	if job.Env = kept.Env; err == nil {
		sources, err = sc.Runner.Run(ctx, job)
	}
	sc.mu.Lock()
	defer sc.mu.Unlock()
	r := &job.run
	switch r.State, r.Sources = Done, sources; {
	case ctx.Err() != nil:
		r.State, r.Why = Interrupted, "The gateway stopped during the run, or its schedule was removed."
	case err != nil:
		r.State, r.Why = Failed, words.Sentence(err.Error())
	}
	delete(sc.active, r.Schedule)
	if r.Ended = sc.Now(); sc.schedules[r.Schedule].ID == job.Schedule.ID {
		if err := sc.finish(*r); err != nil {
			sc.Log.Error("cannot store a run's end", "run", r.ID, "error", err)
		}
	}
}

// finish stores a run's end with what it means for its schedule, and tells the owner.
func (sc *Scheduler) finish(r Run) error {
	s := sc.schedules[r.Schedule]
	events := []action.EventKind{action.RunFailed}
	if s.Unopened++; r.State == Done {
		s.Failures, events[0] = 0, action.RunDone
	} else if s.Failures++; s.Failures >= MaxFailures && s.Paused == "" {
		s.Paused, s.Next = fmt.Sprintf("%d runs in a row did not finish", s.Failures), time.Time{}
		events = append(events, action.SchedulePaused)
	}
	known := map[string]string{}
	maps.Copy(known, s.Known)
	for _, source := range r.Sources {
		known[source.Source] = cmp.Or(source.Digest, known[source.Source])
	}
	s.Known = known
	if err := sc.commit(s, func(tx *store.Tx) error { return update(tx, r) }); err != nil {
		return err
	}
	for _, kind := range events {
		sc.Notify(action.Event{Kind: kind, ID: s.Name, Task: r.Task})
	}
	logs, _ := filepath.Glob(filepath.Join(sc.Dir, s.ID, "r*.log")) // with none, there is none to remove
	slices.SortFunc(logs, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	for _, old := range logs[:max(0, len(logs)-keptRuns)] {
		_ = os.Remove(old)
	}
	return nil
}

// RunNow starts a run for the owner, even of a paused schedule. The function that it gives waits for its end.
func (sc *Scheduler) RunNow(name string) (r Run, wait func(context.Context) (Run, error), err error) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	s, err := sc.get(name)
	if err != nil {
		return r, nil, err
	}
	r, job, err := sc.start(s, Run{Cause: ByOwner}, "", nil, func(*store.Tx) error { return nil })
	return r, func(ctx context.Context) (Run, error) {
		if job == nil {
			return r, nil
		}
		select {
		case <-job.over:
			return job.run, nil
		case <-ctx.Done():
			return r, ctx.Err()
		}
	}, err
}
