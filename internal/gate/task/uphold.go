package task

import "time"

// Upholds reports whether the task still stands behind a call that was judged at a generation, and
// until when it can: the zero time if it has no end. Budgets do not count, since that call has paid.
func (t *Task) Upholds(generation int) (until time.Time, ok bool) {
	t.tree.mu.Lock()
	defer t.tree.mu.Unlock()
	for level := range t.Lineage() {
		s := &level.state
		if level.halt() != nil || generation < s.RevokedAt {
			return time.Time{}, false
		}
		if !s.Expires.IsZero() && (until.IsZero() || s.Expires.Before(until)) {
			until = s.Expires
		}
	}
	return until, true
}

// revoke takes back the signed grants of the task and its descendants.
func (t *Task) revoke() { t.state.RevokedAt = t.Root().state.Generation }
