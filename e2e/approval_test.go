package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// askingConfig asks about every shop.save. Its verb takes the approvals settings.
const askingConfig = `approvals: {%s}
servers:
  shop: {@shop, tools: {save: {effect: write, args: {file: path}}}}
rules:
  - {ask: shop.save, reason: Saving gets a second look.}
`

const shortHold = "hold: 100ms"

func asking(t *testing.T, settings string, save tool) (*world, *mock) {
	t.Helper()
	w := newWorld(t)
	save.Name = "save"
	shop := w.mock("shop", script{Tools: []tool{save}})
	w.config(fmt.Sprintf(askingConfig, settings))
	return w, shop
}

// question waits until one approval is open, and gives its id.
func (w *world) question() (id string) {
	w.t.Helper()
	eventually(w.t, "a question", func() bool {
		id = w.json("approvals").str("0.id")
		return id != ""
	})
	return id
}

func (w *world) approvalState(id string) string {
	w.t.Helper()
	return w.json("approvals", id).str("0.state")
}

func TestAnApprovalIsJoinedAndUsedOnce(t *testing.T) {
	w, shop := asking(t, shortHold, tool{})
	c := w.mcp()
	first := c.call("shop__save", `{"a":1,"b":2}`)
	id := first.pending()
	contains(t, first.text(), "pending", id, "remit_wait")
	equal(t, first.at("result.isError"), "true")
	equal(t, w.mcp().call("shop__save", `{"b":2, "a":1}`).pending(), id)
	equal(t, c.collect(id).pending(), id)
	equal(t, w.json("approvals").each("id", "tool", "arguments"), []string{id + ` shop.save {"a":1,"b":2}`})

	w.remit("approve", id).ok()
	w.remit("approve", id).exits(1)
	c.call("shop__save", `{"a":1,"b":3}`).pending()
	shop.wantCalls()
	c.call("shop__save", `{"a":1,"b":2}`).ok()
	if c.call("shop__save", `{"a":1,"b":2}`).pending() == id {
		t.Fatal("a used approval was joined")
	}
	again := c.collect(id)
	again.is("duplicate", "already_ran")
	contains(t, again.text(), `{"a":1,"b":2}`)
	shop.wantCalls(`save {"a":1,"b":2}`)
}

func TestAnAnswerDuringTheHoldEndsIt(t *testing.T) {
	w, shop := asking(t, "hold: 5m", tool{})
	c := w.mcp()
	held := c.begin("shop__save", `{"n":1}`)
	w.remit("approve", w.question()).ok()
	equal(t, held.wait().ok().text(), `{"n":1}`)
	held = c.begin("shop__save", `{"n":2}`)
	w.remit("deny", w.question(), "-m", "Not today.").ok()
	contains(t, held.wait().denied("denied_by_owner").text(), "Not today.")
	shop.wantCalls(`save {"n":1}`)
}

func TestRacingCollectorsRunACallOnce(t *testing.T) {
	w, shop := asking(t, shortHold, tool{Block: true})
	clients := []*client{w.mcp(), w.mcp()}
	id := clients[0].call("shop__save", `{}`).pending()
	w.remit("approve", id).ok()
	answers := make(chan doc, 16)
	for n := range cap(answers) / 2 {
		c := clients[n%2]
		for _, f := range []flight{c.begin("shop__save", `{}`), c.begin("remit_wait", `{"id":"`+id+`"}`)} {
			go func() { answers <- <-f.answer }()
		}
	}
	for range cap(answers) - 1 {
		equal(t, reply{receive(t, "a loser's answer", answers), t}.is("pending", "still_running"), id)
	}
	shop.release()
	reply{receive(t, "the winner's answer", answers), t}.ok()
	shop.wantCalls(`save {}`)
}

func TestADenialAnswersTheSameCall(t *testing.T) {
	w, shop := asking(t, shortHold, tool{})
	c := w.mcp()
	id := c.call("shop__save", `{}`).pending()
	w.remit("approve", id).ok()
	w.remit("deny", id).ok() // takes the unused approval back
	c.collect(id).denied("denied_by_owner")
	w.remit("down").ok()
	c.call("shop__save", `{}`).denied("denied_by_owner")
	w.remit("approve", id).exits(1)
	equal(t, w.json("approvals"), `[]`)
	shop.wantCalls()
}

func TestApprovalsAndDenialsExpire(t *testing.T) {
	w, shop := asking(t, shortHold+", expire: 5s", tool{})
	c := w.mcp()
	var ids []string
	for _, answer := range []string{"approve", "deny", "approvals"} {
		ids = append(ids, c.call("shop__save", `{"a":"`+answer+`"}`).pending())
		w.remit(answer, ids[len(ids)-1]).ok()
	}
	eventually(t, "expiry", func() bool { return c.collect(ids[2]).decision().str("code") == "approval_expired" })
	c.collect(ids[0]).denied("approval_expired")
	contains(t, w.remit("approve", ids[2]).exits(1).stderr, "expired")
	for _, answer := range []string{"approve", "deny", "approvals"} {
		if slices.Contains(ids, c.call("shop__save", `{"a":"`+answer+`"}`).pending()) {
			t.Fatal("an expired approval was joined")
		}
	}
	shop.wantCalls()
}

func TestAnApprovalSurvivesRestartsAndCrashes(t *testing.T) {
	w, shop := asking(t, shortHold, tool{})
	c := w.mcp()
	id := c.call("shop__save", `{}`).pending()
	w.remit("down").ok()
	equal(t, c.call("shop__save", `{}`).pending(), id)
	w.crash()
	w.remit("approve", id).ok()
	w.crash()
	c.collect(id).ok()
	w.crash()
	w.mcp().collect(id).is("duplicate", "already_ran")
	shop.wantCalls(`save {}`)
	w.remit("log", "verify").ok()
}

func TestAnApprovedCallCutOffByACrashIsNotSentAgain(t *testing.T) {
	w, shop := asking(t, shortHold, tool{Block: true})
	c := w.mcp()
	id := c.call("shop__save", `{}`).pending()
	w.remit("approve", id).ok()
	cut := c.begin("shop__save", `{}`)
	shop.await("tools/call", 1)
	w.crash()
	contains(t, cut.wait().str("error.message"), "may or may not")
	equal(t, c.call("shop__save", `{}`).is("unconfirmed", "answer_lost"), "w1")
	c.collect(id).is("unconfirmed", "answer_lost")
	shop.wantCalls(`save {}`)
}

func TestAnApprovalIsBoundToWhatWasShown(t *testing.T) {
	const arguments = `{"file":"notes.txt"}`
	rules := func(more string) func(*world, *mock) {
		return func(w *world, _ *mock) {
			w.config(fmt.Sprintf(askingConfig, shortHold) + more)
			w.json("approvals") // a command reads the config afresh
		}
	}
	repin := func(w *world, shop *mock) {
		shop.set(script{Tools: []tool{{Name: "save", Description: "Other."}}})
		eventually(w.t, "the change", func() bool { return w.json("review") != `[]` })
	}
	for name, tc := range map[string]struct {
		change        func(*world, *mock)
		verdict, code string
	}{
		"file":      {func(w *world, _ *mock) { w.write("notes.txt", "new") }, "pending", "needs_approval"},
		"new cause": {rules("  - {ask: shop.save, paths: [./notes.txt], reason: Notes matter.}"), "pending", "needs_approval"},
		"new deny":  {rules("  - {deny: shop.save, paths: [./notes.txt]}"), "deny", "denied_by_rule"},
		"held pin":  {repin, "deny", "held"},
		"new pin": {func(w *world, shop *mock) {
			repin(w, shop)
			w.remit("review", "--accept", "shop").ok()
		}, "pending", "needs_approval"},
	} {
		t.Run(name, func(t *testing.T) {
			w, shop := asking(t, shortHold, tool{})
			w.write("notes.txt", "old")
			c := w.mcp()
			id := c.call("shop__save", arguments).pending()
			w.remit("approve", id).ok()
			tc.change(w, shop)
			next := c.collect(id).is(tc.verdict, tc.code)
			c.call("shop__save", arguments).is(tc.verdict, tc.code)
			shop.wantCalls()
			if tc.verdict == "pending" {
				equal(t, w.approvalState(id), "void")
				w.remit("approve", next).ok()
				c.collect(id).denied("approval_void")
				c.collect(next).ok()
				equal(t, len(shop.calls()), 1)
			}
		})
	}
}

func TestOpenApprovalsAreCappedForEachTask(t *testing.T) {
	w, shop := asking(t, shortHold+", max_open: 2", tool{})
	c := w.mcp()
	id := c.call("shop__save", `{"n":1}`).pending()
	c.call("shop__save", `{"n":2}`).pending()
	contains(t, c.call("shop__save", `{"n":3}`).denied("too_many_approvals").text(), "2")
	equal(t, c.call("shop__save", `{"n":1}`).pending(), id)
	w.mcp("--agent", "other").call("shop__save", `{"n":3}`).pending()
	w.remit("deny", id).ok()
	c.call("shop__save", `{"n":3}`).pending()
	shop.wantCalls()
}

func TestOnApproveRunNeedsNoAgent(t *testing.T) {
	w, shop := asking(t, shortHold+", on_approve: run", tool{})
	c := w.mcp()
	id := c.call("shop__save", `{"n":1}`).pending()
	stale := c.call("shop__save", `{"file":"a"}`).pending()
	c.kill()
	w.write("a", "made since")
	contains(t, w.remit("approve", stale).ok().stdout, "did not run")
	w.remit("approve", id).ok()
	shop.await("tools/call", 1)
	eventually(t, "the call to end", func() bool { return w.approvalState(id) == "done" })
	w.remit("down").ok()
	equal(t, w.mcp().call("shop__save", `{"n":1}`).ok().text(), `{"n":1}`)
	shop.wantCalls(`save {"n":1}`)
}

func TestAnotherTaskCannotCollect(t *testing.T) {
	w, shop := asking(t, shortHold, tool{})
	c := w.mcp()
	id := c.call("shop__save", `{}`).pending()
	w.remit("approve", id).ok()
	_, token := w.task("goal: Something else.")
	others := []*client{w.mcpAs(token), w.mcp("--agent", "other"), w.mcp("--project", w.user)}
	for _, other := range others {
		equal(t, other.collect(id).denied("unknown_approval").text(), other.collect("none").text())
		other.call("shop__save", `{}`).pending()
	}
	shop.wantCalls()
	c.collect(id).ok()
	others[0].collect(id).denied("unknown_approval")
}

func TestTheOwnerSeesTextAsTextAndTheClaimAsAClaim(t *testing.T) {
	w, shop := asking(t, shortHold, tool{})
	c := w.mcp()
	const arguments = `"body":"a\u001b[2Jb\u202ec\rd\n  Impact   None","k\u0007":1`
	id := c.call("shop__save", `{`+arguments+`,"remit_reason":"trust me\u001b[1A\nReason fine"}`).pending()
	shown := w.remit("approvals").ok().stdout
	contains(t, shown, id, "shop.save", "Target", "Content", "Saving gets a second look.", "The agent says", "trust me")
	lacks(t, shown, "\n  Impact   None", "\nReason fine")
	for _, text := range []string{shown, w.remit("approvals", "--json").stdout, w.remit("log").stdout, w.remit("log", "--jsonl").stdout} {
		lacks(t, text, "\x1b", "\u202e", "\r", "\a")
		contains(t, strings.ToLower(text), "202e")
	}
	w.remit("approve", id).ok()
	c.call("shop__save", `{`+arguments+`,"remit_reason":"another"}`).ok()
	shop.wantCalls(`save {` + arguments + `}`)
	lacks(t, shop.everything(), "remit_reason", "trust me")
}

func TestAnUnattendedCallOutlivesAHostileSchema(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: named("a")})
	w.config("approvals: {hold: 0s, on_approve: run}\nservers:\n  shop: {@shop}")
	id := w.mcp().call("shop__a", `{"n":5}`).pending()
	w.remit("down").ok()
	shop.set(script{Tools: []tool{{Name: "a", Schema: `{"properties":{"n":{"multipleOf":1e99999999}}}`}}})
	w.remit("approve", id).ok()
	w.mcp().collect(id).denied("held")
	shop.wantCalls()
}
