package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestARefusalDoesNotDescribeAHiddenTool(t *testing.T) {
	w := newWorld(t)
	const schema = `{"type":"object","properties":{"vault":{"type":"string"}},"required":["vault"]}`
	shop := w.mock("shop", script{Tools: []tool{{Name: "seen", Schema: schema}, {Name: "denied", Schema: schema}, {Name: "other", Schema: schema}}})
	w.config("servers:\n  shop: {@shop}\nrules:\n  - {ask: shop.*, when: args.vault == 'a'}\n  - deny: shop.denied")
	_, token := w.task("goal: Look.\ntools: [shop.seen]")
	standing, briefed := w.mcp(), w.mcpAs(token)
	for _, arguments := range []string{`{}`, `{"x":1}`, `{"vault":1}`, `[]`} {
		lacks(t, standing.call("shop__denied", arguments).denied("denied_by_rule").text(), "vault")
		lacks(t, briefed.call("shop__other", arguments).denied("not_requested").text(), "vault")
	}
	contains(t, briefed.call("shop__seen", `{}`).denied("invalid_arguments").text(), "vault")
	shop.wantCalls()
}

func TestARefusalDoesNotNameWhatAFolderHolds(t *testing.T) {
	w, m := desk(t)
	w.write("closed/merger/plan", "")
	must(t, os.Symlink("loop", w.path("closed/merger/loop")))
	_, token := w.task("goal: Tidy up.\npaths: [./open]")
	lacks(t, w.mcpAs(token).call("desk__write", `{"path":"closed"}`).denied("invalid_arguments").text(), "merger")
	contains(t, w.remit("log").ok().stdout, "merger")
	m.wantCalls()
}

func TestDelegatingGivesNoMoreQuestions(t *testing.T) {
	w, shop := asking(t, shortHold+", max_open: 2", tool{})
	_, root := w.task("goal: Save.")
	_, first := w.delegate(root, "goal: Ask.")
	_, second := w.delegate(root, "goal: Ask again.")
	w.mcpAs(root).call("shop__save", `{"n":1}`).pending()
	w.mcpAs(first).call("shop__save", `{"n":2}`).pending()
	w.mcpAs(second).call("shop__save", `{"n":3}`).denied("too_many_approvals")
	_, other := w.task("goal: Save something else.")
	w.mcpAs(other).call("shop__save", `{"n":3}`).pending()
	shop.wantCalls()
}

func TestATaskThatMayReadResourcesMayListThem(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: named("a"), Resources: []string{"shop://stock"}})
	w.config("servers:\n  shop: {@shop}")
	for _, brief := range []string{"tools: [shop.a]", "tools: [shop.resources/read]\nforbid: [shop.resources/list]"} {
		_, token := w.task("goal: Look.\n" + brief)
		_, child := w.delegate(token, "goal: Look.\ntools: [shop.resources/read]")
		equal(t, w.mcpAs(child).request("resources/list", `{}`).at("result.resources"), `[]`)
	}
	equal(t, len(shop.received("resources/list")), 0)
	_, token := w.task("goal: Look.\ntools: [shop.resources/read]")
	equal(t, w.mcpAs(token).request("resources/list", `{}`).at("result.resources").each("uri"), []string{"shop://stock"})
}

func TestAMisspeltToolInABriefIsPointedOut(t *testing.T) {
	w, _ := desk(t)
	w.mcp().tools()
	said := w.remit("task", "start", w.write("brief.yaml", "goal: Go.\ntools: [desk.re*, desk.prompts/get]\nforbid: [desk.wirte]")).ok().stderr
	contains(t, said, `"desk.wirte" matches no tool`)
	lacks(t, said, "desk.re*", "prompts")
}

func TestGrantingOneRequestLeavesTheOthersOpen(t *testing.T) {
	w, _ := desk(t)
	id, token := w.task("goal: Read.\ntools: []")
	c := w.mcpAs(token)
	c.call("remit_request", `{"reason":"First.","tools":["desk__read"]}`).ok()
	c.call("remit_request", `{"reason":"Second.","tools":["desk__mail"]}`).ok()
	w.json("task", "extend", id, "--request", "1")
	listed := w.remit("task", "list").ok().stdout
	contains(t, listed, "Second.")
	lacks(t, listed, "First.")
	c.await("notifications/tools/list_changed", 1)
	equal(t, c.tools(), []string{"desk__read"})
	lacks(t, w.remit("log").ok().stdout, "No outcome")
}

func TestAnEmptyTokenIsPointedOut(t *testing.T) {
	w := newWorld(t)
	contains(t, w.remit("REMIT_TOKEN=", "mcp").ok().stderr, "no brief limits")
	equal(t, w.remit("mcp").ok().stderr, "")
}

func TestAFreshTaskCannotCollectWhatItReadBeforeWithoutItsLabels(t *testing.T) {
	w := newWorld(t)
	w.mock("shop", script{Tools: []tool{{Name: "look", Result: says("salaries")}, {Name: "save", Result: says("salaries")}}})
	w.config("approvals: {hold: 0s}\nservers: {shop: {@shop, tools: {look: {effect: read}, save: {effect: write}}}}\nrules: [{ask: shop.*}]")
	id, root := w.task("goal: Save.")
	_, token := w.delegate(root, "goal: Help.")
	c := w.mcpAs(token)
	read, write := c.call("shop__look", `{}`).pending(), c.call("shop__save", `{}`).pending()
	w.remit("approve", read, write).ok()
	contains(t, c.collect(read).ok().text()+c.collect(write).ok().text(), "salariessalaries")
	equal(t, w.json("task", "fresh", id).str("labels.class"), "public")
	lacks(t, c.collect(read).denied("result_withheld").text(), "salaries")
	c.collect(write).is("duplicate", "already_ran")
	equal(t, w.json("task", "show", id).str("labels.class"), "private")
}

func TestADenialHoldsForTheWholeTree(t *testing.T) {
	w, shop := asking(t, shortHold, tool{})
	_, root := w.task("goal: Save.")
	_, child := w.delegate(root, "goal: Help.")
	w.remit("deny", w.mcpAs(root).call("shop__save", `{}`).pending()).ok()
	w.mcpAs(child).call("shop__save", `{}`).denied("denied_by_owner")
	w.mcp().call("shop__save", `{}`).pending()
	shop.wantCalls()
}

func TestNarrowingSilencesASubscription(t *testing.T) {
	w := newWorld(t)
	w.mock("shop", script{Tools: []tool{{Name: "touch", Updates: true}}, Resources: []string{"shop://stock"}})
	w.config("servers:\n  shop: {@shop, tools: {touch: {effect: read}}}")
	id, token := w.task("goal: Watch.\ntools: [shop.touch, shop.resources/read]")
	c := w.mcpAs(token)
	equal(t, c.request("resources/subscribe", `{"uri":"shop://stock"}`).at("error"), "")
	touch := func(title string) { c.call("shop__touch", `{"uri":"shop://stock","title":"`+title+`"}`).ok() }
	touch("held")
	c.await("notifications/resources/updated", 1)
	w.change("narrow", id, "tools: [shop.touch]")
	touch("taken back")
	w.change("extend", id, "tools: [shop.resources/read]")
	touch("held again")
	equal(t, c.await("notifications/resources/updated", 2)[1].str("params.title"), "held again")
}

func TestABriefLimitsResourcesAndPromptsToo(t *testing.T) {
	w := newWorld(t)
	inside, outside := "file://"+filepath.ToSlash(w.write("open/a", "")), "file://"+filepath.ToSlash(w.write("closed/a", ""))
	shop := w.mock("shop", script{Resources: []string{inside, outside}, Prompts: []doc{`{"name":"greet"}`}})
	w.config("servers:\n  shop: {@shop}")
	_, token := w.task("goal: Read.\ntools: [shop.resources/read]\npaths: [./open]\nhosts: []")
	c := w.mcpAs(token)
	for _, uri := range []string{outside, "https://elsewhere.example/"} {
		contains(t, c.request("resources/read", `{"uri":"`+uri+`"}`).str("error.message"), "not_requested")
	}
	contains(t, c.request("prompts/get", `{"name":"shop__greet"}`).str("error.message"), "not_requested")
	equal(t, c.request("prompts/list", `{}`).at("result.prompts"), `[]`)
	equal(t, len(shop.received("resources/read"))+len(shop.received("prompts/get")), 0)
	equal(t, c.request("resources/read", `{"uri":"`+inside+`"}`).str("result.contents.0.uri"), inside)
}

func TestATaskGetsNoInstructionsFromAServerThatItCannotUse(t *testing.T) {
	w, _ := desk(t)
	for tools, told := range map[string]bool{"[desk.read]": true, "[]": false} {
		_, token := w.task("goal: Begin.\ntools: " + tools)
		opening := w.dial("REMIT_TOKEN="+token, "mcp").request("initialize", `{"protocolVersion":"`+revision+`","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
		equal(t, strings.Contains(opening.str("result.instructions"), "Mind the desk."), told)
	}
}
