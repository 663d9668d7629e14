package hook

import (
	"github.com/go-json-experiment/json"

	"remit/internal/action"
	"remit/internal/gate"
)

// An answer holds the keys of every client's.
type answer struct {
	Specific *permission `json:"hookSpecificOutput,omitzero"`

	Permission string `json:"permission,omitzero"`
	ForUser    string `json:"user_message,omitzero"`
	ForAgent   string `json:"agent_message,omitzero"`

	Decision string `json:"decision,omitzero"`
	Reason   string `json:"reason,omitzero"`
}

type permission struct {
	Event    string `json:"hookEventName"`
	Decision string `json:"permissionDecision"`
	Reason   string `json:"permissionDecisionReason"`
}

// Answer words a ruling for a client. With no objection it gives no opinion, since an "allow" would
// skip the client's own questions.
func Answer(client string, r gate.Ruling) []byte {
	var a answer
	switch verdict := r.Verdict.String(); {
	case r.Verdict == action.Allow && (client == "claude" || client == "codex"):
		return nil
	case r.Verdict == action.Allow:
	case client == "cursor":
		a = answer{Permission: verdict, ForUser: r.Text, ForAgent: r.Text}
	case client == "gemini":
		a = answer{Decision: verdict, Reason: r.Text}
	default:
		a.Specific = &permission{"PreToolUse", verdict, r.Text}
	}
	text, _ := json.Marshal(a, lenient) // it holds only strings
	return append(text, '\n')
}
