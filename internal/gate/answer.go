package gate

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/action"
	"remit/internal/gate/ledger"
	"remit/internal/wire"
)

// An Answer is what an agent gets: the server's result, the server's error, or Remit's own notice.
// A stored result that is given a second time has a notice too.
type Answer struct {
	Result wire.Object
	Error  *wire.Error
	Notice *Notice
}

// A Notice is Remit's own word on a call. Its JSON is the value of "remit/decision".
type Notice struct {
	Verdict Verdict     `json:"verdict"`
	Code    action.Code `json:"code"`
	ID      string      `json:"id,omitempty"`
	Advice  string      `json:"-"`
}

// A Verdict is how a notice classes a call.
type Verdict string

// The verdicts of notices.
const (
	Deny        Verdict = "deny"
	Pending     Verdict = "pending"
	Unconfirmed Verdict = "unconfirmed"
	Queued      Verdict = "queued"
	Duplicate   Verdict = "duplicate"
)

// Text is for the model, which rarely sees _meta, so it repeats what stands there.
func (n *Notice) Text() string {
	if n.ID == "" {
		return fmt.Sprintf("Remit: %s (%s). %s", n.Verdict, n.Code, n.Advice)
	}
	return fmt.Sprintf("Remit: %s (%s, id %s). %s", n.Verdict, n.Code, n.ID, n.Advice)
}

func refusal(d action.Decision, id string) Answer {
	return Answer{Notice: &Notice{Verdict: Deny, Code: d.Code, ID: id, Advice: d.Advice}}
}

func pending(id string) Answer {
	advice := fmt.Sprintf(`This call has not run: it needs the user's approval. Ask them to run "remit approvals" and answer %s. `+
		`Then call remit_wait with {"id":"%s"}, or repeat this exact call. Meanwhile you may do other work.`, id, id)
	return Answer{Notice: &Notice{Verdict: Pending, Code: action.NeedsApproval, ID: id, Advice: advice}}
}

func stillRunning(id string) Answer {
	advice := fmt.Sprintf(`This call is still running. Call remit_wait with {"id":"%s"} for its result.`, id)
	return Answer{Notice: &Notice{Verdict: Pending, Code: action.StillRunning, ID: id, Advice: advice}}
}

func lostRead(why string) Answer {
	advice := fmt.Sprintf("The answer was lost: %s. The call changes nothing, so it is safe to try again.", why)
	return refusal(action.Decision{Code: action.AnswerLost, Advice: advice}, "")
}

func unconfirmed(id, what string, verifiable bool) Answer {
	next := fmt.Sprintf(`Ask the user to look in the target system, and to run "remit resolve %s".`, id)
	if verifiable {
		next = "Repeat this exact call later: Remit then looks it up, and never makes it twice."
	}
	advice := what + " It may or may not have taken effect, so do not try it another way. " + next
	return Answer{Notice: &Notice{Verdict: Unconfirmed, Code: action.AnswerLost, ID: id, Advice: advice}}
}

func duplicate(id string) *Notice {
	return &Notice{Verdict: Duplicate, Code: action.AlreadyRan, ID: id, Advice: "This call ran once already, and did not run again. This is its result."}
}

func delayed(e *ledger.Entry) Answer {
	advice := fmt.Sprintf(`This call has not run yet. It is queued until %s, and is then sent unless the user withdraws it with "remit undo %s". `+
		`Do not repeat it. Afterwards, remit_wait with {"id":"%s"} gives its result.`, e.Due.Format(time.RFC3339), e.ID, e.ID)
	return Answer{Notice: &Notice{Verdict: Queued, Code: action.Delayed, ID: e.ID, Advice: advice}}
}

// storedNotice is a Notice with its advice.
type storedNotice struct {
	Notice
	Advice string `json:"advice"`
}

// encode gives the answer as it is stored: a JSON-RPC answer, or an object that holds the notice.
func (a Answer) encode() jsontext.Value {
	m := wire.Message{Result: a.Result, Error: a.Error}
	if a.Notice != nil {
		data, _ := json.Marshal(storedNotice{*a.Notice, a.Notice.Advice}, jsontext.AllowInvalidUTF8(true))
		return wire.Object{{Name: "notice", Value: data}}.JSON()
	}
	return m.Append(nil)
}

func decodeAnswer(stored jsontext.Value) Answer {
	if m, err := wire.Parse(stored); err == nil {
		return Answer{Result: m.Result, Error: m.Error}
	}
	var n storedNotice
	fields, _ := wire.ParseObject(stored)
	if err := json.Unmarshal(fields.Get("notice"), &n); err != nil {
		return withheld("it is no longer kept")
	}
	n.Notice.Advice = n.Advice
	return Answer{Notice: &n.Notice}
}
