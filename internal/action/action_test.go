package action

import (
	"testing"

	"github.com/go-json-experiment/json"
)

func TestNames(t *testing.T) {
	var l Labels
	if err := json.Unmarshal([]byte(`{"class":"secret"}`), &l); err != nil || l.Join(Labels{true, Public}) != (Labels{true, Secret}) {
		t.Errorf("got %v, %v", l, err)
	}
	for _, bad := range []string{"", "Read"} {
		if new(Effect).UnmarshalText([]byte(bad)) == nil {
			t.Errorf("accepted the effect %q", bad)
		}
	}
	if got := (Decision{}).Verdict.String(); got != "deny" {
		t.Errorf("the zero decision is %s", got)
	}
}
