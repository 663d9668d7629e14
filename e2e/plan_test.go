package e2e

import "testing"

// stalledPlan submits a plan whose first row fails, which leaves its second ready and unasked.
func stalledPlan(w *world, more string) (shop *mock, c *client, plan string) {
	shop = w.mock("shop", script{Tools: []tool{{Name: "fail", Result: failure}, {Name: "post"}, {Name: "book"}}})
	w.config(ledgerConfig(plannedTools, more))
	c = w.mcp()
	plan = c.call("remit_plan", `{"calls":[{"tool":"shop__fail"},{"tool":"shop__post"},{"tool":"shop__book"}]}`).decision().str("id")
	shop.wantCalls(`fail {}`)
	return shop, c, plan
}

const plannedTools = `fail: {effect: write}, post: {effect: send}, book: {effect: send}`

func TestARowPlannedUnderObservationIsNotApproved(t *testing.T) {
	w := newWorld(t)
	shop, c, plan := stalledPlan(w, "mode: observe\nrules: [{ask: shop.post}]")
	w.config(ledgerConfig(plannedTools, "rules: [{ask: shop.post}]"))
	w.remit("writes").ok()
	c.collect(plan).pending()
	shop.wantCalls(`fail {}`)
	equal(t, w.json("approvals").each("tool"), []string{"shop.post"})
}

func TestARowThatAsksLaterDoesNotJoinTheTable(t *testing.T) {
	w := newWorld(t)
	shop, c, plan := stalledPlan(w, "rules: [{ask: shop.book}]")
	equal(t, w.json("approvals").each("tool"), []string{"shop.book"}) // all that the owner has seen
	w.config(ledgerConfig(plannedTools, "rules: [{ask: shop.book}, {ask: shop.post}]"))
	w.remit("writes").ok()
	c.collect(plan).pending()
	w.remit("approve", plan).ok()
	c.collect(plan).pending()
	shop.wantCalls(`fail {}`, `book {}`)
	w.remit("approve", w.json("approvals").str("0.id")).ok()
	c.collect(plan).ok()
	shop.wantCalls(`fail {}`, `book {}`, `post {}`)
}

func TestAPlanIsNoTableUntilItIsWhole(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: []tool{{Name: "post"}, {Name: "book"}, {Name: "quote", Block: true}}})
	w.config(ledgerConfig(`post: {effect: send}, quote: {effect: read}, book: {effect: send, preview: {tool: quote}}`, "rules: [{ask: [shop.post, shop.book]}]"))
	submitted := w.mcp().begin("remit_plan", `{"calls":[{"tool":"shop__post"},{"tool":"shop__book"}]}`)
	shop.await("tools/call", 1)
	early := w.json("approvals")
	equal(t, []string{early.str("0.tool"), early.str("0.plan")}, []string{"shop.post", ""})
	shop.release()
	plan := submitted.wait().pending()
	equal(t, w.json("approvals").each("plan"), []string{plan, plan})
}
