package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func confirmed(arguments, id string) string {
	return strings.TrimSuffix(arguments, "}") + `,"remit_confirm":"` + id + `"}`
}

func TestAWriteRunsOnlyWithItsPreviewsID(t *testing.T) {
	w := newWorld(t)
	costs := func(text string) script {
		return script{Tools: []tool{{Name: "buy", Schema: `{"properties":{"n":{}}}`}, {Name: "quote", Result: says(text)}}}
	}
	shop := w.mock("shop", costs(`{"price":5,"at":1}`))
	const tools = `quote: {effect: read}, buy: {effect: write, confirm: true, preview: {tool: quote, args: {n: args.n}, holds: result.price}}`
	w.config(ledgerConfig(tools))
	bought := func() int { return strings.Count(strings.Join(shop.calls(), "\n"), "buy ") }
	task, token := w.task("goal: Buy.")
	c := w.mcpAs(token)
	contains(t, string(c.request("tools/list", `{}`).doc), "remit_confirm")
	preview := c.call("shop__buy", `{"n":1}`)
	id := preview.is("pending", "needs_confirmation")
	contains(t, preview.text(), `"price":5`, id)
	equal(t, w.json("task", "show", task).str("labels.influenced"), "true")

	c.call("shop__buy", confirmed(`{"n":1}`, "cguessed")).is("pending", "needs_confirmation")
	c.call("shop__buy", confirmed(`{"n":2}`, id)).is("pending", "needs_confirmation")
	w.mcp().call("shop__buy", confirmed(`{"n":1}`, id)).is("pending", "needs_confirmation")
	shop.set(costs(`{"price":9,"at":2}`))
	fresh := c.call("shop__buy", confirmed(`{"n":1}`, id)).is("pending", "preview_changed")
	c.call("shop__buy", confirmed(`{"n":1}`, id)).is("pending", "needs_confirmation")
	equal(t, bought(), 0)
	shop.set(costs(`{"price":9,"at":3}`))
	equal(t, c.call("shop__buy", confirmed(`{"n":1}`, fresh)).ok().text(), `{"n":1}`)
	id = c.call("shop__buy", confirmed(`{"n":1}`, fresh)).is("pending", "needs_confirmation")

	// The agent's word is not the owner's, and the owner's lasts only while the preview does.
	w.config(ledgerConfig(tools, "rules: [{ask: shop.buy}]"))
	w.remit("writes").ok()
	asked := c.call("shop__buy", confirmed(`{"n":1}`, id)).pending()
	contains(t, w.remit("approvals").ok().stdout, `│ {"price":9`)
	w.remit("approve", asked).ok()
	shop.set(costs(`{"price":99}`))
	id = c.collect(asked).is("pending", "preview_changed")
	asked = c.call("shop__buy", confirmed(`{"n":1}`, id)).pending()
	equal(t, bought(), 1)
	w.remit("approve", asked).ok()
	c.collect(asked).ok()

	shop.set(script{Tools: []tool{costs("").Tools[0], {Name: "quote", Result: failure}}})
	c.call("shop__buy", `{"n":3}`).denied("check_failed")
	equal(t, bought(), 2)
}

func TestAPlanIsOneTableOfSeparateCalls(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: named("book", "note", "cancel")})
	w.config(`approvals: {hold: 0s}
servers:
  shop: {@shop, tools: {note: {effect: write}, cancel: {effect: send}, book: {effect: send, args: {"*": data}, key: [args.room]}}}
rules: [{deny: shop.cancel}]`)
	rows := []string{`{"tool":"shop__note","arguments":{}}`, `{"tool":"shop__cancel"}`}
	for room := range 4 {
		rows = append(rows, fmt.Sprintf(`{"tool":"shop__book","arguments":{"room":%d,"day":"Mon"}}`, room))
	}
	_, token := w.task("goal: Book rooms.") // it begins clean, and the first result changes that
	c := w.mcpAs(token)
	for _, bad := range []string{`{}`, `{"calls":[{"tool":"remit_plan"}]}`, `{"calls":[` + strings.Repeat(rows[0]+",", 50) + rows[0] + `]}`} {
		c.call("remit_plan", bad).denied("invalid_arguments")
	}
	submitted := c.call("remit_plan", `{"reason":"Offsite.","calls":[`+strings.Join(append(rows[1:], rows[0]), ",")+`]}`)
	plan := submitted.pending()
	equal(t, submitted.at("result._meta.remit/plan.rows").each("verdict"), []string{"deny", "pending", "pending", "pending", "pending", "done"})
	shown := w.remit("approvals").ok().stdout
	contains(t, shown, plan, "a plan with 4 calls", "day: Mon", "room", "Offsite.")
	equal(t, strings.Count(shown, "Impact"), 1)

	w.remit("approve", plan, "--rows", "9").exits(2)
	w.remit("approve", plan, "--rows", "2-3,5").ok()
	w.mcp().collect(plan).denied("unknown_approval")
	c.call("shop__book", `{"room":0,"day":"Tue"}`).pending() // a changed row
	shop.wantCalls(`note {}`)
	equal(t, c.collect(plan).ok().at("result._meta.remit/plan.rows").each("verdict"), []string{"deny", "done", "done", "deny", "done", "done"})
	c.collect(plan).ok()
	shop.wantCalls(`note {}`, `book {"room":0,"day":"Mon"}`, `book {"room":1,"day":"Mon"}`, `book {"room":3,"day":"Mon"}`)
	equal(t, len(w.json("log", "--code", "approved").items()), 3)
}

func TestAPlanStopsAfterARowThatFails(t *testing.T) {
	for _, mode := range []string{"wait", "run"} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t)
			shop := w.mock("shop", script{Tools: []tool{{Name: "copy", Result: failure}, {Name: "remove"}}})
			w.config("approvals: {hold: 0s, on_approve: " + mode + "}\nservers:\n  shop: {@shop}")
			c := w.mcp()
			plan := c.call("remit_plan", `{"calls":[{"tool":"shop__copy"},{"tool":"shop__remove"}]}`).pending()
			w.remit("approve", plan).ok()
			if mode == "run" {
				shop.wantCalls(`copy {}`)
			}
			stopped := c.collect(plan)
			stopped.is("pending", "still_running")
			contains(t, stopped.text(), "out of order", "Row 1 did not go through")
			shop.wantCalls(`copy {}`)
			c.collect(plan).ok()
			shop.wantCalls(`copy {}`, `remove {}`)
		})
	}
}
