package audit

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/action"
)

// The kinds of record.
const (
	kindCall    = "call"
	kindOutcome = "outcome"
	kindEvent   = "event"
	kindDamage  = "damage" // an event that Verify reports for ever
)

// A Record is redacted and encoded, ready to be appended.
type Record struct {
	time                                          int64 // microseconds since 1970
	kind, callID, task, tool, verdict, code, body string
	err                                           error
}

func (r Record) check() error {
	if r.kind == "" {
		return errors.New("empty audit record")
	}
	if r.err != nil {
		return fmt.Errorf("encoding an audit record: %w", r.err)
	}
	return nil
}

// Call makes the record of a call.
func (l *Log) Call(c Call) Record {
	c.Time = stamp(c.Time)
	masked := l.redactor.JSON(c.Arguments)
	if under := c.Underlying; under != nil {
		// A value that was masked for its name has no name inside a statement or a URL.
		if c.Underlying = (&action.Underlying{Tool: under.Tool}); bytes.Equal(masked, c.Arguments) {
			c.Underlying.Arguments = storable(l.redactor.JSON(under.Arguments))
		}
	}
	c.Arguments = storable(masked)
	r := Record{
		kind: kindCall, time: c.Time.UnixMicro(), callID: c.ID, task: c.Task, tool: l.text(c.Tool, MaxString),
		verdict: c.Verdict.String(), code: string(c.Code),
	}
	r.body, r.err = encode(flatten(0, c), l.whole)
	if len(r.body) > MaxRecord {
		c.Causes = c.Causes[:min(len(c.Causes), briefCauses)]
		c.Destinations, c.Paths = c.Destinations[:min(len(c.Destinations), briefCauses)], c.Paths[:min(len(c.Paths), briefCauses)]
		r.body, r.err = encode(flatten(0, c), l.brief)
	}
	return r
}

// Outcome makes the record of what became of an earlier call. A later outcome supersedes it.
func (l *Log) Outcome(callID, task string, o Outcome) Record {
	now := stamp(time.Time{})
	r := Record{kind: kindOutcome, time: now.UnixMicro(), callID: callID, task: task}
	r.body, r.err = encode(&flatOutcome{now, o, tookOf(o.Took)}, l.whole)
	return r
}

// Event makes the record of an event.
func (l *Log) Event(e Event) Record {
	e.Time = stamp(e.Time)
	r := Record{kind: kindEvent, time: e.Time.UnixMicro(), task: e.Task, tool: l.text(e.Tool, MaxString)}
	r.body, r.err = encode(&e, l.whole)
	return r
}

func stamp(t time.Time) time.Time {
	if t.IsZero() {
		t = time.Now()
	}
	return t.UTC().Truncate(time.Microsecond)
}

func encode[T any](v *T, options json.Options) (string, error) {
	body, err := json.Marshal(v, options)
	return string(body), err
}

// text makes s fit to store.
func (l *Log) text(s string, limit int) string {
	return strings.ToValidUTF8(cut(l.redactor.String(s), limit), "\uFFFD")
}

// encoding gives options under which every plain string passes through text.
func (l *Log) encoding(limit int) json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true),
		json.WithMarshalers(json.MarshalToFunc(func(enc *jsontext.Encoder, s *string) error {
			return enc.WriteToken(jsontext.String(l.text(*s, limit)))
		})))
}
