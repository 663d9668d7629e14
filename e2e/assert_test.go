package e2e

import (
	"bytes"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// patience bounds every wait. It is generous, since only a failing test uses it up.
const patience = 150 * time.Second

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%.4000s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q should not be in:\n%.4000s", part, text)
		}
	}
}

func eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// A doc is JSON text, with its numbers as they were written.
type doc string

func (d doc) MarshalJSON() ([]byte, error) { return []byte(d), nil }

func (d *doc) UnmarshalJSON(text []byte) error {
	*d = doc(text)
	return nil
}

func toDoc[T any](v T) doc {
	text, _ := json.Marshal(v, json.Deterministic(true)) // a failure gives no JSON, which fails the test
	return doc(text)
}

// at gives the value at a path such as "result.content.0.text", or "".
func (d doc) at(path string) doc {
	for step := range strings.SplitSeq(path, ".") {
		var members map[string]doc
		if n, err := strconv.Atoi(step); err == nil && n < len(d.items()) {
			d = d.items()[n]
			continue
		}
		_ = json.Unmarshal([]byte(d), &members, jsontext.AllowDuplicateNames(true))
		d = members[step]
	}
	return d
}

// str gives the string at a path, or else the JSON that stands there.
func (d doc) str(path string) (s string) {
	if v := d.at(path); json.Unmarshal([]byte(v), &s) != nil {
		return string(v)
	}
	return s
}

func (d doc) items() (items []doc) {
	_ = json.Unmarshal([]byte(d), &items)
	return items
}

// each gives, for every item of an array, its values at some paths, joined by spaces.
func (d doc) each(paths ...string) (rows []string) {
	for _, item := range d.items() {
		var row []string
		for _, path := range paths {
			row = append(row, item.str(path))
		}
		rows = append(rows, strings.Join(row, " "))
	}
	return rows
}

// A transcript is output that can be read while it is being written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// await waits until the output holds part.
func (s *transcript) await(t testing.TB, part string) {
	t.Helper()
	eventually(t, "the output "+part, func() bool { return strings.Contains(s.String(), part) })
}

func receive[T any](t testing.TB, what string, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(patience):
		t.Fatalf("gave up waiting for %s", what)
	}
	return v
}
