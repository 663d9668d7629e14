package pin

import (
	"strings"
	"testing"

	"remit/internal/gate/audit"
	"remit/internal/store"
)

func version(definition string) Version { return NewVersion("server", []byte(definition)) }

func TestVersions(t *testing.T) {
	for _, c := range []struct {
		a, b           string
		same, reworded bool
	}{
		{`{"a":1,"b":"\u0061"}`, `{ "b":"a", "a":1 }`, true, true},
		{`{"annotations":{"readOnlyHint":true}}`, `{"annotations":{"readOnlyHint":false}}`, false, false},
		{`{"maximum":9007199254740995}`, `{"maximum":9007199254740996}`, false, false},
		{`{"x":[{"description":"a"}]}`, `{"x":[{"description":"b"}]}`, false, true},
		{`{"default":{"description":"a"}}`, `{"default":{"description":"b"}}`, false, false},
		{`{"properties":{}}`, `{"properties":{"description":{}}}`, false, false},
	} {
		if a, b := version(c.a), version(c.b); (a.Hash() == b.Hash()) != c.same || a.Reworded(b) != c.reworded {
			t.Errorf("%+v does not hold", c)
		}
	}
}

func TestOnlyWhatWasReviewedIsAccepted(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := store.OpenMemory(t.Context())
	must(err)
	defer db.Close()
	log, err := audit.Open(t.Context(), db, make([]byte, 32), "", nil)
	must(err)
	p := New(db, log)
	runs := func(name, definition string) bool {
		pinned, err := p.Check("s", map[Ref]Version{{Tool, name}: version(definition)})
		must(err)
		return pinned[Ref{Tool, name}] == version(definition)
	}
	review := func(want string) {
		changes, err := p.Review(func(string) bool { return true })
		if err != nil || len(changes) != 1 || !strings.Contains(changes[0].Diff, want) {
			t.Fatalf("got %+v, %v; want %q", changes, err, want)
		}
	}
	if !runs("a", `{"n":1}`) || runs("a", `{"n":2}`) {
		t.Fatal("the first version should run, and the second be held")
	}
	review("-n: 1\n+n: 2")
	must(p.Withdraw("s", nil))
	runs("b", `{"n":3}`)
	if _, err := p.Accept("s", "mei"); err == nil || runs("b", `{"n":3}`) {
		t.Fatal("accepted a tool that took the place of the reviewed one")
	}
	review("+n: 3")
	if accepted, err := p.Accept("s", "mei"); len(accepted) != 1 || !runs("b", `{"n":3}`) || !runs("a", `{"n":1}`) {
		t.Fatalf("got %+v, %v", accepted, err)
	}
}
