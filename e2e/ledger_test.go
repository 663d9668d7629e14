package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// ledgerConfig lets every tool of the mock shop run unasked, under the given contracts.
func ledgerConfig(tools string, more ...string) string {
	return "autonomy: send\napprovals: {hold: 0s}\nparties: [{match: ['shop.*']}]\nservers:\n  shop: {@shop, tools: {" + tools + "}}\n" + strings.Join(more, "\n")
}

func says(text string) doc { return `{"content":[{"type":"text","text":` + toDoc(text) + `}]}` }

const failure doc = `{"isError":true,"content":[{"type":"text","text":"out of order"}]}`

func (w *world) writes() []string { return w.json("writes").each("id", "state") }

func (w *world) causes(id string) []string {
	return w.json("approvals", id).at("0.causes").each("code")
}

func TestAKeyedWriteRunsOnceForEveryTask(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: named("refund")})
	w.config(ledgerConfig(`refund: {effect: send, args: {"*": data}, key: [args.order], inject: {who: task.agent}, returns: {class: secret}}`))
	first := w.mcp().call("shop__refund", `{"order":9007199254740995,"amount":20}`).ok()
	w.crash()

	id, token := w.task("goal: Refund.")
	other := w.mcpAs(token)
	again := other.call("shop__refund", `{"amount":20.0, "order":9007199254740995}`)
	equal(t, again.is("duplicate", "already_ran"), "w1")
	equal(t, again.at("result.content.0"), first.at("result.content.0"))
	equal(t, again.at("result.isError"), "")
	equal(t, w.json("task", "show", id).at("labels"), doc(`{"influenced":true,"class":"secret"}`))
	equal(t, len(shop.calls()), 1)

	_, token = w.task("goal: Refund.")
	asked := w.mcpAs(token).call("shop__refund", `{"order":9007199254740995,"amount":25}`).pending()
	equal(t, w.causes(asked), []string{"repeated"})
	contains(t, w.remit("approvals").ok().stdout, "w1", "amount: 20", "amount: 25", "Not offered")
	w.mcpAs(token).call("shop__refund", `{"order":9007199254740996,"amount":20}`).ok()
	w.mcp("--agent", "another").call("shop__refund", `{"order":9007199254740995,"amount":20}`).ok() // other injected values
	equal(t, len(shop.calls()), 3)
	equal(t, w.writes(), []string{"w1 done", "w2 done", "w3 done"})
	w.remit("log", "verify").ok()
}

func TestAnUnkeyedRepeatGoesByItsEffect(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: named("save", "post", "ping", "brief")})
	w.config(ledgerConfig(`save: {effect: write}, post: {effect: send}, ping: {effect: send, repeatable: true}, brief: {effect: send, window: 1ms}`))
	c := w.mcp()
	for range 2 {
		c.call("shop__save", `{}`).ok()
		c.call("shop__ping", `{}`).ok()
		c.call("shop__brief", `{}`).ok()
	}
	c.call("shop__post", `{}`).ok()
	id := c.call("shop__post", `{}`).pending()
	equal(t, w.json("approvals").each("first.id", "first.state"), []string{"w7 done"})
	equal(t, w.json("explain", "shop.post", "{}").str("verdict"), "ask")
	equal(t, len(shop.calls()), 7)
	w.remit("approve", id).ok()
	c.collect(id).ok()
	equal(t, c.call("shop__post", `{}`).pending() != id, true)
	equal(t, len(shop.calls()), 8)
}

func TestRepeatsJoinAWriteUnderWay(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: []tool{{Name: "post", Block: true}, {Name: "look"}}})
	w.config(ledgerConfig(`post: {effect: send, args: {n: data}}, look: {effect: read}`))
	c := w.mcp()
	first := c.begin("shop__post", `{"n":1}`)
	shop.await("tools/call", 1)
	equal(t, w.writes(), []string{"w1 started"})
	var repeats []flight
	for i := range 10 {
		repeats = append(repeats, w.mcp("--agent", fmt.Sprint("a", i%2)).begin("shop__post", `{"n":1}`))
	}
	eventually(t, "the repeats", func() bool { return strings.Count(string(w.json("task", "list")), `"a1"`) > 0 })
	w.remit("log").ok() // time for the last of them to reach the gate
	shop.release()
	first.wait().ok()
	for _, r := range repeats {
		if answer := r.wait(); answer.decision().str("verdict") != "pending" { // one that came after the answer asks
			answer.is("duplicate", "already_ran")
			contains(t, answer.text(), `{"n":1}`)
		}
	}
	shop.wantCalls(`post {"n":1}`)
}

func TestAnAnswerThatNeverArrivedIsGivenToTheRepeat(t *testing.T) {
	for _, effect := range []string{"write", "send"} {
		t.Run(effect, func(t *testing.T) {
			w := newWorld(t)
			shop := w.mock("shop", script{Tools: []tool{{Name: "post", Block: true}}})
			w.config(ledgerConfig(`post: {effect: ` + effect + `}`))
			gone := w.mcp()
			gone.begin("shop__post", `{}`)
			shop.await("tools/call", 1)
			gone.kill()
			shop.release()
			eventually(t, "the outcome", func() bool { return w.writes()[0] == "w1 done" })
			c := w.mcp()
			c.call("shop__post", `{}`).is("duplicate", "already_ran")
			shop.wantCalls(`post {}`)
			if third := c.call("shop__post", `{}`); effect == "send" {
				third.pending()
			} else {
				third.ok()
			}
		})
	}
}

func TestALostAnswerStaysUnconfirmedUntilItIsResolved(t *testing.T) {
	losses := map[string]func(*world, *client, flight){
		"crash":   func(w *world, _ *client, _ flight) { w.crash() },
		"cancel":  func(_ *world, c *client, f flight) { c.notify("notifications/cancelled", `{"requestId":`+f.id+`}`) },
		"timeout": func(_ *world, _ *client, f flight) { equal(t, f.wait().is("unconfirmed", "answer_lost"), "w1") },
	}
	for name, lose := range losses {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			shop := w.mock("shop", script{Tools: []tool{{Name: "post", Block: true}}})
			w.config(strings.Replace(ledgerConfig(`post: {effect: send, args: {n: data}, window: 1h}`), "@shop", "@shop, timeout: 3s", 1))
			c := w.mcp()
			f := c.begin("shop__post", `{"n":1}`)
			shop.await("tools/call", 1)
			lose(w, c, f)
			eventually(t, "the loss", func() bool { return w.writes()[0] == "w1 unconfirmed" })
			shop.release()

			c = w.mcp()
			equal(t, c.call("shop__post", `{"n":1}`).is("unconfirmed", "answer_lost"), "w1")
			equal(t, w.causes(c.call("shop__post", `{"n":2}`).pending()), []string{"earlier_unconfirmed"})
			contains(t, w.remit("writes").ok().stdout, "remit resolve w1")
			w.remit("resolve", "w1").exits(2)
			w.remit("resolve", "w9", "--done").exits(1)
			w.remit("resolve", "w1", "--verify").exits(1)
			shop.wantCalls(`post {"n":1}`)

			if name == "crash" {
				w.remit("resolve", "w1", "--done").ok()
				equal(t, c.call("shop__post", `{"n":1}`).at("result.isError"), "")
				shop.wantCalls(`post {"n":1}`)
				equal(t, w.json("log", "--tool", "shop.post").str("0.outcome"), "done")
			} else {
				w.remit("resolve", "w1", "--not-done").ok()
				c.call("shop__post", `{"n":1}`).ok()
				shop.wantCalls(`post {"n":1}`, `post {"n":1}`)
			}
			w.remit("resolve", "w1", "--done").exits(1)
			c.call("shop__post", `{"n":2}`).ok()
		})
	}
}

func TestASendAsksAfterTheServersError(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: []tool{{Name: "post", Result: failure}, {Name: "save", Error: `{"code":-32000,"message":"no"}`}}})
	w.config(ledgerConfig(`post: {effect: send, idempotency_key: request}, save: {effect: write}`))
	c := w.mcp()
	for range 2 {
		equal(t, c.call("shop__save", `{}`).str("error.message"), "no")
	}
	equal(t, c.call("shop__post", `{}`).text(), "out of order")
	id := c.call("shop__post", `{}`).pending()
	equal(t, w.writes(), []string{"w1 not_done", "w2 not_done", "w3 not_done"})

	shop.set(script{Tools: named("post", "save")})
	w.remit("approve", id).ok()
	c.collect(id).ok()
	w.remit("approve", c.call("shop__post", `{}`).pending()).ok()
	c.call("shop__post", `{}`).ok()
	c.call("shop__post", `{"request":"mine"}`).denied("invalid_arguments")
	calls := shop.calls()
	// The retry carries the first key, and the second write that the owner meant carries a new one.
	equal(t, []bool{len(calls) == 5, calls[2] == calls[3], calls[3] == calls[4]}, []bool{true, true, false})
	contains(t, calls[2], w.json("writes", "w3").str("0.idempotency_key"))
}

func TestVerifySettlesOnlyWhatItShows(t *testing.T) {
	w := newWorld(t)
	shows := func(found doc, exit bool) script {
		return script{Tools: []tool{{Name: "book", Exit: exit}, {Name: "find", Result: found}}}
	}
	shop := w.mock("shop", shows(failure, true))
	config := func(more string) {
		w.config(ledgerConfig(`find: {effect: read}, book: {effect: send, args: {room: data}, key: [args.room], verify: {
      lookup: {tool: find, args: {room: args.room}}, done: result.state == "booked", not_done: result.state == "free", ` + more + `}}`))
	}
	booked := func() int { return strings.Count(strings.Join(shop.calls(), "\n"), "book ") }
	config("after: 1h")
	id, token := w.task("goal: Book.")
	c := w.mcpAs(token)
	c.call("shop__book", `{"room":1}`).is("unconfirmed", "answer_lost")
	eventually(t, "the server", func() bool { return c.call("shop__find", `{}`).decision() == "" })
	for _, inconclusive := range []doc{failure, says("not JSON"), says(`{}`), says(`{"state":"pending"}`), says(`{"state":"free"}`)} {
		shop.set(shows(inconclusive, false))
		c.call("shop__book", `{"room":1}`).is("unconfirmed", "answer_lost")
	}
	contains(t, w.remit("resolve", "w1", "--verify").exits(1).stderr, "could still arrive")
	owner := w.signIn()
	contains(t, owner.get("/").body, "Let Remit look")
	contains(t, owner.post("/cards/w1/resolve", "answer=verify").body, "could still arrive")

	w.remit("task", "stop", id).ok() // the owner's lookup outlives the task
	shop.set(shows(says(`{"state":"booked"}`), true))
	c = w.mcp()
	c.call("shop__book", `{"room":1}`).is("duplicate", "already_ran")
	equal(t, w.json("writes").each("state", "verified"), []string{"done true"})
	equal(t, booked(), 1)

	config("after: 0s, always: true")
	shop.set(shows(says(`{"state":"free"}`), false))
	w.remit("writes").ok()
	contains(t, c.call("shop__book", `{"room":2}`).text(), "does not show")
	equal(t, w.json("resolve", "w2", "--verify").str("state"), "not_done")
	shop.set(shows(says(`{"state":"booked"}`), false))
	c.call("shop__book", `{"room":2}`).ok()
	equal(t, w.json("writes", "w3").each("state", "verified"), []string{"done true"})
	equal(t, booked(), 3)
}

func TestLimitsAreExactAndHoldInARace(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: []tool{{Name: "refund"}, {Name: "lose", Exit: true}, {Name: "note"}}})
	w.config(ledgerConfig(`
    refund: {effect: send, args: {"*": data}, key: [args.n], limits: [{sum: args.amount, max: 0.30, window: 30d, by: args.customer}]},
    lose: {effect: write, limits: [{max: 1, window: 1d, else: One a day.}]},
    note: {effect: write, limits: [{max: 2, per: task}]}`))
	var calls []flight
	for n := range 3 {
		_, token := w.task("goal: Refund.")
		c := w.mcpAs(token)
		for i := range 10 {
			calls = append(calls, c.begin("shop__refund", fmt.Sprintf(`{"n":%d,"customer":"a","amount":0.1}`, 10*n+i)))
		}
	}
	for _, call := range calls {
		if r := call.wait(); r.decision() != "" {
			r.denied("over_limit")
		}
	}
	equal(t, len(shop.calls()), 3) // in doubles, three tenths are more than 0.3
	w.crash()
	c := w.mcp()
	contains(t, c.call("shop__refund", `{"n":40,"customer":"a","amount":"0.01"}`).denied("over_limit").text(), "0 is left")
	for _, amount := range []string{`-1`, `"1/3"`, `null`, `0.300000000000000000001`} {
		c.call("shop__refund", `{"n":41,"customer":"b","amount":`+amount+`}`).denied("invalid_arguments")
	}
	c.call("shop__refund", `{"n":41,"customer":"b","amount":"0.30"}`).ok()
	c.call("shop__refund", `{"n":41,"customer":"b","amount":"0.30"}`).is("duplicate", "already_ran")

	_, token := w.task("goal: Note.")
	parent := w.mcpAs(token)
	child := w.mcpAs(parent.call("remit_delegate", `{"goal":"Note."}`).ok().str("result.structuredContent.token"))
	parent.call("shop__note", `{}`).ok()
	child.call("shop__note", `{}`).ok()
	child.call("shop__note", `{}`).denied("over_limit")
	c.call("shop__note", `{}`).ok()

	lost := c.call("shop__lose", `{"n":1}`).is("unconfirmed", "answer_lost")
	eventually(t, "the server", func() bool { return strings.Contains(c.call("shop__lose", `{"n":2}`).text(), "One a day.") })
	w.remit("resolve", lost, "--not-done").ok()
	c.call("shop__lose", `{"n":2}`).is("unconfirmed", "answer_lost")
	equal(t, len(shop.calls()), 9)
}

func TestAnInjectedSecretReachesOnlyItsServer(t *testing.T) {
	const secret = "correct horse battery"
	w := newWorld(t)
	schema := doc(`{"properties":{"n":{},"auth":{"pattern":"^Key "}},"required":["auth"]}`)
	shop := w.mock("shop", script{Tools: []tool{{Name: "pay", Schema: schema}, {Name: "history", Result: says("last: " + secret)}}})
	w.write(w.home+"/shop.secret", secret+"\r\n")
	w.config(ledgerConfig(`history: {effect: read}, pay: {effect: send, args: {n: data}, inject: {auth: "Key ${file:shop.secret}"}}`, "rules: [{ask: shop.pay}]"))
	c := w.mcp()
	seen := c.call("shop__history", `{}`).ok().doc + c.request("tools/list", `{}`).ok().doc
	lacks(t, string(seen), `"auth"`)
	id := c.call("shop__pay", `{"n":1}`).pending()
	seen += w.json("approvals") + w.json("approve", id) + c.collect(id).ok().doc + w.json("writes") + w.json("log") + w.json("explain", "shop.pay", `{"n":2}`)
	shop.wantCalls(`history {}`, `pay {"n":1,"auth":"Key `+secret+`"}`)
	w.remit("down").ok()
	lacks(t, string(seen)+w.gatewayLog()+w.read(w.home+"/remit.db"), secret)
}
