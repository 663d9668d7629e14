package task_test

import (
	"testing"
	"time"
)

func TestATaskUpholdsCallsUntilAnAncestorsTimeIsOut(t *testing.T) {
	h := newHome(t)
	for life, want := range map[string]bool{"1h": true, "1ms": false} {
		root, _, rootErr := h.tasks.Start("mei", "agent", "/project", brief("stop: {after: "+life+"}"))
		child, _, err := h.tasks.Delegate(root, brief("stop: {after: 2h}"), nil)
		if rootErr != nil || err != nil {
			t.Fatal(rootErr, err)
		}
		time.Sleep(2 * time.Millisecond)
		if until, ok := child.Upholds(0); ok != want || ok && !until.Equal(root.State().Expires) {
			t.Errorf("under a root with %s to live: %v, until %v", life, ok, until)
		}
	}
}
