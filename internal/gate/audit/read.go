package audit

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"remit/internal/action"
)

// Records are read a page at a time, so that a slow reader holds neither a connection nor much memory.
const (
	pageRecords = 512
	pageBytes   = 4 << 20
)

// A Filter chooses entries. The zero Filter chooses every call.
type Filter struct {
	Task    string
	Tasks   []string // any of these
	Tool    string   // * stands for any text
	Verdict string   // allow, ask or deny
	Code    action.Code
	Since   time.Time // inclusive
	Until   time.Time // exclusive
	Last    int       // only the latest so many, if above zero
	Events  bool      // events as well as calls
	Text    string    // anywhere in the record, in either case of ASCII
	Before  int64     // only records with a lower number, if above zero
	After   int64     // likewise, with a higher one
}

// first is the lowest number that f allows. As a condition, it could have each page start from there.
func (f Filter) first() int64 {
	if f.After > 0 {
		return f.After + 1
	}
	return math.MinInt64
}

var globEscaper = strings.NewReplacer("[", "[[]", "?", "[?]")

// conditions gives the filter as SQL.
func (f Filter) conditions() (c conditions, err error) {
	if f.Verdict != "" {
		if err := new(action.Verdict).UnmarshalText([]byte(f.Verdict)); err != nil {
			return nil, err
		}
	}
	add := func(wanted bool, test string, value any) {
		if wanted {
			c = append(c, condition{test, value})
		}
	}
	add(f.Events, "kind <> $%d", kindOutcome)
	add(!f.Events, "kind = $%d", kindCall)
	add(f.Task != "", "task = $%d", f.Task)
	tasks, err := json.Marshal(f.Tasks)
	add(len(f.Tasks) > 0, "task IN (SELECT value FROM json_each($%d))", string(tasks))
	add(f.Tool != "", "tool GLOB $%d", globEscaper.Replace(f.Tool))
	add(f.Verdict != "", "verdict = $%d", f.Verdict)
	add(f.Code != "", "code = $%d", string(f.Code))
	add(!f.Since.IsZero(), "time >= $%d", f.Since.UnixMicro())
	add(!f.Until.IsZero(), "time < $%d", f.Until.UnixMicro())
	add(f.Before > 0, "seq < $%d", f.Before)
	text, textErr := json.Marshal(strings.ToValidUTF8(f.Text, "\uFFFD")) // spelt as the record spells it
	add(f.Text != "", "instr(lower(CAST(body AS TEXT)), lower($%d)) > 0", strings.TrimSuffix(strings.TrimPrefix(string(text), `"`), `"`))
	return c, errors.Join(err, textErr)
}

type condition struct {
	test  string // with $%d where the value goes
	value any
}

type conditions []condition

// between gives the WHERE clause that also keeps to a range of records.
func (c conditions) between(first, last int64) (clause string, args []any) {
	var tests []string
	for i, cond := range slices.Concat(c, conditions{{"seq >= $%d", first}, {"seq <= $%d", last}}) {
		tests = append(tests, fmt.Sprintf(cond.test, i+1))
		args = append(args, cond.value)
	}
	return " WHERE " + strings.Join(tests, " AND "), args
}

// Entries gives the entries that f chooses, oldest first, including all that were queued before the
// call. A record that cannot be read gives an error in its place, and the others follow.
func (l *Log) Entries(ctx context.Context, f Filter) iter.Seq2[Entry, error] {
	const query = `SELECT ` + columns + `, coalesce((SELECT o.body FROM audit AS o
		WHERE o.kind = 'outcome' AND o.call_id = a.call_id AND a.call_id <> '' ORDER BY o.seq DESC LIMIT 1), '')
		FROM audit AS a NOT INDEXED` // by an index, each page would sort all the records that are left
	return func(yield func(Entry, error) bool) {
		where, err := f.conditions()
		var first, last int64
		if err == nil {
			first, last, err = l.bounds(ctx, where, f.Last)
		}
		if err == nil {
			err = l.scan(ctx, query, where, max(first, f.first()), last, func(r *row) bool { return yield(r.entry()) })
		}
		if err != nil {
			yield(Entry{}, err)
		}
	}
}

// Count gives the number of entries that f chooses, whatever its Last.
func (l *Log) Count(ctx context.Context, f Filter) (n int, err error) {
	where, err := f.conditions()
	if err = errors.Join(err, l.flush()); err != nil {
		return 0, err
	}
	clause, args := where.between(f.first(), math.MaxInt64)
	err = l.db.QueryRow(ctx, `SELECT count(*) FROM audit`+clause, args...).Scan(&n)
	return n, err
}

// bounds gives the range of records that holds the latest n entries, or all of them.
func (l *Log) bounds(ctx context.Context, where conditions, n int) (first, last int64, err error) {
	if err := l.flush(); err != nil {
		return 0, 0, err
	}
	first = math.MinInt64
	err = l.db.QueryRow(ctx, `SELECT coalesce(max(seq), 0) FROM audit`).Scan(&last)
	if err != nil || n <= 0 {
		return first, last, err
	}
	clause, args := where.between(first, last)
	const query = `SELECT coalesce(min(seq), 1), coalesce(max(seq), 0) FROM (SELECT seq FROM audit%s ORDER BY seq DESC LIMIT %d)`
	err = l.db.QueryRow(ctx, fmt.Sprintf(query, clause, n), args...).Scan(&first, &last)
	return first, last, err
}

// A row is a stored record, with the body of its call's latest outcome.
type row struct {
	Record
	seq          int64
	sum, outcome string
}

func (r *row) entry() (Entry, error) {
	var e Entry
	err := e.UnmarshalJSON([]byte(r.body))
	if err == nil && r.outcome != "" {
		var flat flatOutcome
		err = json.Unmarshal([]byte(r.outcome), &flat)
		flat.Took = flat.duration()
		e.Outcome = &flat.Outcome
	}
	if e.Seq = r.seq; err != nil {
		return e, fmt.Errorf("audit record %d cannot be read; run `remit log verify` (%w)", r.seq, err)
	}
	return e, nil
}

// scan visits the rows of query from first to last, in order, until visit returns false.
func (l *Log) scan(ctx context.Context, query string, where conditions, first, last int64, visit func(*row) bool) error {
	for {
		clause, args := where.between(first, last)
		page, full, err := l.page(ctx, query+clause+" ORDER BY seq", args)
		if err != nil {
			return err
		}
		for i := range page {
			if !visit(&page[i]) {
				return nil
			}
		}
		if !full || page[len(page)-1].seq == last {
			return nil
		}
		first = page[len(page)-1].seq + 1
	}
}

func (l *Log) page(ctx context.Context, query string, args []any) (page []row, full bool, err error) {
	rows, err := l.db.Query(ctx, query, args...)
	if err != nil {
		return nil, false, err
	}
	defer rows.Close()
	for size := 0; !full && rows.Next(); {
		var r row
		err := rows.Scan(&r.seq, &r.time, &r.kind, &r.callID, &r.task, &r.tool, &r.verdict, &r.code, &r.body, &r.sum, &r.outcome)
		if err != nil {
			return nil, false, err
		}
		page = append(page, r)
		size += len(r.body) + len(r.outcome)
		full = len(page) == pageRecords || size >= pageBytes
	}
	return page, full, rows.Err()
}
