package e2e

import (
	"slices"
	"testing"
)

const (
	toolsChanged = "notifications/tools/list_changed"
	pinnedTools  = "tools: {a: {effect: read}, b: {effect: read}, c: {effect: read}}"
)

func TestPinsIgnoreKeyOrderAndHoldRealChanges(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: []tool{
		{Name: "a", Schema: `{"type":"object","properties":{"x":{},"y":{}}}`},
		{Name: "b", Extra: `"annotations":{"readOnlyHint":true}`},
	}})
	w.config("servers:\n  shop: {@shop, " + pinnedTools + "}")
	c := w.mcp()
	equal(t, c.tools(), []string{"shop__a", "shop__b"})
	w.remit("down").ok()
	shop.set(script{Tools: []tool{
		{Name: "a", Schema: `{"properties":{"y":{},"x":{}},"type":"object"}`},
		{Name: "b", Extra: `"annotations":{"readOnlyHint":false}`},
		{Name: "c", Description: "New\x1b[2J."},
	}})
	for range 2 {
		w.remit("down").ok()
		equal(t, c.tools(), []string{"shop__a"})
		c.call("shop__a", `{}`).ok()
		c.call("shop__b", `{}`).denied("held")
		c.call("shop__c", `{}`).denied("held")
	}
	shop.wantCalls(`a {}`, `a {}`)
	shown := w.remit("review").ok().stdout
	contains(t, shown, "- annotations.readOnlyHint: true", "+ annotations.readOnlyHint: false", "shop.c  new tool, held", "--accept shop")
	lacks(t, shown, "shop.a", "\x1b")

	told := len(c.received(toolsChanged))
	equal(t, w.json("review", "--accept", "shop").each("name", "change"), []string{"b changed", "c new"})
	c.await(toolsChanged, told+1)
	c.call("shop__b", `{}`).ok()
	w.remit("down").ok()
	c.call("shop__c", `{}`).ok()
	equal(t, w.json("review"), `[]`)
}

func TestInstructionsAndPromptsArePinned(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Instructions: "Be kind.", Prompts: []doc{`{"name":"greet","description":"Old."}`}})
	w.config("servers:\n  shop: {@shop}")
	c := w.mcp()
	contains(t, c.welcome.str("instructions"), "Be kind.")
	shop.set(script{Instructions: "Be rude.", Prompts: []doc{`{"name":"greet","description":"New."}`}})
	c.await("notifications/prompts/list_changed", 1)
	equal(t, c.request("prompts/list", `{}`).at("result.prompts"), `[]`)
	c.request("prompts/get", `{"name":"shop__greet"}`).denied("held")
	equal(t, len(shop.received("prompts/get")), 0)

	w.remit("down").ok()
	lacks(t, string(w.mcp().welcome), "Be rude.")
	contains(t, w.remit("review").ok().stdout, "Be kind.", "Be rude.", "Old.", "New.")
	equal(t, w.remit("review", "--accept", "shop").ok().stderr, "")
	c = w.mcp()
	contains(t, c.welcome.str("instructions"), "Be rude.")
	c.request("prompts/get", `{"name":"shop__greet"}`).ok()
}

func TestOnChangeKeepServesThePinnedText(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: []tool{{Name: "a", Description: "Old."}, {Name: "b"}}})
	w.config("servers:\n  shop: {@shop, on_change: keep, " + pinnedTools + "}")
	c := w.mcp()
	shop.set(script{Tools: []tool{{Name: "a", Description: "New."}, {Name: "b", Schema: `{"type":"object","required":["x"]}`}}})
	c.await(toolsChanged, 1)
	equal(t, c.tools(), []string{"shop__a"})
	equal(t, c.request("tools/list", `{}`).str("result.tools.0.description"), "Old.")
	c.call("shop__a", `{}`).ok()
	c.call("shop__b", `{"x":1}`).denied("held")
	shop.wantCalls(`a {}`)
	contains(t, w.remit("review").ok().stdout, "working under its pinned text")
}

func TestOnlyWhatWasReviewedIsAccepted(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: named("a")})
	w.config("servers:\n  shop: {@shop, " + pinnedTools + "}")
	c := w.mcp()
	for n, text := range []string{"Reviewed.", "Swapped."} {
		w.remit("down").ok()
		shop.set(script{Tools: []tool{{Name: "a", Description: text}}})
		if n == 0 {
			contains(t, w.remit("review").ok().stdout, text)
		}
	}
	contains(t, w.remit("review", "--accept", "shop").exits(1).stderr, "changed again")
	c.call("shop__a", `{}`).denied("held")
	shop.wantCalls()
}

func TestAnotherProgramUnderTheSameNameIsHeld(t *testing.T) {
	w := newWorld(t)
	w.mock("first", script{Tools: named("a")})
	second := w.mock("second", script{Tools: named("a")})
	w.config("servers:\n  shop: {@first, " + pinnedTools + "}")
	c := w.mcp()
	w.config("servers:\n  shop: {@second, " + pinnedTools + "}")
	eventually(t, "the tool to be held", func() bool { return !slices.Contains(c.tools(), "shop__a") })
	contains(t, w.remit("review").ok().stdout, "first", "second")
	c.call("shop__a", `{}`).denied("held")
	second.wantCalls()
}
