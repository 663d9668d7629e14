package e2e

import (
	"strings"
	"testing"
)

const verifiedBooking = `find: {effect: read}, book: {effect: send, args: {room: data}, key: [args.room], inject: {tenant: '"north"'}, verify: {
      lookup: {tool: find, args: {tenant: args.tenant}}, done: result.booked, not_done: "!result.booked", after: 1h}}`

func TestAWriteMayStillArriveAfterTheServersError(t *testing.T) {
	w := newWorld(t)
	shows := func(found string) script {
		return script{Tools: []tool{{Name: "book", Result: failure}, {Name: "find", Result: says(found)}}}
	}
	shop := w.mock("shop", shows(`{"booked":false}`))
	w.config(ledgerConfig(verifiedBooking))
	c := w.mcp()
	equal(t, c.call("shop__book", `{"room":1}`).text(), "out of order")
	equal(t, w.causes(c.call("shop__book", `{"room":1}`).pending()), []string{"repeated"})
	shop.set(shows(`{"booked":true}`))
	equal(t, w.json("resolve", "w1", "--verify").str("state"), "done")
	equal(t, strings.Count(strings.Join(shop.calls(), "\n"), "book "), 1)
}

func TestVerifyDoesNotLookInAnotherTenant(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: []tool{{Name: "book", Result: failure}, {Name: "find", Result: says(`{"booked":true}`)}}})
	w.config(ledgerConfig(verifiedBooking))
	w.mcp().call("shop__book", `{"room":1}`)
	w.config(ledgerConfig(strings.Replace(verifiedBooking, "north", "south", 1)))
	contains(t, w.remit("resolve", "w1", "--verify").exits(1).stderr, "have changed")
	shop.wantCalls(`book {"room":1,"tenant":"north"}`)
}

func TestAFilesPreviewWithNoFileSaysSo(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: named("save")})
	w.config(ledgerConfig(`save: {effect: write, args: {path: path}, confirm: true, preview: {file: args.path, content: args.text}}`))
	preview := w.mcp().call("shop__save", `{"text":"new"}`)
	preview.is("pending", "needs_confirmation")
	contains(t, preview.text(), "No diff can be shown")
	shop.wantCalls()
}

func TestAFileNamedTwiceIsRestored(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: []tool{{Name: "save", Block: true}}})
	w.config(ledgerConfig(`save: {effect: write, args: {from: path, to: path}, undo: restore}`))
	w.write("a.txt", "old")
	save := w.mcp().begin("shop__save", `{"from":"a.txt","to":"./a.txt"}`)
	shop.await("tools/call", 1)
	w.write("a.txt", "new")
	shop.release()
	save.wait().ok()
	w.remit("undo", "w1").ok()
	equal(t, w.read("a.txt"), "old")
}

func TestAnUnconfirmedWriteOutlastsAChangeOfKey(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: []tool{{Name: "book", Block: true}}})
	w.config(ledgerConfig(`book: {effect: write}`))
	w.mcp().begin("shop__book", `{"room":1}`)
	shop.await("tools/call", 1)
	w.crash()
	shop.release()
	w.config(ledgerConfig(`book: {effect: write, key: [args.room]}`))
	equal(t, w.mcp().call("shop__book", `{"room":1}`).is("unconfirmed", "answer_lost"), "w1")
	shop.wantCalls(`book {"room":1}`)
}
