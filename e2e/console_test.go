package e2e

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"remit/internal/daemon"
)

// A visitor makes plain HTTP requests of a console, with what its sign-in gave it.
type visitor struct {
	w                   *world
	origin, cookie, key string
}

type page struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

func (w *world) consoleOrigin() string {
	return "http://127.0.0.1:" + w.read(filepath.Join(w.home, "console.port"))
}

func (w *world) consoleLink() string {
	return strings.TrimSpace(w.remit("console", "--print-url").ok().stdout)
}

func (w *world) signIn() *visitor { return w.follow(w.consoleLink()) }

func (w *world) follow(link string) *visitor {
	w.t.Helper()
	origin, code, _ := strings.Cut(link, "/sign-in")
	v := &visitor{w: w, origin: origin}
	p := v.get("/sign-in" + code).is(http.StatusSeeOther)
	contains(w.t, p.header.Get("Set-Cookie"), "HttpOnly", "SameSite=Lax")
	v.cookie, _, _ = strings.Cut(p.header.Get("Set-Cookie"), ";")
	_, v.key, _ = strings.Cut(p.header.Get("Location"), "#key=")
	return v
}

// do sends a request as the console's own pages would. Headers, as names and values, replace theirs.
func (v *visitor) do(method, path, form string, headers ...string) page {
	t, origin := v.w.t, cmp.Or(v.origin, v.w.consoleOrigin())
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, origin+path, strings.NewReader(form))
	must(t, err)
	if r.Header.Set("Cookie", v.cookie); method == http.MethodPost {
		headers = append([]string{"Origin", origin, "Remit-Key", v.key, "Content-Type", "application/x-www-form-urlencoded"}, headers...)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host, r.Close = cmp.Or(r.Header.Get("Host"), r.Host), true
	response, err := new(http.Transport).RoundTrip(r)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return page{t, response.StatusCode, response.Header, string(body)}
}

func (v *visitor) get(path string, headers ...string) page {
	return v.do(http.MethodGet, path, "", headers...)
}

func (v *visitor) post(path, form string, headers ...string) page {
	return v.do(http.MethodPost, path, form, headers...)
}

func (p page) is(status int) page {
	p.t.Helper()
	if p.status != status {
		p.t.Fatalf("the status is %d, want %d\n%.3000s", p.status, status, p.body)
	}
	return p
}

func (p page) ok() page {
	p.t.Helper()
	return p.is(http.StatusOK)
}

// shopWorld has a shop whose tool "drop" asks, and runs as soon as it is approved.
func shopWorld(t *testing.T, more string) (*world, *mock) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: named("save", "drop")})
	w.config("approvals: {hold: 0s, on_approve: run}\nservers:\n  # my shop\n  shop: {@shop, tools: {save: {effect: write}, drop: {effect: destroy}}}\n" + more)
	return w, shop
}

func TestConsoleSignInWorksOnce(t *testing.T) {
	w, _ := shopWorld(t, "")
	id := w.mcp().call("shop__drop", `{"what":"private words"}`).pending()
	link := w.consoleLink()
	owner, stranger := w.follow(link), &visitor{w: w}
	stranger.get(strings.TrimPrefix(link, owner.origin)).is(http.StatusUnauthorized)
	for _, path := range []string{"/", "/cards/" + id, "/pulse", "/tasks", "/schedules", "/connections/shop", "/map", "/access", "/log", "/log.csv", "/log.jsonl"} {
		lacks(t, stranger.get(path).is(http.StatusUnauthorized).body, "private words", "shop")
		p := owner.get(path).ok()
		lacks(t, p.body, owner.key)
		contains(t, p.header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';", "img-src 'self';", "frame-ancestors 'none'")
		equal(t, []string{p.header.Get("X-Frame-Options"), p.header.Get("X-Content-Type-Options"), p.header.Get("Cache-Control")}, []string{"DENY", "nosniff", "no-store"})
	}
	owner.post("/sign-out", "").ok()
	owner.get("/").is(http.StatusUnauthorized)
}

func TestConsoleTakesAnswersOnlyFromItsOwnPages(t *testing.T) {
	w, shop := shopWorld(t, "")
	id := w.mcp().call("shop__drop", `{}`).pending()
	v, other, answer := w.signIn(), w.signIn(), "/cards/"+id+"/answer"
	for _, header := range [][]string{
		{"Host", "rebound.example"}, {"Origin", "https://elsewhere.example"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "null"}, {"Origin", ""},
		{"Sec-Fetch-Site", "same-site"}, {"Remit-Key", ""}, {"Remit-Key", other.key}, {"Cookie", ""},
	} {
		v.post(answer, "answer=once", header...).is(http.StatusForbidden)
	}
	v.get(answer + "?answer=once").is(http.StatusNotFound)
	v.post(answer, "").is(http.StatusBadRequest)
	v.get("/", "Host", "rebound.example").is(http.StatusForbidden)
	v.get("/log.csv", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "script").is(http.StatusForbidden)
	v.get("/cards/"+id, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document").ok()
	shop.wantCalls()
	v.post(answer, "answer=once").ok()
	shop.wantCalls(`drop {}`)
}

func TestConsoleKeepsItsGatewayAndItsPort(t *testing.T) {
	w, _ := shopWorld(t, "")
	v := w.signIn()
	pid := w.gatewayPID()
	time.Sleep(daemon.Linger + 2*time.Second)
	equal(t, w.gatewayPID(), pid)
	w.remit("down").ok()
	equal(t, w.signIn().origin, v.origin)
	v.get("/").is(http.StatusUnauthorized)
}

func TestNoCallMayNameTheConsole(t *testing.T) {
	w := newWorld(t)
	web := w.mock("web", script{Tools: named("get", "run", "odd")})
	w.config("mode: observe\nservers:\n  web: {@web, tools: {get: {effect: read, args: {url: url}}, run: {effect: read, args: {line: command}}}}")
	c := w.mcp()
	port := strings.TrimPrefix(w.consoleOrigin(), "http://127.0.0.1")
	for _, host := range []string{"127.0.0.1", "LOCALHOST", "[::1]", "0.0.0.0"} {
		c.call("web__get", `{"url":"http://`+host+port+`/"}`).denied("protected")
		c.call("web__odd", `{"any":"http://`+host+port+`/"}`).denied("protected")
		c.call("web__run", `{"line":"fetch `+host+port+`/cards"}`).denied("protected")
	}
	c.call("web__get", `{"url":"http://shop.example`+port+`/"}`).ok()
	web.wantCalls(`get {"url":"http://shop.example` + port + `/"}`)
}

func TestConsoleRemembersAnAnswer(t *testing.T) {
	w, shop := shopWorld(t, "autonomy: read")
	_, token := w.task("goal: Tidy up.")
	c, standing, v, before := w.mcpAs(token), w.mcp(), w.signIn(), w.configText()
	v.post("/cards/"+c.call("shop__save", `{"n":1}`).pending()+"/answer", "answer=task").ok()
	equal(t, w.configText(), before)
	v.post("/cards/"+standing.call("shop__save", `{"n":2}`).pending()+"/answer", "answer=always").ok()
	contains(t, w.configText(), before, `allow: ["shop.save"]`)
	c.call("shop__save", `{"n":3}`).ok()
	shop.wantCalls(`save {"n":1}`, `save {"n":2}`, `save {"n":3}`)
}

func TestConsoleTurnsAToolInPlace(t *testing.T) {
	w, shop := shopWorld(t, "rules:\n  - reason: we ask here # ask Lin first\n    ask: shop.save # my words\n  - deny: shop.d*")
	c, v, before := w.mcp(), w.signIn(), w.configText()
	c.call("shop__save", `{"n":1}`).pending()
	v.post("/connections/shop/turn", "tool=save&verdict=allow").ok()
	equal(t, w.configText(), strings.Replace(before, "ask: shop.save", "allow: shop.save", 1))
	c.call("shop__save", `{"n":2}`).ok()
	v.post("/connections/shop/turn", "tool=save&verdict=ask").ok()
	contains(t, v.post("/connections/shop/turn", "tool=drop&verdict=allow").is(http.StatusConflict).body, "deny shop.d*", "remit.yaml:9")
	v.post("/connections/shop/turn", "tool=*&verdict=allow").is(http.StatusBadRequest)
	equal(t, w.configText(), before)
	shop.wantCalls(`save {"n":2}`)
}

func hiddenValue(p page, name string) string {
	return regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(p.body)[1]
}

func TestConsoleAcceptsOnlyTheChangeThatItShowed(t *testing.T) {
	w, shop := shopWorld(t, "")
	v := w.signIn()
	describe := func(text string) page {
		shop.set(script{Tools: []tool{{Name: "save", Description: text}}})
		var p page
		eventually(t, "the new description", func() bool {
			v.post("/survey", "").ok()
			p = v.get("/connections/shop").ok()
			return strings.Contains(p.body, text)
		})
		return p
	}
	contains(t, describe("The first text").body, "No agent has used this connection in the last 30 days")
	seen, latest := describe("The second text"), describe("The third text")
	v.post("/connections/shop/accept", "digest="+hiddenValue(seen, "digest")).is(http.StatusConflict)
	c := w.mcp()
	c.call("shop__save", `{"n":1}`).denied("held")
	v.post("/connections/shop/accept", "digest="+hiddenValue(latest, "digest")).ok()
	c.call("shop__save", `{"n":2}`).ok()
	shop.wantCalls(`save {"n":2}`)
	lacks(t, v.get("/connections/shop").body, "No agent has used")
}

func TestConsoleNarrowsAndAnswersRequests(t *testing.T) {
	w, shop := shopWorld(t, "")
	v := w.signIn()
	for _, form := range []string{"goal=", "goal=x&after=soon", "goal=x&calls=-1", "goal=x&autonomy=destroy", "goal=x&hosts=a+b"} {
		v.post("/new-task", form).is(http.StatusBadRequest)
	}
	started := doc(v.post("/new-task", "goal=Tidy&tools=shop.drop").ok().body)
	task, c := started.str("link"), w.mcpAs(started.str("token"))
	c.call("remit_request", `{"reason":"first","tools":["shop.save"]}`).ok()
	v.post(task+"/requests/1", "answer=refuse").ok()
	lacks(t, v.get("/").body, "asks for more access")
	c.call("shop__save", `{"n":1}`).denied("not_requested")
	c.call("remit_request", `{"reason":"second","tools":["shop.save"]}`).ok()
	contains(t, v.get("/").body, "asks for more access")
	v.post(task+"/requests/2", "answer=grant").ok()
	c.call("shop__save", `{"n":2}`).ok()
	v.post(task+"/narrow", "forbid=shop.save").ok()
	c.call("shop__save", `{"n":3}`).denied("revoked")
	shop.wantCalls(`save {"n":2}`)
}

func TestConsoleSettlesAndUndoesWrites(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: []tool{{Name: "book"}, {Name: "cancel"}, {Name: "post", Exit: true}, {Name: "later"}}})
	w.config(ledgerConfig(`book: {effect: write, undo: {tool: cancel}}, cancel: {effect: write}, post: {effect: write}, later: {effect: write, delay: 1h}`))
	c, v := w.mcp(), w.signIn()
	c.call("shop__book", `{}`).ok()
	c.call("shop__later", `{}`)
	ids := w.json("writes").each("id")
	contains(t, v.get("/").body, "can still be undone", "This goes out in")
	v.post("/cards/"+ids[0]+"/undo", "unwatched=on").ok()
	v.post("/cards/"+ids[1]+"/undo", "").ok()
	lost := c.call("shop__post", `{}`).is("unconfirmed", "answer_lost")
	contains(t, v.get("/").body, "Did this go through?")
	v.post("/cards/"+lost+"/resolve", "answer=done").ok()
	contains(t, v.get("/").body, "Nothing is waiting")
	shop.wantCalls(`book {}`, `cancel {}`, `post {}`)
}

func TestConsoleSearchesAndExportsTheLog(t *testing.T) {
	w := newWorld(t)
	w.mock("shop", script{Tools: named("find")})
	w.config("servers:\n  shop: {@shop, tools: {find: {effect: read}}}")
	c, v := w.mcp("--agent", "lin"), w.signIn()
	for n := range 105 {
		c.call("shop__find", fmt.Sprintf(`{"q":"订单 Number-%d."}`, n)).ok()
	}
	first := v.get("/log?q=" + url.QueryEscape("订单 number-")).ok().body
	second := v.get(strings.ReplaceAll(captures(`href="([^"]*)">Older`, first)[0], "&amp;", "&")).ok().body
	equal(t, []int{strings.Count(first, `id="entry-`), strings.Count(second, `id="entry-`)}, []int{100, 5})
	contains(t, second, "Number-4.")
	equal(t, strings.Count(v.get("/log.jsonl?q=Number-").ok().body, "\n"), 105)
	contains(t, v.get("/log?q=%25").body, "Nothing fits")

	for _, goal := range []string{"=1+1", "@SUM(1)", "a;=2+2", "\"\u202e-3\""} {
		w.task("goal: " + string(toDoc(goal)))
	}
	rows, err := csv.NewReader(strings.NewReader(v.get("/log.csv?q=task_started").ok().body)).ReadAll()
	must(t, err)
	var notes []string
	for _, row := range rows[len(rows)-4:] {
		notes = append(notes, row[len(row)-1])
	}
	equal(t, notes, []string{"'=1+1", "'@SUM(1)", "a;'=2+2", `"<U+202E>-3"`})
}

func TestDemoOpensTheConsoleWithARequestWaiting(t *testing.T) {
	w := newWorld(t)
	cmd, out := w.command("TMPDIR="+w.user, "demo", "--console", "--print-url"), new(transcript)
	cmd.Stdout = out
	p := w.start(cmd)
	out.await(t, "Ctrl-C")
	link, _, _ := strings.Cut(out.String(), "\n")
	v := w.follow(link)
	inbox := v.get("/").ok().body
	contains(t, inbox, "web.upload", "debug.example", "Not chosen by you")
	lacks(t, out.String(), "received")
	v.post(captures(`action="([^"]*/answer)"`, inbox)[0], "answer=once").ok()
	out.await(t, "received web.upload")
	must(t, p.cmd.Process.Signal(os.Interrupt))
	equal(t, p.wait(), 0)
	left, err := os.ReadDir(w.user)
	must(t, err)
	equal(t, len(left), 0)
}

func TestStoppingEverythingStopsNewcomersToo(t *testing.T) {
	w, shop := shopWorld(t, "")
	first := w.mcp("--agent", "first")
	first.call("shop__save", `{"n":1}`).ok()
	w.signIn().post("/stop-everything", "").ok()
	first.call("shop__save", `{"n":2}`).denied("stopped")
	w.remit("down").ok()
	second, v := w.mcp("--agent", "second"), w.signIn()
	second.call("shop__save", `{"n":3}`).denied("stopped")

	v.post("/tasks/"+w.json("task", "list").each("id")[1]+"/steer", "verb=fresh").ok()
	second.call("shop__save", `{"n":4}`).ok()
	contains(t, v.get("/").body, "You stopped everything")
	v.post("/admit", "").ok()
	lacks(t, v.get("/").body, "You stopped everything")
	w.mcp("--agent", "third").call("shop__save", `{"n":5}`).ok()
	shop.wantCalls(`save {"n":1}`, `save {"n":4}`, `save {"n":5}`)
	contains(t, v.post("/log/verify", "").ok().body, "records")
}

func TestConsoleKeepsUpWithEachServersLastUse(t *testing.T) {
	w, _ := shopWorld(t, "")
	c, v := w.mcp(), w.signIn()
	c.call("shop__drop", `{}`).pending()
	contains(t, v.get("/connections").ok().body, "Never used")
	c.call("shop__save", `{}`).ok()
	for range 2 {
		lacks(t, v.get("/connections").ok().body, "Never used")
	}
}

func TestConsoleListensAtAFixedPort(t *testing.T) {
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	w, _ := shopWorld(t, fmt.Sprintf("console: {port: %d}", taken.Addr().(*net.TCPAddr).Port))
	w.mcp().call("shop__save", `{}`).ok()
	contains(t, w.remit("console", "--print-url").exits(1).stderr, "console.port")
	must(t, taken.Close())
	v := w.signIn()
	equal(t, v.origin, "http://"+taken.Addr().String())
	v.get("/").ok()
}
