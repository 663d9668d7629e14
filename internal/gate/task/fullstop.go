package task

import (
	"context"
	"errors"

	"remit/internal/gate/audit"
	"remit/internal/store"
)

// SetFullStop has every new standing task begin stopped for a reason, so that a client cannot leave
// a stop behind by taking another name or project. An empty reason ends that.
func (ts *Tasks) SetFullStop(owner, reason string) error {
	ts.mu.Lock() // a task that is being made is either listed after this, or begins stopped
	defer ts.mu.Unlock()
	return ts.db.Write(func(tx *store.Tx) (err error) {
		event := audit.Event{Name: "everything_stopped", User: owner, Text: reason}
		if reason == "" {
			event.Name = "new_agents_admitted"
			_, err = tx.Exec("DELETE FROM full_stop")
		} else {
			_, err = tx.Exec("INSERT OR REPLACE INTO full_stop VALUES (1, $1)", reason)
		}
		return errors.Join(err, ts.log.Append(tx, ts.log.Event(event)))
	})
}

// FullStop gives the reason for which new standing tasks begin stopped, or "".
func (ts *Tasks) FullStop(ctx context.Context) (reason string, err error) {
	err = ts.db.QueryRow(ctx, "SELECT coalesce(max(reason), '') FROM full_stop").Scan(&reason)
	return reason, err
}
