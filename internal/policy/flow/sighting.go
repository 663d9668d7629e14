package flow

import (
	"fmt"

	"remit/internal/action"
)

// A Sighting is what a task's results have shown of one value. The zero Sighting shows nothing.
type Sighting struct {
	Tool string // whose result held it first; empty if none has
	Task string // which task of the tree made that call
	Call int64

	Copied   bool // it stood in a result, and no task had made it up before
	Authored bool // it is a link that a party wrote
	Vouched  bool // it stood in a field that the contract vouches for
}

// Source names the call whose result held the value first.
func (s Sighting) Source() action.Source { return action.Source{Task: s.Task, Call: s.Call} }

// origin says where a destination that the owner did not name came from.
func (s Sighting) origin(task string) string {
	switch {
	case s.Tool == "":
		return "not found in any result"
	case s.Task != task:
		return fmt.Sprintf("first seen in the result of %s, call %d of task %s", s.Tool, s.Call, s.Task)
	}
	return fmt.Sprintf("first seen in the result of %s, call %d", s.Tool, s.Call)
}
