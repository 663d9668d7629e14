package access

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"remit/internal/action"
	"remit/internal/config"
	"remit/internal/policy"
	"remit/internal/policy/grant"
	"remit/internal/policy/scope"
)

// A Suggestion is a brief that holds what was exercised, and nothing that is not held now.
type Suggestion struct {
	Brief     policy.Brief `json:"brief"`
	YAML      string       `json:"yaml"`
	Calls     int          `json:"calls"`     // on which it rests
	LeftOut   int          `json:"left_out"`  // calls that it would not allow
	Unvouched []string     `json:"unvouched"` // hosts and recipients for which a new task's brief would be the first to vouch
}

func (h *home) suggest(s subject) (*Suggestion, error) {
	out := &Suggestion{Brief: s.frame()}
	b, paths := &out.Brief, newPathSet(h.Config.Policy, s)
	var hosts scope.Hosts
	var forbidden []string
	for limits := range s.grant.Scopes() {
		hosts, forbidden = append(hosts, limits.Hosts...), append(forbidden, limits.Forbid...)
	}
	for _, d := range h.deedsOf(s.members) {
		used, ok := d.values(s.grant, hosts)
		if !ok || !paths.add(d) {
			out.LeftOut += d.calls
			continue
		}
		b.Tools, b.Hosts, b.Recipients = append(b.Tools, d.tool), append(b.Hosts, used.Hosts...), append(b.Recipients, used.Recipients...)
		out.Calls, out.Unvouched = out.Calls+d.calls, append(out.Unvouched, d.unvouched...)
	}
	b.Tools, b.Paths, b.Hosts, b.Recipients = distinct(b.Tools), paths.patterns(), distinct(b.Hosts), distinct(b.Recipients)
	// Remit's own tools, and a server's questions, are held unless they are forbidden.
	b.Forbid = keep(distinct(forbidden), func(pattern string) bool { return !slices.ContainsFunc(b.Tools, scope.Tools{pattern}.Match) })
	out.Unvouched = distinct(out.Unvouched)
	out.YAML = out.text()
	if _, err := config.ParseBrief("the brief", []byte(out.YAML)); err != nil {
		return nil, fmt.Errorf("what was exercised does not fit in a brief: %w", err)
	}
	return out, nil
}

// frame gives all of a suggestion but its lists.
func (s subject) frame() (b policy.Brief) {
	// The goal of a brief that the owner starts vouches for what it names, so no other's words go there.
	switch t := s.task; {
	case t == nil:
		b.Goal, b.Stop = "Do the work of the skill again.", s.skill.Brief.Stop
	case t.Parent == nil && !t.Standing:
		b.Goal, b.Done, b.Output, b.Sources = t.Brief.Goal, t.Brief.Done, t.Brief.Output, t.Brief.Sources
	default:
		b.Goal = "Do the work of task " + t.ID + " again."
	}
	if s.task != nil {
		for level := range s.task.Lineage() {
			stop := level.State().Limits
			b.Stop = policy.Stop{
				After: least(b.Stop.After, stop.After), Calls: least(b.Stop.Calls, stop.Calls), Bytes: least(b.Stop.Bytes, stop.Bytes),
				Failures: least(b.Stop.Failures, stop.Failures), On: append(b.Stop.On, stop.On...),
			}
		}
	}
	for effect := action.Destroy; effect > action.Read && !s.grant.Unasked(effect); effect-- {
		b.Autonomy = effect - 1
	}
	return b
}

func least[T cmp.Ordered](a, b *T) *T {
	if a == nil || b != nil && *b < *a {
		return b
	}
	return a
}

// values gives patterns for a deed's hosts and recipients, and false if the grant does not hold
// the deed or no pattern says exactly that.
func (d *deed) values(g *grant.Grant, hosts scope.Hosts) (used policy.Brief, ok bool) {
	ok = g.Tool(d.tool) == grant.Granted && !strings.Contains(d.tool, "*")
	for _, u := range d.urls {
		text := hosts.Narrowest(u)
		pattern, err := scope.ParseHostPattern(text)
		used.Hosts, ok = append(used.Hosts, text), ok && err == nil && pattern.Covers(u) && g.URL(u) == grant.Granted
	}
	for _, r := range d.recipients {
		pattern, err := scope.ParseRecipientPattern(string(r))
		exact := err == nil && pattern.Covers(r) && !strings.Contains(string(r), "*")
		used.Recipients, ok = append(used.Recipients, string(r)), ok && exact && g.Recipient(r) == grant.Granted
	}
	return used, ok
}

// text writes the brief. Go's escapes are YAML's too, and leave nothing for a terminal to obey.
func (s *Suggestion) text() string {
	var out strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	list := func(key string, items []string) {
		if len(items) > 0 {
			line("%s:", key)
		} else if items != nil {
			line("%s: []", key)
		}
		for _, item := range items {
			line("  - %q", item)
		}
	}
	b := s.Brief
	line("# Made from the calls that were sent (%d). A fooled agent's count too, so read it first.", s.Calls)
	if s.LeftOut > 0 {
		line("# Calls left out, since they are not held now or no pattern names them exactly: %d.", s.LeftOut)
	}
	for _, name := range s.Unvouched {
		line("# Nobody had vouched for %q. A task started from this brief would.", name)
	}
	line("goal: %q", b.Goal)
	if list("done", b.Done); b.Output != "" {
		line("output: %q", b.Output)
	}
	list("tools", b.Tools)
	list("paths", b.Paths)
	list("hosts", b.Hosts)
	list("recipients", b.Recipients)
	list("sources", b.Sources)
	if list("forbid", b.Forbid); b.Autonomy != 0 {
		line("autonomy: %s", b.Autonomy)
	}
	stop := slices.Concat(setting("after", b.Stop.After), setting("calls", b.Stop.Calls), setting("bytes", b.Stop.Bytes), setting("failures", b.Stop.Failures))
	var on []string
	for _, word := range b.Stop.On {
		on = append(on, strconv.Quote(word))
	}
	if on != nil {
		stop = append(stop, "on: ["+strings.Join(on, ", ")+"]")
	}
	if len(stop) > 0 {
		line("stop: {%s}", strings.Join(stop, ", "))
	}
	return out.String()
}

func setting[T any](key string, value *T) []string {
	if value == nil {
		return nil
	}
	return []string{fmt.Sprint(key, ": ", *value)}
}
