package report

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"slices"

	"remit/internal/action"
	"remit/internal/gate/audit"
	"remit/internal/policy/flow"
	"remit/internal/policy/scope"
)

// A Source is one of a brief's, with what the log shows of it.
type Source struct {
	Source string       `json:"source"`
	Status SourceStatus `json:"status"`
	Why    string       `json:"why,omitzero"`
	Digest string       `json:"digest,omitzero"` // of what was read

	results []string
}

// A SourceStatus says how reading a source went.
type SourceStatus string

// The statuses.
const (
	SourceRead     SourceStatus = "ok"
	SourceSame     SourceStatus = "nothing_new"
	SourceFailed   SourceStatus = "failed"
	SourceNotTried SourceStatus = "not_tried"
)

// maxResults is how many different results of one source, such as its pages, are told apart.
const maxResults = 100

// sources follows a brief's sources through a task's calls.
type sources struct {
	rows  []Source
	byKey map[string][]int
}

func sourceKey(text string) string {
	u, _ := scope.ParseURL(text) // one that cannot be read has the key of no source
	u.Anchor = ""
	return flow.URLValue(u).Key
}

func newSources(listed []string) *sources {
	s := &sources{byKey: map[string][]int{}}
	for i, text := range listed {
		s.rows, s.byKey[sourceKey(text)] = append(s.rows, Source{Source: text, Status: SourceNotTried}), append(s.byKey[sourceKey(text)], i)
	}
	return s
}

func (s *sources) read(e audit.Entry) {
	for _, d := range e.Destinations {
		if len(s.rows) == 0 || d.Kind != action.ToFetched || e.Code == action.Lookup {
			continue
		}
		for _, i := range s.byKey[sourceKey(d.Value)] {
			switch row, end := &s.rows[i], fateOf(e); {
			case end.fate != Done:
				row.Status, row.Why = SourceFailed, shorten(end.why)
			case !slices.Contains(row.results, e.Digest) && len(row.results) < maxResults:
				row.results = append(row.results, e.Digest)
			}
		}
	}
}

// conclude compares each source with its digest when it was last read. One success outweighs any failures.
func (s *sources) conclude(known map[string]string) []Source {
	for i := range s.rows {
		if row := &s.rows[i]; row.results != nil {
			slices.Sort(row.results)
			row.Status, row.Why, row.Digest = SourceRead, "", fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, row.results)))
			if row.Digest == known[row.Source] {
				row.Status = SourceSame
			}
		}
	}
	return s.rows
}

// Sources gives a row for each source, in the brief's order.
func Sources(listed []string, known map[string]string, entries iter.Seq2[audit.Entry, error]) ([]Source, error) {
	s := newSources(listed)
	for e, err := range entries {
		if err != nil {
			return nil, err
		}
		s.read(e)
	}
	return s.conclude(known), nil
}

func (r Report) sourceSection() Section {
	s := Section{Title: "Sources"}
	for _, row := range r.Sources {
		it := Item{string(row.Status), []Line{{Foreign: row.Source}}}
		if row.Why != "" {
			it.Lines = append(it.Lines, Line{Foreign: row.Why})
		}
		s.Items = append(s.Items, it)
	}
	return s
}
