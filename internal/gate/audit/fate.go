package audit

import (
	"slices"
	"strings"

	"remit/internal/action"
)

// Action gives the kind, server and name of the call.
func (c Call) Action() (a action.Action) {
	if a.Server, a.Name, _ = strings.Cut(c.Tool, "."); slices.Contains(action.Kinds, action.Kind(a.Name)) {
		a.Kind, a.Name = action.Kind(a.Name), ""
	}
	return a
}

// LetThrough reports whether the gate let the call go on to its server, as observation does
// whatever the verdict.
func (c Call) LetThrough() bool {
	// A change is recorded before it is sent, and so may have no outcome.
	return c.Verdict == action.Allow || c.Code == action.AskedInClient || c.Outcome != nil || c.Observed && c.Approval == "" && c.Effect.Changes()
}

// Sent reports whether the call reached a server, or may have.
func (c Call) Sent() bool {
	return c.LetThrough() && c.Code != action.OwnTool && (c.Outcome == nil || !slices.Contains([]string{NotSent, Duplicate, Queued, Dequeued}, c.State))
}
