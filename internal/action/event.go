package action

// An Event is something that waits for the owner. It has no room for arguments or an agent's words.
type Event struct {
	Kind EventKind
	ID   string // of the approval, plan, write, task or schedule
	Task string
	Tool string // as policy names it, if the event is about one call
}

// An EventKind says what has happened.
type EventKind string

// The kinds of event.
const (
	ApprovalOpened   EventKind = "approval.opened"
	PlanOpened       EventKind = "plan.opened"
	WriteUnconfirmed EventKind = "write.unconfirmed"
	RunDone          EventKind = "run.done"
	RunFailed        EventKind = "run.failed"
	RunMissed        EventKind = "run.missed"
	SchedulePaused   EventKind = "schedule.paused"
	TaskRequested    EventKind = "task.requested"
	TaskHandedOver   EventKind = "task.handed_over"
)

// OfSchedule reports whether the event's id is a schedule's name.
func (k EventKind) OfSchedule() bool {
	return k == RunDone || k == RunFailed || k == RunMissed || k == SchedulePaused
}
