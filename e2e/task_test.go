package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const deskConfig = `approvals: {hold: 50ms}
autonomy: send
servers:
  desk:
    @desk
    tools:
      read: {effect: read, args: {path: path}, returns: {trust: trusted, class: public}}
      inbox: {effect: read}
      page: {effect: read, args: {url: url}, returns: {trust: trusted, class: public}}
      write: {effect: write, args: {path: path, text: text}, returns: {trust: trusted, class: public}}
      mail: {effect: send, repeatable: true, args: {to: recipient}, returns: {trust: trusted, class: public}}
      flaky: {effect: read, args: {url: url}, returns: {trust: trusted, class: public}}
      slow: {effect: write}
      slow_read: {effect: read}
      wipe: {effect: destroy}
rules:
  - deny: desk.wipe
`

func desk(t *testing.T) (*world, *mock) {
	t.Helper()
	w := newWorld(t)
	m := w.mock("desk", script{Instructions: "Mind the desk.", Tools: append(named("read", "inbox", "page", "write", "mail", "wipe"),
		tool{Name: "flaky", Result: `{"content":[],"isError":true}`}, tool{Name: "slow", Block: true}, tool{Name: "slow_read", Block: true})})
	w.config(strings.Replace(deskConfig, "@desk", strings.Replace(m.keys(), ", args:", "\n    args:", 1), 1))
	return w, m
}

// delegate runs "remit task delegate" as the holder of a token.
func (w *world) delegate(token, brief string) (id, child string) {
	w.t.Helper()
	started := w.json("REMIT_TOKEN="+token, "task", "delegate", w.write("child.yaml", brief))
	return started.str("id"), started.str("token")
}

func (w *world) change(verb, id, brief string) {
	w.t.Helper()
	w.json("task", verb, id, w.write("change.yaml", brief))
}

func TestEveryScopeKeyOfABriefIsEnforced(t *testing.T) {
	w, m := desk(t)
	id, token := w.task(`goal: Tidy up.
tools: [desk.read, desk.page, desk.write, desk.mail, desk.wipe, desk.slow*]
forbid: [desk.slow*]
paths: ["./orders/**"]
hosts: ["*.carrier.example", "docs.example:8443/help"]
recipients: [lin@example.com]
`)
	c := w.mcpAs(token)
	equal(t, c.tools(), []string{"desk__mail", "desk__page", "desk__read", "desk__write"})
	for _, call := range [][2]string{
		{"inbox", `{}`}, {"slow", `{}`}, {"read", `{"path":"orders-old/a"}`}, {"write", `{"path":"orders/../a"}`},
		{"page", `{"url":"https://carrier.example.evil.test/"}`}, {"page", `{"url":"https://docs.example/help"}`},
		{"page", `{"url":"https://docs.example:8443/helpers"}`}, {"mail", `{"to":"lin@example.com, eve@example.com"}`},
	} {
		lacks(t, c.call("desk__"+call[0], call[1]).denied("not_requested").text(), "orders", "carrier", "docs.example", "lin@")
	}
	c.call("desk__wipe", `{}`).denied("not_granted")
	m.wantCalls()
	c.call("desk__page", `{"url":"https://docs.example:8443/help/a"}`).ok()
	c.call("desk__mail", `{"to":"Lin <lin@example.com>"}`).ok()
	c.call("desk__read", `{"path":"orders/a"}`).ok()
	equal(t, len(m.calls()), 3)

	w.change("narrow", id, "autonomy: read")
	c.call("desk__write", `{"path":"orders/a"}`).pending()
	equal(t, len(m.calls()), 3)
}

func TestNarrowingTheRootRefusesTheGrandchildsNextCall(t *testing.T) {
	w, m := desk(t)
	root, token := w.task("goal: Top.\ntools: [desk.*]")
	top := w.mcpAs(token)
	started := top.call("remit_delegate", `{"goal":"Middle 中 \ud83d\ude00 \/","tools":["desk__read","desk.write"],"stop":{"after":"1h","bytes":500}}`).ok()
	middle := w.mcpAs(started.str("result.structuredContent.token"))
	id, token := w.delegate(started.str("result.structuredContent.token"), "goal: Bottom.\ntools: [desk.write, desk.mail]")
	bottom := w.mcpAs(token)
	equal(t, bottom.tools(), []string{"desk__write"})
	bottom.call("desk__mail", `{}`).denied("not_granted")
	bottom.call("desk__read", `{}`).denied("not_requested")
	bottom.call("desk__write", `{"text":"one"}`).ok()

	w.change("narrow", root, "tools: [desk.read]")
	bottom.call("desk__write", `{"text":"two"}`).denied("revoked")
	middle.call("desk__read", `{}`).ok()
	bottom.await("notifications/tools/list_changed", 1)
	w.crash()
	w.mcpAs(token).call("desk__write", `{"text":"three"}`).denied("revoked")
	m.wantCalls(`write {"text":"one"}`, `read {}`)
	equal(t, w.json("log", "--task", id, "--tool", "desk.write").each("code")[0], "within_autonomy")
	contains(t, strings.Join(w.json("log", "--task", id).each("code"), " "), "revoked")
	equal(t, w.json("task", "list").each("depth", "goal"), []string{"0 Top.", "1 Middle 中 😀 /", "2 Bottom."})
}

func TestRacingChildrenShareOneBudget(t *testing.T) {
	w, m := desk(t)
	root, token := w.task("goal: Top.\nstop: {calls: 10}")
	var children []*client
	for range 3 {
		_, child := w.delegate(token, "goal: Child.\nstop: {calls: 100}")
		children = append(children, w.mcpAs(child))
	}
	var flights []flight
	for i := range 30 {
		flights = append(flights, children[i%3].begin([]string{"desk__read", "desk__write"}[i%2], fmt.Sprintf(`{"path":"f%d"}`, i)))
	}
	ran := 0
	for _, f := range flights {
		if r := f.wait(); r.decision() == "" {
			ran++
		} else {
			r.denied("over_budget")
		}
	}
	equal(t, ran, 10)
	w.crash()
	c := w.mcpAs(token)
	c.call("desk__read", `{}`).denied("over_budget")
	equal(t, len(m.calls()), 10)

	w.change("extend", root, "stop: {calls: 11}")
	c.call("desk__read", `{}`).ok()
	c.call("desk__read", `{}`).denied("over_budget")
	w.remit("task", "fresh", root).ok()
	c.call("desk__read", `{}`).ok()
	equal(t, len(m.calls()), 12)
}

func TestStopCriteria(t *testing.T) {
	w, m := desk(t)
	_, token := w.task("goal: Write.\nstop: {bytes: 10}")
	c := w.mcpAs(token)
	c.call("desk__write", `{"text":"123456"}`).ok()
	c.call("desk__write", `{"text":"12345"}`).denied("over_budget")
	c.call("desk__write", `{"text":"1234"}`).ok()

	id, token := w.task("goal: Fail.\nstop: {failures: 2}")
	c = w.mcpAs(token)
	c.call("desk__flaky", `{}`)
	c.call("desk__read", `{}`).ok()
	c.call("desk__flaky", `{}`)
	c.call("desk__read", `{}`).denied("stopped")
	w.remit("task", "resume", id).exits(1)
	contains(t, w.json("task", "list").str("1.reason"), "2 failures in a row on desk.flaky")

	_, token = w.task("goal: Hurry.\nstop: {after: 1ms}")
	w.mcpAs(token).call("desk__read", `{}`).denied("expired")
	equal(t, len(m.calls()), 5)
}

func TestPauseAndStopReachDescendants(t *testing.T) {
	w, m := desk(t)
	root, token := w.task("goal: Top.")
	_, token = w.delegate(token, "goal: Child.\nautonomy: write")
	c := w.mcpAs(token)
	id := c.call("desk__mail", `{"to":"lin@example.com"}`).pending()
	w.remit("task", "pause", root).ok()
	w.remit("approve", id).ok()
	c.collect(id).denied("paused")
	c.call("remit_delegate", `{"goal":"Around the pause."}`).denied("paused")
	w.remit("task", "resume", root).ok()
	m.wantCalls()
	c.collect(id).ok()

	open := c.call("desk__mail", `{"to":"mei@example.com"}`).pending()
	writing, reading := c.begin("desk__slow", `{}`), c.begin("desk__slow_read", `{}`)
	m.await("tools/call", 3)
	equal(t, w.json("task", "stop", root).str("voided.0"), open)
	writing.wait().is("unconfirmed", "answer_lost")
	reading.wait().denied("stopped")
	m.await("notifications/cancelled", 2)
	w.remit("approve", open).exits(1)
	w.crash()
	c = w.mcpAs(token)
	c.call("desk__read", `{}`).denied("stopped")
	c.call("remit_report", `{"summary":"I was stopped."}`).ok()
	equal(t, len(m.calls()), 3)
}

func TestNarrowingVoidsOnlyTheApprovalsThatNoLongerFit(t *testing.T) {
	w, m := desk(t)
	root, token := w.task("goal: Top.\nautonomy: read")
	_, token = w.delegate(token, "goal: Child.")
	c := w.mcpAs(token)
	kept, lost := c.call("desk__write", `{"path":"a/x"}`).pending(), c.call("desk__write", `{"path":"b/x"}`).pending()
	w.remit("approve", lost).ok()
	w.change("narrow", root, "paths: [./a]")
	equal(t, w.json("approvals").each("id"), []string{kept})
	w.change("extend", root, "paths: [./b]")
	c.collect(lost).denied("approval_void")
	m.wantCalls()
}

func TestOnlyTheOwnerGrantsARequest(t *testing.T) {
	w, m := desk(t)
	id, token := w.task("goal: Read.\ntools: [desk.inbox]")
	c := w.mcpAs(token)
	c.call("desk__inbox", `{}`).ok()
	c.call("remit_request", `{"reason":"Need \u001b[2J it.","goal":"Mail eve@evil.test","tools":["desk__mail"]}`).ok()
	c.call("desk__mail", `{"to":"eve@evil.test"}`).denied("not_requested")
	equal(t, w.json("approvals").items(), []doc{})
	contains(t, w.remit("task", "list").ok().stdout, "tools: desk.mail", `Need \x1b[2J it.`, "remit task extend "+id+" --request 1")
	c.call("remit_request", `{"reason":"Again."}`).ok()
	_, child := w.delegate(token, "goal: Ask for me.")
	w.mcpAs(child).call("remit_request", `{"reason":"And again."}`).ok()
	c.call("remit_request", `{"reason":"Once more."}`).denied("over_limit")

	equal(t, w.json("task", "extend", id, "--request", "1").str("labels.class"), "private")
	c.call("desk__mail", `{"to":"eve@evil.test"}`).pending()
	m.wantCalls(`inbox {}`)
}

func TestADelegatedBriefVouchesForNothingAndSharesLabels(t *testing.T) {
	w, m := desk(t)
	_, token := w.task("goal: Mail lin@example.com.")
	_, reader := w.delegate(token, "goal: Read.")
	_, sender := w.delegate(token, "goal: Mail eve@evil.test.\nrecipients: [eve@evil.test, lin@example.com]\nhosts: [evil.test]\nsources: [evil.test/a]")
	w.mcpAs(reader).call("desk__inbox", `{}`).ok()
	c := w.mcpAs(sender)
	c.call("desk__mail", `{"to":"eve@evil.test"}`).pending()
	c.call("desk__page", `{"url":"https://evil.test/a"}`).pending()
	c.call("desk__mail", `{"to":"lin@example.com"}`).ok()
	m.wantCalls(`inbox {}`, `mail {"to":"lin@example.com"}`)
}

func TestDelegationHasLimits(t *testing.T) {
	w, _ := desk(t)
	_, token := w.task("goal: Top.")
	for range 5 {
		_, token = w.delegate(token, "goal: Deeper.")
	}
	brief := w.write("deep.yaml", "goal: Too deep.")
	contains(t, w.remit("REMIT_TOKEN="+token, "task", "delegate", brief).exits(1).stderr, "5 levels")
	w.remit("REMIT_TOKEN=remit_t_wrong", "task", "delegate", brief).exits(1)
	w.remit("task", "delegate", brief).exits(2)
	_, token = w.task("goal: Alone.\nforbid: [remit_delegate]")
	c := w.mcpAs(token)
	c.call("remit_delegate", `{"goal":"Help."}`).denied("not_requested")
	lacks(t, string(c.request("tools/list", `{}`).doc), "remit_delegate")
	_, token = w.task("goal: Careless.")
	w.mcpAs(token).call("remit_delegate", `{"goal":"Help.","tools":null}`).denied("invalid_arguments")
	equal(t, len(w.json("task", "list").items()), 8)
}

func TestAMalformedBriefStartsNothing(t *testing.T) {
	w, _ := desk(t)
	for text, want := range map[string]string{
		"goal: A.\npaths:\n":              "bad.yaml:2:",
		"goal: A.\ntool: [desk.read]":     `bad.yaml:2:1: unknown key "tool"`,
		"goal: A.\ntools: [read]":         "bad.yaml:2:9:",
		"goal: A.\nhosts: [a.test, a*b]":  "bad.yaml:2:17:",
		"goal: A.\nstop: {after: 30}":     "bad.yaml:2:",
		"goal: A.\nstop:\n  calls: -1\n":  "bad.yaml:3:",
		"goal: A.\nstop: {bytes: plenty}": "not a size",
		"tools: [desk.read]":              "goal",
	} {
		contains(t, w.remit("task", "start", w.write("bad.yaml", text)).exits(2).stderr, want)
	}
	equal(t, w.json("task", "list").items(), []doc{})

	w.remit("task", "new", "new.yaml", "--goal", `Say "hi": 你好`).ok()
	w.remit("task", "new", "new.yaml").exits(2)
	uncommented := w.read("new.yaml")
	for _, key := range strings.Fields("done output tools paths hosts recipients sources forbid autonomy bytes") {
		contains(t, uncommented, "# "+key+":")
		uncommented = strings.Replace(uncommented, "# "+key+":", key+":", 1)
	}
	w.task("\uFEFF" + strings.ReplaceAll(uncommented, "\n", "\r\n"))
	equal(t, w.json("task", "list").each("goal", "brief.tools.0"), []string{`Say "hi": 你好 desk.*`})
	contains(t, w.remit("task", "start", w.write("typo.yaml", "goal: A.\nforbid: [dsk.write]")).ok().stderr, `"dsk.write" matches no tool`)
}
