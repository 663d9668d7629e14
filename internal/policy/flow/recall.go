package flow

import (
	"regexp"
	"strconv"
	"strings"

	"remit/internal/action"
)

var firstSeen = regexp.MustCompile(`first seen in the result of (\S+), call (\d+)`)

// Recall gives as much of a sighting as a judged destination shows. It is for replaying the audit
// log, which keeps no results; no live decision rests on it.
func Recall(d action.Destination, task string) Sighting {
	s := Sighting{
		Copied:   d.Follows != nil,
		Authored: strings.HasPrefix(d.Origin, "a link that one of your parties wrote"),
		Vouched:  strings.HasPrefix(d.Origin, "vouched for by a result"),
	}
	if match := firstSeen.FindStringSubmatch(d.Origin); match != nil {
		s.Tool, s.Task, s.Copied = match[1], task, true
		s.Call, _ = strconv.ParseInt(match[2], 10, 64)
	}
	return s
}
