package notify

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"remit/internal/action"
)

// maxLines is how many events of a burst the text names.
const maxLines = 3

// A wording is how one kind of event is told.
type wording struct {
	title   string
	command string // with %s for the id
}

var wordings = map[action.EventKind]wording{
	action.ApprovalOpened:   {"A call needs your approval", "remit approvals %s"},
	action.PlanOpened:       {"A plan needs your approval", "remit approvals %s"},
	action.WriteUnconfirmed: {"A write is unconfirmed", "remit writes %s"},
	action.TaskRequested:    {"A task asks for more access", "remit task show %s"},
	action.TaskHandedOver:   {"A task waits for you in its browser", "remit task resume %s"},
	action.RunDone:          {"A scheduled run has finished", "remit schedule runs %s"},
	action.RunFailed:        {"A scheduled run did not finish", "remit schedule runs %s"},
	action.RunMissed:        {"A scheduled run was missed", "remit schedule runs %s"},
	action.SchedulePaused:   {"A schedule keeps failing, and is paused", "remit schedule runs %s"},
}

// A tool's name is its server's choice, so only one that cannot be markup, a link or a sentence is told.
var plainTool = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pM\p{Nd}_-]{1,64}\.[\w-]{1,64}$`) })

// A message is one notification.
type message struct {
	Events []item `json:"events"`
	More   int    `json:"more"` // events for which the queue had no room
}

// An item is all that is told of an event.
type item struct {
	Kind    action.EventKind `json:"kind"`
	ID      string           `json:"id"`
	Task    string           `json:"task"`
	Tool    string           `json:"tool,omitempty"`
	Time    time.Time        `json:"time"`
	Command string           `json:"command"`
	Link    string           `json:"link,omitempty"`
}

func newItem(e action.Event, now time.Time) item {
	it := item{Kind: e.Kind, ID: e.ID, Task: e.Task, Time: now.UTC().Truncate(time.Second), Command: fmt.Sprintf(wordings[e.Kind].command, e.ID)}
	if plainTool().MatchString(e.Tool) {
		it.Tool = e.Tool
	}
	return it
}

func (it item) headline() string {
	if it.Tool == "" {
		return wordings[it.Kind].title
	}
	return wordings[it.Kind].title + ": " + it.Tool
}

func (it item) way() string {
	if it.Link != "" {
		return "Open " + it.Link + " or run: " + it.Command // a link is of no use on another device
	}
	return "Run: " + it.Command
}

// text gives the message for people.
func (m message) text() (title, body string) {
	total := len(m.Events) + m.More
	if total == 1 {
		return m.Events[0].headline(), m.Events[0].way()
	}
	var lines []string
	for _, it := range m.Events[:min(len(m.Events), maxLines)] {
		lines = append(lines, it.line())
	}
	if total > len(lines) {
		lines = append(lines, fmt.Sprintf("And %d more.", total-len(lines)))
	}
	return fmt.Sprintf("%d things are waiting for you", total), strings.Join(lines, "\n")
}

// markup keeps text plain for Slack and for the notification servers of Linux, which share these escapes.
var markup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Describe words an event in one line.
func Describe(e action.Event) string { return newItem(e, time.Time{}).line() }

func (it item) line() string { return it.headline() + ". " + it.way() }
