package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestAwkwardNamesGetStableAliases(t *testing.T) {
	w := newWorld(t)
	long := strings.Repeat("x", 63)
	names := []string{long + "1", long + "2", "orders/v2.get", "orders_v2_get", "查询"}
	shop := w.mock("shop", script{Tools: named(append(names, "orders/v2.drop")...)})
	contracts := map[string]doc{}
	for _, name := range names {
		contracts[name] = `{"effect":"read"}`
	}
	w.config(fmt.Sprintf("servers:\n  shop: {@shop, tools: %s}\nrules:\n  - deny: shop.orders/v2.drop", toDoc(contracts)))
	c := w.mcp()
	aliases := c.tools()
	for _, alias := range aliases {
		equal(t, regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`).MatchString(alias), true)
		c.call(alias, `{}`).ok()
	}
	equal(t, slices.Sorted(slices.Values(toDoc(shop.received("tools/call")).each("params.name"))), slices.Sorted(slices.Values(names)))
	w.remit("down").ok()
	equal(t, c.tools(), aliases)
}

func TestACollisionIsReportedAndNobodyWins(t *testing.T) {
	w := newWorld(t)
	one, two := w.mock("one", script{Tools: named("a", "b", "remit_wait")}), w.mock("two", script{Tools: named("a")})
	w.config("servers:\n  one: {@one, prefix: false, " + pinnedTools + "}\n  two: {@two, prefix: false, " + pinnedTools + "}")
	c := w.mcp()
	equal(t, c.tools(), []string{"b", "one__a", "one__remit_wait", "two__a"})
	contains(t, c.call("a", `{}`).str("error.message"), "several servers")
	c.collect("none").denied("unknown_approval")
	c.call("two__a", `{}`).ok()
	c.stderr.await(t, "name collision")
	contains(t, w.remit("approvals").stderr, "name collision")

	w.config("servers:\n  one: {@one, prefix: false, " + pinnedTools + "}\n  two: {command: no-such-program, prefix: false}")
	w.remit("down").ok()
	contains(t, c.call("a", `{}`).str("error.message"), "several servers")
	one.wantCalls()
	two.wantCalls(`a {}`)
}

func TestPagesAreJoinedAndALoopIsReported(t *testing.T) {
	w := newWorld(t)
	w.mock("shop", script{Tools: named("a", "b", "c", "d", "e"), PageSize: 2})
	w.mock("loop", script{Tools: named("a"), LoopCursor: true})
	w.config("servers:\n  shop: {@shop}\n  loop: {@loop}")
	equal(t, w.mcp().tools(), []string{"loop__a", "shop__a", "shop__b", "shop__c", "shop__d", "shop__e"})
	contains(t, w.remit("approvals").stderr, "loop", "cursor")
}

func TestBadServersDoNotBreakTheList(t *testing.T) {
	w := newWorld(t)
	locked := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer locked.Close()
	w.mock("shop", script{Tools: named("a")})
	w.mock("hung", script{Silent: true})
	w.config(shopConfig + "  hung: {@hung}\n  gone: {command: no-such-program}\n  locked: {url: " + locked.URL + "}")
	c := w.mcp()
	eventually(t, "the healthy server", func() bool { return slices.Equal(c.tools(), []string{"shop__a"}) })
	c.call("shop__a", `{}`).ok()
	c.call("gone__a", `{}`).denied("server_unavailable")
	c.stderr.await(t, "locked is not available")
}

func TestAMissingServerIsExplainedOnceAndMentionedBriefly(t *testing.T) {
	w := newWorld(t)
	w.config("servers:\n  gone: {command: no-such-program}")
	c := w.mcp()
	for range 3 {
		c.call("gone__a", `{}`).denied("server_unavailable")
	}
	c.stderr.await(t, "no-such-program")
	equal(t, w.remit("approvals").ok().stderr, "remit: gone is not available; \"remit review\" says why\n")
	for _, text := range []string{w.remit("review").ok().stderr, c.stderr.String(), w.gatewayLog()} {
		contains(t, text, "gone is not available: ", "no-such-program", "PATH")
		lacks(t, text, "server gone", "keeps failing", "remit review")
		equal(t, strings.Count(text, "PATH"), strings.Count(w.json("log").str("0.causes.0.text"), "PATH"))
	}
}

func TestARestlessServerIsPacedAndClientsAreSpared(t *testing.T) {
	_, shop, c := shopWith(t, script{Tools: named("a"), Restless: true}, "")
	shop.await("tools/list", 3)
	for range 100 {
		equal(t, c.tools(), []string{"shop__a"})
	}
	if n := len(shop.received("tools/list")); n > 50 {
		t.Errorf("the server was listed %d times", n)
	}
	equal(t, len(c.received(toolsChanged)), 0)
}

func TestAMalformedToolIsLeftOutAndReported(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: []tool{{Name: "a"}, {Name: "b", Extra: `"name":"remit_wait"`}, {Name: "c", Schema: `"text"`}}})
	w.config("servers:\n  shop: {@shop, prefix: false, " + pinnedTools + "}")
	c := w.mcp()
	equal(t, c.tools(), []string{"a"})
	contains(t, c.call("b", `{}`).str("error.message"), "unknown tool")
	contains(t, w.remit("approvals").stderr, `"b" is left out`, `"c" is left out`)
	shop.wantCalls()
}
