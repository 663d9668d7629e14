package audit

import (
	"cmp"
	"context"
	"crypto/hmac"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"remit/internal/store"
)

const (
	maxProblems = 20
	// maxSeq is beyond any real record, so the chain never resumes from a foreign one above it.
	maxSeq = 1 << 52
)

// A Report says whether the log is as it was written.
type Report struct {
	OK       bool      `json:"ok"`
	Records  int64     `json:"records"`
	FirstBad int64     `json:"first_bad,omitzero"` // the first record that is wrong, missing or in doubt
	Problems []Problem `json:"problems,omitempty"` // the earliest ones, in order
}

// A Problem is one piece of damage.
type Problem struct {
	Seq  int64  `json:"seq"`
	Text string `json:"text"`
}

func (r Report) String() string {
	if r.OK {
		return fmt.Sprintf("the audit log is intact: %d records", r.Records)
	}
	if len(r.Problems) == 0 {
		return "the audit log was not verified"
	}
	return fmt.Sprintf("the audit log is damaged at record %d: %s", r.FirstBad, r.Problems[0].Text)
}

// Verify checks every record and both heads. Damage is in the report; an error means that the
// check could not be made. Appends may go on meanwhile.
func (l *Log) Verify(ctx context.Context) (Report, error) {
	if err := l.flush(); err != nil {
		return Report{}, err
	}
	end, err := l.readEnd(ctx)
	if err != nil {
		return Report{}, err
	}
	var report Report
	mac := l.key.mac()
	next, previous := int64(1), ""
	err = l.scan(ctx, `SELECT `+columns+`, '' FROM audit`, nil, math.MinInt64, end.last, func(r *row) bool {
		report.Records++
		var p Problem
		switch {
		case r.seq < 1:
			p = Problem{r.seq, "the record was inserted"}
		case r.seq > next:
			p = missing(next, r.seq-1)
		case !hmac.Equal([]byte(r.sum), []byte(r.hash(mac, r.seq, previous))):
			p = Problem{r.seq, "the record was edited, moved or inserted, or the audit key is not the one it was written with"}
		case r.kind == kindDamage:
			p = recordedDamage(r)
		}
		if p.Text != "" && len(report.Problems) < maxProblems {
			report.Problems = append(report.Problems, p)
		}
		if r.seq >= 1 {
			next, previous = r.seq+1, r.sum
		}
		return true
	})
	if err != nil {
		return Report{}, err
	}
	report.Problems = append(report.Problems, end.problems...)
	slices.SortStableFunc(report.Problems, func(a, b Problem) int { return cmp.Compare(a.Seq, b.Seq) })
	if report.OK = len(report.Problems) == 0; !report.OK {
		report.FirstBad = report.Problems[0].Seq
	}
	return report, nil
}

// flush commits what is queued. A store that cannot be written can still be read.
func (l *Log) flush() error {
	if err := l.db.Flush(); !errors.Is(err, store.ErrFailing) {
		return err
	}
	return nil
}

func missing(first, last int64) Problem {
	if first == last {
		return Problem{first, fmt.Sprintf("record %d is missing", first)}
	}
	return Problem{first, fmt.Sprintf("records %d to %d are missing", first, last)}
}

func recordedDamage(r *row) Problem {
	e, err := r.entry()
	if err != nil {
		return Problem{r.seq, err.Error()}
	}
	seq, err := strconv.ParseInt(e.Subject, 10, 64)
	if err != nil {
		seq = r.seq
	}
	return Problem{seq, fmt.Sprintf("%s (noticed at record %d)", e.Text, r.seq)}
}

// An ending is what the heads and the last record say about where the log ends.
type ending struct {
	stored   head  // the head row as it is
	furthest head  // where the chain goes on
	last     int64 // the highest record number present
	problems []Problem
}

// readEnd compares the heads with the records. The heads that lag are read first, so that none can
// be ahead of the store because of an append.
func (l *Log) readEnd(ctx context.Context) (end ending, err error) {
	var filed head
	if l.file != nil {
		if filed, _, err = l.file.read(); err != nil {
			return end, err
		}
	}
	remembered := l.committed.Load()
	err = l.db.QueryRow(ctx, `SELECT coalesce(h.seq, -1), coalesce(h.hash, ''), coalesce(h.mac, ''),
			coalesce((SELECT max(seq) FROM audit), 0), coalesce(a.seq, 0), coalesce(a.hash, '')
		FROM (SELECT 1) AS one LEFT JOIN audit_head AS h ON h.id = 1
		LEFT JOIN audit AS a ON a.seq = (SELECT max(seq) FROM audit WHERE seq BETWEEN 1 AND $1)`, int64(maxSeq)).
		Scan(&end.stored.seq, &end.stored.hash, &end.stored.mac, &end.last, &end.furthest.seq, &end.furthest.hash)
	if err != nil {
		return end, err
	}
	present := end.furthest.seq
	end.furthest = signHead(l.key.mac(), present, end.furthest.hash)
	if filed == noHead && end.stored == (head{}) && end.last == 0 {
		filed = head{} // a new log has no file yet
	}
	if end.stored.genuine(l.key) && end.last > end.stored.seq {
		end.problems = append(end.problems, Problem{end.stored.seq + 1, "there are records beyond the head"})
	}

	type witness struct {
		name string
		head
	}
	witnesses := []witness{{"the head", end.stored}, {"the head file", filed}}
	if remembered != nil {
		witnesses = append(witnesses, witness{"the running gateway", *remembered})
	}
	for _, w := range witnesses {
		p, err := l.checkHead(ctx, w.name, w.head, present)
		if err != nil {
			return end, err
		}
		if p.Text != "" {
			end.problems = append(end.problems, p)
		}
		if w.seq > end.furthest.seq && w.genuine(l.key) {
			end.furthest = w.head
		}
	}
	return end, nil
}

// checkHead holds one head against the records, of which the last is present.
func (l *Log) checkHead(ctx context.Context, name string, h head, present int64) (Problem, error) {
	switch {
	case h == head{}:
		return Problem{}, nil
	case h == noHead:
		return Problem{present + 1, name + " is missing, so records may have been cut off"}, nil
	case !h.genuine(l.key):
		return Problem{present + 1, name + " was not made with the audit key, so records may have been cut off"}, nil
	case h.seq > present:
		p := missing(present+1, h.seq)
		p.Text += ": the log was cut off or rolled back, according to " + name
		return p, nil
	}
	var sum string
	err := l.db.QueryRow(ctx, `SELECT hash FROM audit WHERE seq = $1`, h.seq).Scan(&sum)
	if errors.Is(err, sql.ErrNoRows) || err == nil && sum != h.hash {
		return Problem{h.seq, "the record is not the one that " + name + " names"}, nil
	}
	return Problem{}, err
}
