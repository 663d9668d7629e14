package e2e

import (
	"database/sql"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"remit/internal/home"
	"remit/internal/term"
)

// office has a local server and a remote one.
func office(t *testing.T, settings string) (*world, *mock) {
	t.Helper()
	w := newWorld(t)
	m := w.mock("desk", script{Tools: append(named("read", "inbox", "page", "write", "mail", "refund", "wipe"),
		tool{Name: "broken", Result: `{"content":[],"isError":true}`}, tool{Name: "slow", Block: true})})
	w.httpMock("shop", script{Tools: named("order")})
	w.config(strings.ReplaceAll(settings+`
approvals: {hold: 50ms}
autonomy: send
servers:
  shop: {@shop, headers: {Authorization: "Bearer canary-0123456789"}, tools: {order: {effect: read, CLEAN}}}
  desk: {@desk, tools: {
    read: {effect: read, args: {path: path}, CLEAN}, inbox: {effect: read}, page: {effect: read, args: {url: url}, CLEAN},
    write: {effect: write, args: {path: path, text: text}, CLEAN}, mail: {effect: send, args: {to: recipient, text: text}, CLEAN},
    refund: {effect: write, args: {order: data, note: text}, CLEAN}, broken: {effect: write, args: {path: path}, CLEAN},
    slow: {effect: write, args: {path: path}}, wipe: {effect: destroy}}}
parties: [{match: ["*@example.com", "idle.example"]}]
rules:
  - {deny: desk.mail, recipients: ["*@evil.test"]}
  - {allow: desk.write, paths: ["./out/**"]}
  - {allow: desk.page, hosts: [idle.example]}`, "CLEAN", "returns: {trust: trusted, class: public}"))
	return w, m
}

// fits gives a command's output, after checking that a terminal can show it.
func fits(o outcome) string {
	o.t.Helper()
	for line := range strings.SplitSeq(o.stdout, "\n") {
		if term.Width(line) > term.Columns || term.Line(line) != line {
			o.t.Errorf("%q printed a line that is too wide or not plain: %q", o.args[1:], line)
		}
	}
	o.t.Log("\n" + o.stdout)
	return o.stdout
}

func TestReportBacksOnlyWhatIsOnRecord(t *testing.T) {
	w, m := office(t, "")
	id, token := w.task("goal: Sum up the orders.\ndone: Every order was looked up.\noutput: One mail.\nstop: {calls: 50, after: 1h}")
	child, childToken := w.delegate(token, "goal: Write it down.\ntools: [desk.write]")
	_, otherToken := w.task("goal: Another.")
	w.mcpAs(otherToken).call("desk__write", `{"path":"other.md"}`).ok()
	w.mcpAs(childToken).call("desk__write", `{"path":"out/sum.md","text":"hello"}`).ok()
	c := w.mcpAs(token)
	c.call("desk__page", `{"url":"https://Docs.example:443/"}`).ok()
	c.call("desk__inbox", `{}`).ok()
	c.call("shop__order", `{}`).ok()
	c.call("desk__refund", `{"order":"A-1","note":"A-2"}`).ok()
	c.call("desk__mail", `{"to":"lin@example.com","text":"boss@example.com"}`).ok()
	c.call("desk__write", `{"path":"secret-change.md"}`).ok()
	c.call("desk__broken", `{"path":"b.md"}`)
	c.call("desk__mail", `{"to":"eve@evil.test"}`).denied("denied_by_rule")
	w.remit("deny", c.call("desk__mail", `{"to":"no@other.test"}`).pending()).ok()
	c.call("desk__mail", `{"to":"no@other.test"}`).denied("denied_by_owner")
	w.remit("approve", c.call("desk__mail", `{"to":"yes@other.test"}`).pending()).ok()
	c.call("desk__mail", `{"to":"yes@other.test"}`).ok()
	c.call("desk__mail", `{"to":"wait@other.test"}`).pending()
	c.call("remit_request", `{"reason":"To finish.","hosts":["more.example"]}`).ok()

	var claims, want []string
	for _, claim := range [][3]string{
		{"desk__write", "./out/../out/sum.md", "backed"}, {"desk.mail", "Lin <LIN@Example.com>", "backed"},
		{"desk.page", "docs.example#top", "backed"}, {"desk.refund", "A-1", "backed"}, {"desk.inbox", "", "backed"},
		{"desk.mail", "yes@other.test", "backed"},
		{"desk.refund", "A-2", "unverified"}, {"desk.mail", "boss@example.com", "unverified"}, {"desk.mail", "", "unverified"},
		{"desk.write", "other.md", "unverified"}, {"desk.write", "sum.md", "unverified"}, {"desk.read", "out/sum.md", "unverified"},
		{"", "out/sum.md", "unverified"}, {"", "", "unverified"}, {"desk.broken", "b.md", "unverified"},
		{"desk.mail", "eve@evil.test", "unverified"}, {"desk.mail", "wait@other.test", "unverified"}, {"desk.slow", "s.md", "unverified"},
	} {
		claims, want = append(claims, fmt.Sprintf(`{"text":"I did it.","tool":%q,"target":%q}`, claim[0], claim[1])), append(want, claim[2])
	}
	c.call("remit_report", `{"summary":"All done.","claims":[`+strings.Join(claims, ",")+`]}`).ok()
	sent := len(m.calls())
	c.begin("desk__slow", `{"path":"s.md"}`)
	m.await("tools/call", sent+1)
	w.crash()

	r := w.json("task", "report", id)
	equal(t, r.at("claims").each("status"), want)
	contains(t, strings.Join(r.at("claims").each("why")[14:], " "), "1 failed", "1 refused", "1 still waiting", "1 unconfirmed")
	equal(t, r.at("unclaimed").each("target"), []string{"./secret-change.md"})
	equal(t, r.at("not_done").each("target"), []string{"./b.md"})
	equal(t, r.at("unconfirmed").each("target"), []string{"./s.md"})
	equal(t, r.at("waiting").each("target"), []string{"wait@other.test"})
	equal(t, r.at("blocked").each("target", "calls"), []string{"eve@evil.test 1", "no@other.test 1"})
	left := strings.Join(r.at("data_left").each("target", "class"), "\n")
	contains(t, left, "https://docs.example/ public", "the server shop private", "lin@example.com private", "yes@other.test private")
	lacks(t, left, "eve@", "no@", "wait@", "server desk")
	equal(t, w.json("task", "report", child).at("done").each("target"), []string{"./out/sum.md"})

	w.change("narrow", id, "tools: [desk.read]")
	shown := fits(w.remit("task", "show", id).ok())
	contains(t, shown, "[subtask "+child+"] #1 desk.write ./out/sum.md", "narrowed to tools: desk.read", "asks for more", "Unconfirmed")
	if strings.Index(shown, "#2 desk.inbox") > strings.Index(shown, "now private, influenced") {
		t.Error("the timeline has a rise in labels before its cause")
	}
	lacks(t, shown, "other.md")
	equal(t, len(w.json("task", "show", id, "--last", "3").at("timeline").items()), 3)
	w.remit("task", "stop", id, "-m", "Enough for today").ok()
	contains(t, fits(w.remit("task", "report", id).ok()), "Enough for today", "Every order was looked up.", "One mail.", "unverified")
}

func TestObservedCallsAreNotBlocked(t *testing.T) {
	w, m := office(t, "mode: observe")
	id, token := w.task("goal: Look.")
	w.mcpAs(token).call("desk__mail", `{"to":"eve@evil.test"}`).ok()
	equal(t, len(m.calls()), 1)
	r := w.json("task", "report", id)
	equal(t, r.at("blocked"), "[]")
	for _, list := range []string{"done", "unenforced", "data_left"} {
		equal(t, r.at(list).each("target"), []string{"eve@evil.test"})
	}
	lacks(t, fits(w.remit("task", "show", id).ok()), "refused")
}

func TestAgentTextStaysTextInReports(t *testing.T) {
	w, _ := office(t, "")
	_, token := w.task("goal: Top.")
	hostile := toDoc("` ![i](https://evil.test/i) <img src=x> www.evil.test a@evil.test\n\n# Forged | a |\n``` \x1b[2J\u202e" + strings.Repeat("长", 200))
	id, token := w.delegate(token, "goal: "+string(hostile)+"\ndone: "+string(hostile))
	c := w.mcpAs(token)
	c.call("desk__write", `{"path":"[a](b) <b>.md"}`).ok()
	c.call("<img src=y>", `{}`)
	c.call("remit_request", fmt.Sprintf(`{"reason":%s}`, hostile)).ok()
	c.call("remit_report", fmt.Sprintf(`{"summary":%[1]s,"claims":[{"text":%[1]s,"tool":%[1]s,"target":%[1]s}]}`, hostile)).ok()
	lacks(t, fits(w.remit("task", "report", id).ok())+fits(w.remit("task", "show", id).ok()), "\n# Forged")

	markdown := w.remit("task", "report", id, "--markdown").ok().stdout
	equal(t, w.remit("task", "report", id, "--format", "markdown").ok().stdout, markdown)
	var page strings.Builder
	must(t, goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(markdown), &page))
	contains(t, page.String(), "evil.test")
	lacks(t, regexp.MustCompile(`<code>[^<]*</code>`).ReplaceAllString(page.String(), ""), "evil.test", "Forged", "<img", "<a ", "<b>", "<table")
	w.remit("task", "report", id, "--format", "pdf").exits(2)
	w.remit("task", "report", "").exits(2)
	contains(t, w.remit("task", "show", "tnone").exits(1).stderr, "remit task list")
}

func TestADamagedLogBacksNothing(t *testing.T) {
	w, _ := office(t, "")
	id, token := w.task("goal: Write.")
	c := w.mcpAs(token)
	c.call("desk__write", `{"path":"a.md"}`).ok()
	c.call("remit_report", `{"summary":"Done.","claims":[{"text":"Wrote it.","tool":"desk.write","target":"b.md"}]}`).ok()
	w.json("task", "report", id)
	db, err := sql.Open("sqlite", home.Home{Dir: w.home}.Store()+"?_pragma=busy_timeout(10000)")
	must(t, err)
	defer db.Close()
	_, err = db.Exec(`UPDATE audit SET body = replace(body, 'a.md', 'b.md')`)
	must(t, err)
	equal(t, w.remit("task", "report", id, "--json").exits(1).doc().at("claims").each("status"), []string{"unverified"})
	contains(t, fits(w.remit("task", "report", id).exits(1)), "DO NOT RELY")
	contains(t, w.remit("task", "report", id, "--markdown").exits(1).stdout, "DO NOT RELY")
}
