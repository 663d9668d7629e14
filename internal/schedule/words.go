package schedule

import (
	"fmt"
	"strings"
	"time"

	"remit/internal/owner/report"
)

// When says what starts the schedule's runs.
func (s Schedule) When() string {
	var ways []string
	if s.Cron != "" {
		ways = append(ways, s.Cron+" in "+s.Zone)
	}
	if s.Webhook {
		ways = append(ways, "a webhook")
	}
	return strings.Join(ways, ", or ")
}

// At gives a time as the clocks of the schedule's zone show it.
func (s Schedule) At(t time.Time) string {
	if zone, err := time.LoadLocation(s.Zone); err == nil {
		t = t.In(zone)
	}
	return t.Format("Mon 2 Jan 2006 15:04 MST")
}

// Note sums a run up in one line.
func (r Run) Note() string {
	var counts []string
	for _, status := range []report.SourceStatus{report.SourceRead, report.SourceSame, report.SourceFailed, report.SourceNotTried} {
		n := 0
		for _, source := range r.Sources {
			if source.Status == status {
				n++
			}
		}
		if n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", strings.ReplaceAll(string(status), "_", " ")))
		}
	}
	if counts == nil {
		return r.Why
	}
	return strings.TrimSpace(r.Why + " Sources: " + strings.Join(counts, ", ") + ".")
}
