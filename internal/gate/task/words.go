package task

import (
	"errors"
	"slices"
	"strings"

	"remit/internal/gate/audit"
	"remit/internal/store"
)

// A task's state is stored with every call, so it keeps only so much. The oldest go first.
const (
	maxWords         = 32 << 10
	maxConversations = 200
)

// Hear notes that a hook has reported on a conversation. If the first thing that it reports is a
// prompt, that becomes the owner's words; with all set, every prompt does. A sandboxed program could
// forge one, and an agent writes those of a delegated task.
func (ts *Tasks) Hear(t *Task, conversation, prompt string, all bool) error {
	name := hashToken(conversation)[:12]
	known := func() bool { return slices.Contains(t.State().Conversations, name) }
	if t.Parent != nil || t.State().Sandboxed || known() && (!all || prompt == "") {
		return nil
	}
	if len(prompt) > maxWords { // a word that was cut short would be another word
		prompt = prompt[:max(0, strings.LastIndexAny(prompt[:maxWords], " \t\n"))]
	}
	return ts.db.Write(func(tx *store.Tx) (err error) {
		first := !known()
		counts := strings.TrimSpace(prompt) != "" && (first || all)
		t.tree.mu.Lock()
		if s := &t.state; first {
			s.Conversations = append(slices.Clone(s.Conversations[max(0, len(s.Conversations)-maxConversations+1):]), name)
		}
		if s := &t.state; counts {
			s.Prompts = append(slices.Clone(s.Prompts), strings.ToValidUTF8(prompt, "\uFFFD"))
			for len(s.Prompts) > 1 && len(strings.Join(s.Prompts, "")) > maxWords {
				s.Prompts = s.Prompts[1:]
			}
			for _, member := range t.tree.members {
				err = errors.Join(err, member.compile())
			}
		}
		t.tree.mu.Unlock()
		if counts {
			err = errors.Join(err, ts.log.Append(tx, ts.log.Event(audit.Event{Name: "prompt", Task: t.ID, Subject: name, Text: prompt})))
		}
		return errors.Join(err, t.Save(tx))
	})
}
