package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"remit/internal/action"
	"remit/internal/config"
	"remit/internal/gate/audit"
	"remit/internal/gate/files"
	"remit/internal/gate/ledger"
	"remit/internal/gate/result"
	"remit/internal/policy"
	"remit/internal/wire"
)

// copyFiles copies the files that a call names, if Remit itself is to restore them on an undo.
func (j *judgement) copyFiles() (copies []files.Copy, err error) {
	if undo := j.call.Contract.Undo; undo == nil || undo.Call != nil {
		return nil, nil
	}
	size := 0
	for _, path := range j.facts.Paths[:len(j.call.Paths)] {
		if path.Written == j.call.Base || slices.ContainsFunc(copies, func(c files.Copy) bool { return c.Path == path.Real }) {
			continue
		}
		c, err := files.Take(path.Real)
		if size += len(c.Content); err == nil && size > files.MaxCopy {
			err = fmt.Errorf("its files are larger than %d MiB together", files.MaxCopy>>20)
		}
		if err != nil {
			return nil, err
		}
		copies = append(copies, c)
	}
	return copies, nil
}

// offerUndo notes how a write that is done could be taken back, and how its target stands now.
func (g *Gate) offerUndo(ctx context.Context, t *turn) {
	if t.call.Contract.Undo == nil || t.errand == undoing {
		return
	}
	u, err := t.undo()
	if err == nil {
		u.Target, err = g.target(ctx, t.aftermath(), u)
	}
	if err != nil {
		t.entry.NoUndo = err.Error()
		return
	}
	t.entry.Sealed.Undo, t.entry.UndoUntil = u, time.Now().Add(ledger.Keep)
}

func (t *turn) undo() (*ledger.Undo, error) {
	spec, u := t.call.Contract.Undo, &ledger.Undo{Paths: t.call.Paths, Base: t.call.Base}
	for _, c := range t.copies {
		if c.Exists {
			u.Kept++
		} else {
			u.Created = append(u.Created, c.Path)
		}
	}
	var known policy.Evidence
	known.Result, _ = result.Value(t.answered, t.call.Contract.Spec.Returns.Format) // an expression that needs it says so
	if spec.Call != nil {
		call, err := t.call.Lookup(spec.Call, known)
		if u.Call = &call; err != nil {
			return nil, err
		}
	}
	if spec.Watch != nil {
		watch, err := t.call.Lookup(spec.Watch, known)
		if u.Watch = &watch; err != nil {
			return nil, err
		}
	}
	return u, t.noCopy
}

// target sums up how a write's files, and what its contract watches, stand now.
func (g *Gate) target(ctx context.Context, j *judgement, u *ledger.Undo) (string, error) {
	paths, err := files.Survey(u.Paths, u.Base, true)
	if err != nil || u.Watch == nil {
		return files.Digest(paths), err
	}
	found, err := g.look(ctx, j, *u.Watch)
	if err != nil {
		return "", err
	}
	return files.Digest(paths) + found.digest(), nil
}

// Undo withdraws a queued write, or takes back one that is done, and gives its entry. Unless
// unwatched is set, it refuses where it cannot tell whether the target has changed. Only the owner
// side calls this.
func (g *Gate) Undo(ctx context.Context, cfg func() *config.Config, id, owner string, unwatched bool) (*ledger.Entry, error) {
	e, err := g.Write(id)
	switch {
	case err != nil:
		return nil, err
	case e.State == action.Queued:
		return g.drop(id, owner, "You withdrew it before it was due.")
	case e.State != action.Done:
		return nil, fmt.Errorf("there is nothing to undo: it is %s", e.State)
	case e.Sealed.Undo == nil:
		return nil, errors.New("it cannot be undone: " + cmp.Or(e.NoUndo, "its contract had no undo, or its result was lost"))
	case time.Now().After(e.UndoUntil):
		return nil, errors.New("it is too old to be undone")
	case !e.Sealed.Undo.Watched() && !unwatched:
		return nil, errors.New("its contract's undo has no watch, so Remit cannot tell whether the target has changed since; if you have looked, add --unwatched")
	}
	v, err := g.undoVisit(ctx, cfg, e)
	if err != nil {
		return nil, err
	}
	g.note(g.Audit.Event(audit.Event{Name: "undo_ordered", User: owner, Task: e.Task, Tool: e.Tool, Subject: e.ID}))
	answer := g.do(ctx, v)
	if e, err = g.Write(id); err != nil || e.State == action.Undone {
		return e, err
	}
	switch {
	case answer.Error != nil:
		return nil, fmt.Errorf("the undo failed: %w", answer.Error)
	case answer.Result != nil:
		return nil, fmt.Errorf("the undo failed: %.500s", result.Text(answer.Result))
	case answer.Notice.Verdict == Deny:
		return nil, errors.New("the undo was refused: " + cmp.Or(v.refused, answer.Notice.Advice))
	}
	return nil, fmt.Errorf(`the undo is %s; look in the target system, and settle it with "remit resolve %s"`, answer.Notice.Verdict, answer.Notice.ID)
}

func (g *Gate) undoVisit(ctx context.Context, cfg func() *config.Config, e *ledger.Entry) (*visit, error) {
	v, err := g.errandFor(ctx, cfg, e, undoing)
	if err != nil {
		return nil, err
	}
	u := e.Sealed.Undo
	if now, err := g.target(ctx, newJudgement(v), u); err != nil {
		return nil, fmt.Errorf("cannot tell whether the target has changed: %w", err)
	} else if now != u.Target {
		return nil, errors.New("the target has changed since, so nothing was undone; undo any later writes to it first")
	}
	if u.Call != nil {
		v.Action = *u.Call
		return v, nil
	}
	copies, err := g.Ledger.Replaced(ctx, e.ID)
	if err != nil || len(copies) < u.Kept {
		return nil, cmp.Or(err, errors.New("what it replaced is no longer kept"))
	}
	for _, path := range u.Created {
		copies = append(copies, files.Copy{Path: path})
	}
	v.local, v.Run = true, func(context.Context, wire.Request) (wire.Object, error) {
		for _, c := range copies {
			if err := c.Restore(); err != nil {
				return nil, wire.Errorf(wire.InternalError, "%v", err)
			}
		}
		return result.Of("Restored."), nil
	}
	return v, nil
}
