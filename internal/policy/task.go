package policy

import "remit/internal/action"

// A Task is what policy knows of the task behind an action.
type Task struct {
	ID      string
	Agent   string
	Project string
	Labels  action.Labels
}

func (t *Task) vars() map[string]string {
	return map[string]string{"id": t.ID, "agent": t.Agent, "project": t.Project}
}
