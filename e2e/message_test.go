package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// shopWith connects a client to one server, whose tools a, b and c are reads and whose save is a write.
func shopWith(t *testing.T, s script, keys string) (*world, *mock, *client) {
	t.Helper()
	w := newWorld(t)
	shop := w.mock("shop", s)
	w.config("servers:\n  shop: {@shop, " + keys + "tools: {a: {effect: read}, b: {effect: read}, c: {effect: read}, save: {effect: write}}}")
	return w, shop, w.mcp()
}

func TestLargeIntegersKeepEveryDigit(t *testing.T) {
	w := newWorld(t)
	const result = `{"content":[],"structuredContent":{"order":9007199254740995,"price":1.10}}`
	shop := w.mock("shop", script{Tools: []tool{{Name: "a", Result: result}, {Name: "b"}}})
	w.config("approvals: {hold: 50ms}\n" + shopConfig + "rules:\n  - {deny: shop.a, when: args.order == 9007199254740996}\n  - ask: shop.b")
	c := w.mcp()
	equal(t, c.call("shop__a", `{"order":9007199254740995}`).at("result"), result)
	c.call("shop__a", `{"order":9007199254740996}`).denied("denied_by_rule")
	w.remit("approve", c.call("shop__b", `{"order":9007199254740995}`).pending()).ok()
	c.call("shop__b", `{"order":9007199254740996}`).pending()
	c.call("shop__b", `{"order":9007199254740995}`).ok()
	shop.wantCalls(`a {"order":9007199254740995}`, `b {"order":9007199254740995}`)
	equal(t, w.json("approvals").at("0.arguments.order"), "9007199254740996")
	equal(t, w.json("log").at("0.arguments.order"), "9007199254740995")
}

func TestUnknownFieldsPassAndBannersDoNot(t *testing.T) {
	const extra = `"outputSchema":{"type":"object"},"x-shelf":3`
	const result = `{"content":[{"type":"hologram","depth":2}],"structuredContent":{},"_meta":{"x/y":1},"x-new":true}`
	w, shop, c := shopWith(t, script{Banner: "Shop v2 ready\n{cache warm}", Tools: []tool{{Name: "a", Extra: extra, Result: result}}}, "")
	contains(t, string(c.request("tools/list", `{}`).doc), extra)
	equal(t, c.request("tools/call", `{"name":"shop__a","arguments":{},"_meta":{"x/trace":7}}`).at("result"), result)
	equal(t, shop.received("tools/call")[0].at("params._meta.x/trace"), "7")
	equal(t, c.received(""), nil)
	contains(t, w.gatewayLog(), "Shop v2 ready", "{cache warm}")
}

func TestProgressAndCancellationFindTheirCall(t *testing.T) {
	w, shop, c := shopWith(t, script{Tools: []tool{{Name: "save", Progress: 2, Block: true}}}, "")
	other := w.mcp("--agent", "other")
	f := c.send("tools/call", `{"name":"shop__save","arguments":{},"_meta":{"progressToken":"mine"}}`)
	equal(t, toDoc(c.await("notifications/progress", 2)).each("params.progressToken", "params.progress"), []string{"mine 1", "mine 2"})
	c.notify("notifications/cancelled", `{"requestId":`+f.id+`}`)
	equal(t, shop.await("notifications/cancelled", 1)[0].at("params.requestId"), shop.received("tools/call")[0].at("id"))
	eventually(t, "the outcome", func() bool { return w.json("log").str("0.outcome") == "unconfirmed" })
	equal(t, len(other.received("notifications/progress")), 0)
}

func TestALargeResultIsWholeOrNamesTheLimit(t *testing.T) {
	_, _, c := shopWith(t, script{Tools: []tool{{Name: "a", Size: 20 << 20}, {Name: "b", Size: 64 << 20}, {Name: "c"}}}, "")
	const frame = len(`{"jsonrpc":"2.0","id":2,"result":{"content":[{"type":"text","text":""}]}}`)
	equal(t, len(c.call("shop__a", `{}`).doc), 20<<20+frame)
	contains(t, c.call("shop__b", `{}`).denied("answer_lost").text(), "64 MiB")
	c.call("shop__c", `{"deep":`+strings.Repeat("[", 500)+strings.Repeat("]", 500)+`}`).denied("invalid_arguments")
	c.call("shop__c", `{}`).ok()
}

func TestManyCallsInFlightEachGetTheirOwnAnswer(t *testing.T) {
	const each = 256
	w, shop, c := shopWith(t, script{Tools: []tool{{Name: "a", Block: true}, {Name: "save", Block: true}}}, "")
	flights := map[string]flight{}
	for name, c := range map[string]*client{"a": c, "save": w.mcp("--agent", "other")} { // both count their ids from 1
		for n := range each {
			arguments := fmt.Sprintf(`{"%s":%d}`, name, n)
			flights[arguments] = c.begin("shop__"+name, arguments)
		}
	}
	eventually(t, "every call to arrive", func() bool { return strings.Count(shop.everything(), `"tools/call"`) == 2*each })
	shop.release()
	for arguments, f := range flights {
		equal(t, f.wait().ok().text(), arguments)
	}
	equal(t, len(shop.received("started")), 1)
	equal(t, len(w.json("log").items()), 2*each)
	w.remit("log", "verify").ok()
}

func TestResourcesPromptsAndCompletionPassTheGate(t *testing.T) {
	w := newWorld(t)
	notes := w.mock("notes", script{Resources: []string{"note://a", "note://b"}, Prompts: []doc{`{"name":"greet"}`}})
	wiki := w.httpMock("wiki", script{Resources: []string{"wiki://home"}})
	w.config("servers:\n  notes: {@notes}\n  wiki: {@wiki}\nrules:\n  - {deny: notes.resources/read, when: args.uri == 'note://b'}")
	c := w.mcp()
	equal(t, c.request("resources/list", `{}`).at("result.resources").each("uri"), []string{"note://a", "note://b", "wiki://home"})
	for _, uri := range []string{"note://a", "wiki://home"} {
		equal(t, c.request("resources/read", `{"uri":"`+uri+`"}`).str("result.contents.0.text"), "text of "+uri)
	}
	c.request("resources/read", `{"uri":"note://b"}`).denied("denied_by_rule")
	contains(t, c.request("resources/read", `{"uri":"other://x"}`).str("error.message"), "no server")
	equal(t, toDoc(append(notes.received("resources/read"), wiki.received("resources/read")...)).each("params.uri"), []string{"note://a", "wiki://home"})

	equal(t, c.request("prompts/list", `{}`).at("result.prompts").each("name"), []string{"notes__greet"})
	equal(t, c.request("prompts/get", `{"name":"notes__greet"}`).str("result.messages.0.content.text"), "prompt greet")
	completed := c.request("completion/complete", `{"ref":{"type":"ref/prompt","name":"notes__greet"},"argument":{"name":"who","value":"me"}}`)
	equal(t, completed.str("result.completion.values.0"), "me-completed")
	equal(t, notes.received("completion/complete")[0].str("params.ref.name"), "greet")
	contains(t, strings.Join(w.json("log").each("tool"), " "), "wiki.resources/read", "notes.prompts/get", "notes.completion/complete")
}

func TestAServersQuestionsAreOffUntilEnabled(t *testing.T) {
	s := script{Tools: []tool{
		{Name: "a", Ask: `{"method":"sampling/createMessage","params":{"messages":[],"maxTokens":5}}`},
		{Name: "b", Ask: `{"method":"elicitation/create","params":{"message":"Who?","requestedSchema":{"type":"object","properties":{}}}}`},
		{Name: "c", Ask: `{"method":"roots/list"}`},
	}}
	for _, on := range [][2]bool{{false, false}, {true, false}, {false, true}} {
		t.Run(fmt.Sprint(on), func(t *testing.T) {
			keys := map[[2]bool]string{{true, false}: "sampling: true, ", {false, true}: "elicitation: true, "}
			w, shop, c := shopWith(t, s, keys[on])
			equal(t, strings.Contains(c.call("shop__a", `{}`).text(), "sampled"), on[0])
			equal(t, strings.Contains(c.call("shop__b", `{}`).text(), "elicited"), on[1])
			equal(t, len(c.received("sampling/createMessage")) > 0, on[0])
			equal(t, len(c.received("elicitation/create")) > 0, on[1])
			equal(t, len(w.json("log", "--tool", "shop.sampling/*", "--verdict", "allow").items()) > 0, on[0])
			c.call("shop__c", `{}`)
			lacks(t, shop.everything(), "client-root", `"roots"`)
		})
	}
}
