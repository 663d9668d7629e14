package policy

import (
	"testing"

	"remit/internal/action"
	"remit/internal/policy/contract"
)

func TestTheTableOfRepeats(t *testing.T) {
	done := Earlier{State: action.Done, Exact: true, Delivered: true}
	for name, c := range map[string]struct {
		past        Past
		keyed       bool
		write, send string
	}{
		"new":              {Past{}, false, "runs", "runs"},
		"started":          {Past{First: &Earlier{State: action.Started, Exact: true}}, false, "reused", "reused"},
		"queued":           {Past{First: &Earlier{State: action.Queued, Exact: true}}, false, "reused", "reused"},
		"unconfirmed":      {Past{First: &Earlier{State: action.Unconfirmed}}, true, "reused", "reused"},
		"another is lost":  {Past{Unconfirmed: "w1"}, false, "runs", "asks"},
		"a key tells":      {Past{Unconfirmed: "w1"}, true, "runs", "runs"},
		"done, keyed":      {Past{First: &done}, true, "reused", "reused"},
		"other arguments":  {Past{First: &Earlier{State: action.Done, Delivered: true}}, true, "asks", "asks"},
		"done, no key":     {Past{First: &done}, false, "runs", "asks"},
		"never delivered":  {Past{First: &Earlier{State: action.Done, Exact: true}}, false, "reused", "reused"},
		"not done":         {Past{First: &Earlier{State: action.NotDone, Exact: true}}, true, "runs", "runs"},
		"a server's error": {Past{First: &Earlier{State: action.NotDone, Caution: action.ServerError, Exact: true}}, true, "runs", "asks"},
		"undone":           {Past{First: &Earlier{State: action.Undone, Caution: action.TakenBack, Exact: true}}, true, "asks", "asks"},
	} {
		for effect, want := range map[action.Effect]string{action.Write: c.write, action.Send: c.send, action.Destroy: c.send} {
			call := &Call{Contract: contract.Assume(effect), Identity: Identity{Keyed: c.keyed}}
			got := "runs"
			if reuse, causes := call.Repeat(c.past); reuse {
				got = "reused"
			} else if causes != nil {
				got = "asks"
			}
			if got != want {
				t.Errorf("%s, a %s: %s, want %s", name, effect, got, want)
			}
			call.Contract.Spec.Repeatable = true
			if reuse, causes := call.Repeat(c.past); reuse || causes != nil {
				t.Errorf("%s, a repeatable %s does not just run", name, effect)
			}
		}
	}
}
