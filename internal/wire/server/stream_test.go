package server

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"remit/internal/wire"
)

func legacy(t *testing.T, capabilities string) (*pipe, *shop) {
	h := newShop()
	return connect(t, newServer(t), "mei", h).open(wire.LatestLegacy, capabilities), h
}

func TestOpening(t *testing.T) {
	s := newServer(t)
	for asked, want := range map[wire.Revision]wire.Revision{
		wire.Rev20241105: wire.Rev20241105, wire.Rev20250326: wire.Rev20250326, wire.Rev20250618: wire.Rev20250618,
		"1999-01-01": wire.LatestLegacy, wire.LatestModern: wire.LatestLegacy,
	} {
		p := connect(t, s, "mei", newShop())
		p.send(rpc(1, "tools/list", ""))
		p.expect("-32602", "open with initialize")
		p.send(rpc(2, "server/discover", meta("")))
		p.expect(`"supportedVersions":["2026-07-28",`, `"ttlMs":0,"cacheScope":"private"`, `serverInfo":{"name":"remit","version":"1.2"}`, "!tasks")
		p.send(initialize(asked, ""))
		p.expect(`"protocolVersion":"`+string(want), "Be brief.", "!tasks", "!resultType")
		p.send(initialize(asked, ""))
		p.expect("-32600")
	}
}

func TestNumbersAndUnknownFieldsPassUntouched(t *testing.T) {
	const content = `"content":[{"type":"hologram","depth":1.50}],"structuredContent":{"order":9007199254740995},"x-new":1e400`
	p, h := legacy(t, "")
	p.send(rpc("9007199254740993", "tools/call", `"name":"echo","x-hint":true,"task":{},"_meta":{"progressToken":1,"trace":"t"},"arguments":{`+content+`}`))
	p.expect(`{"jsonrpc":"2.0","id":9007199254740993,"result":{` + content + `}}`)
	holds(t, string(h.calls()[0].Params.JSON()), `"x-hint":true,"_meta":{"trace":"t"}`, "!task")

	p = connect(t, newServer(t), "mei", h)
	p.send(rpc(1, "tools/call", `"name":"echo","arguments":{`+content+`,"_meta":{"shelf":2}},`+
		meta(`"roots":{},"sampling":{},"extensions":{"io.modelcontextprotocol/tasks":{},"x":{}}`)))
	p.expect(content, `"_meta":{"shelf":2,`, `"resultType":"complete"`, "!ttlMs")
	holds(t, string(h.calls()[1].Params.JSON()), "!modelcontextprotocol")
	holds(t, string(h.calls()[1].Capabilities.JSON()), `{"sampling":{},"extensions":{"x":{}}}`)
}

func TestBadLinesGetAnErrorAndTheStreamCarriesOn(t *testing.T) {
	p, h := legacy(t, "")
	call := func(params string) string { return rpc(5, "tools/call", params) }
	for line, want := range map[string]string{
		`Shop ready`:                             `"id":null,"error":{"code":-32700`,
		`{"jsonrpc":"2.0","id":5,"method":"ping`: `"id":5,"error":{"code":-32700`,
		`7`:                                      `-32600`,
		`[]`:                                     `-32600`,
		`[{}] x`:                                 `-32700`,
		`{"id":5,"method":"ping"}`:               `"id":5,"error":{"code":-32600`,
		call(`"name":"a","name":"b"`):            `-32602`,
		call(`"name":"a","Arguments":{}`):        `spell it \"arguments\"`,
		call(`"name":"a","argumentſ":{}`):        `spell it \"arguments\"`,
		call(`"name":"a","x":1,"X":2`):           `keep one`,
		call(`"_meta":{"ProgressToken":1}`):      `spell it \"progressToken\"`,
		call(`"ref":{"name":"a","NAME":"b"}`):    `keep one`,
		call(`"_meta":3`):                        `must be an object`,
		rpc(5, "tools/list", `"cursor":"x"`):     `-32602`,
		rpc(5, "logging/setLevel", `"level":1`):  `not a log level`,
		rpc(5, "resources/subscribe", ""):        `needs a uri`,
		rpc(5, "subscriptions/listen", ""):       `-32601`,
	} {
		p.send(line)
		p.expect(want)
	}
	if len(h.calls()) > 0 {
		t.Fatalf("the handler saw %v", h.calls())
	}
	p.send("\r\n  \n\uFEFF" + rpc(6, "ping", "") + "\r")
	p.expect(`"id":6,"result"`)
	p.send(call(`"name":"panic"`))
	p.expect("-32603", "!broken")
	p.send(call(`"name":"fail"`))
	p.expect("-32603", "plain failure")
}

func TestLargeMessages(t *testing.T) {
	p, _ := legacy(t, "")
	text := strings.Repeat("a", 20<<20)
	p.send(rpc(1, "tools/call", `"name":"echo","arguments":{"text":"`+text+`"}`))
	if got := p.expect().Result.Get("text"); len(got) != len(text)+2 {
		t.Fatalf("got %d bytes", len(got))
	}
	fmt.Fprint(p.in, `{"jsonrpc":"2.0","method":"tools/call","params":{"text":"`)
	for range 4 {
		fmt.Fprint(p.in, text)
	}
	p.send(`"},"id":2}`)
	p.expect(`"id":2,"error"`, "64 MiB")
	p.quiet()
}

func TestProgressAndCancellationStayWithTheirClient(t *testing.T) {
	s, h := newServer(t), newShop()
	a, b := connect(t, s, "mei", h).open(wire.LatestLegacy, ""), connect(t, s, "mei", h).open(wire.LatestLegacy, "")
	var requests []wire.Request
	for p, token := range map[*pipe]string{a: `"a"`, b: "2"} {
		p.send(rpc(1, "tools/call", `"name":"wait","_meta":{"progressToken":`+token+`}`))
		p.expect(`{"progress":1,"progressToken":` + token)
		p.expect(`{"progress":2,"progressToken":` + token)
		requests = append(requests, receive(t, h.started))
	}
	a.send(cancelled(1))
	if cause := receive(t, h.stopped); !errors.Is(cause, errCancelled) {
		t.Fatal(cause)
	}
	close(h.proceed)
	b.expect(`"id":1,"result"`)
	for _, r := range requests {
		r.Progress(object(`{"progress":3}`))
	}
	a.quiet()
	b.quiet()
}

func TestBatch(t *testing.T) {
	h := newShop()
	p := connect(t, newServer(t), "mei", h).open(wire.Rev20250326, "")
	p.send("[" + rpc(1, "tools/call", `"name":"wait"`) + "," + rpc(2, "tools/call", `"name":"wait"`) + ",3," + cancelled(9) + "]")
	receive(t, h.started)
	receive(t, h.started)
	p.send("[" + cancelled(2) + "]")
	holds(t, receive(t, h.stopped).Error(), "cancelled")
	close(h.proceed)
	p.expect(`[{"jsonrpc":"2.0","id":1,"result"`, `"id":null,"error"`, `!"id":2`, "}]\n")
	p.quiet()
}

func TestRequestsInFlightAreBounded(t *testing.T) {
	p, h := legacy(t, "")
	for id := range MaxInFlight + 1 {
		p.send(rpc(id, "tools/call", `"name":"wait"`))
	}
	p.expect(fmt.Sprintf(`"id":%d,"error"`, MaxInFlight), "limit of 1024")
	close(h.proceed)
	for range MaxInFlight {
		p.expect(`"result"`)
	}
	p.send(rpc(1, "tools/call", `"name":"wait"`))
	p.expect(`"result"`)
}

func TestEndOfInput(t *testing.T) {
	p, h := legacy(t, `"elicitation":{}`)
	p.send(rpc(1, "tools/call", `"name":"wait"`))
	p.send(rpc(2, "tools/call", `"name":"ask"`))
	p.expect("elicitation/create")
	p.in.Close()
	p.expect("notifications/cancelled")
	p.expect(`"id":2,"error"`)
	close(h.proceed)
	p.expect(`"id":1,"result"`)
	if err := receive(t, p.done); err != nil {
		t.Fatal(err)
	}
	h.followed(t, 0)
}

func TestTheWaitAfterEndOfInputIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := legacy(t, "")
		p.send(rpc(1, "tools/call", `"name":"wait"`))
		p.in.Close()
		go func() { _, _ = io.Copy(io.Discard, p.out) }()
		if err := <-p.done; err == nil {
			t.Fatal("a call was cut off and nothing said so")
		}
	})
}

func TestAFailedWriteCancelsCalls(t *testing.T) {
	p, h := legacy(t, "")
	p.out.Close()
	p.send(rpc(1, "tools/call", `"name":"wait","_meta":{"progressToken":1}`))
	if cause, err := receive(t, h.stopped), receive(t, p.done); !errors.Is(cause, io.ErrClosedPipe) || !errors.Is(err, io.ErrClosedPipe) {
		t.Fatal(cause, err)
	}
}

func TestCloseAnswersAndEndsStreams(t *testing.T) {
	s, h := newServer(t), newShop()
	p := connect(t, s, "mei", h).open(wire.LatestLegacy, "")
	p.send(rpc(1, "tools/call", `"name":"wait"`))
	receive(t, h.started)
	s.Close()
	if len(h.stopped) != 1 {
		t.Fatal("Close did not wait for the call")
	}
	p.expect(`"id":1,"error"`)
	if err := receive(t, p.done); err != nil {
		t.Fatal(err)
	}
}

func TestASlowReaderMissesProgressButNoChangeOrAnswer(t *testing.T) {
	p, h := legacy(t, "")
	p.send(rpc(1, "tools/call", `"name":"wait","_meta":{"progressToken":1}`))
	r := receive(t, h.started)
	const sent = 200
	report := object(`{"progress":3,"message":"` + strings.Repeat("a", maxNotices/10) + `"}`)
	for range sent {
		r.Progress(report)
	}
	for range sent {
		h.change("tools")
	}
	close(h.proceed)
	counts := map[string]int{}
	for m := p.expect(); m.Method != ""; m = p.expect() {
		counts[m.Method]++
	}
	if changes := counts["notifications/tools/list_changed"]; counts["notifications/progress"] > 13 || changes < 1 || changes > 2 {
		t.Fatal(counts)
	}
}

func TestLogging(t *testing.T) {
	p, h := legacy(t, "")
	p.send(rpc(1, "tools/call", `"name":"log"`))
	p.expect(`"id":1`)
	p.send(rpc(2, "logging/setLevel", `"level":"warning"`))
	p.expect(`"id":2,"result":{}`)
	p.send(rpc(3, "tools/call", `"name":"log"`))
	p.expect("grave")
	p.expect(`"id":3`)

	p = connect(t, newServer(t), "mei", h)
	p.send(rpc(1, "tools/call", `"name":"log",`+meta("", `"`+wire.MetaLogLevel+`":"info"`)))
	p.expect("grave")
	p.expect(`"id":1`)
	p.send(rpc(2, "tools/call", `"name":"log",`+meta("")))
	p.expect(`"id":2`)
}

func TestLegacyChanges(t *testing.T) {
	p, h := legacy(t, "")
	p.send(rpc(1, "resources/subscribe", `"uri":"shop://secret"`))
	p.expect("-32002")
	p.send(rpc(2, "resources/subscribe", `"uri":"shop://a"`))
	p.expect(`"result":{}`)
	h.update()
	p.expect(resourceUpdated, "shop://a")
	h.change("prompts")
	p.expect("notifications/prompts/list_changed")
	p.send(rpc(3, "resources/unsubscribe", `"uri":"shop://a"`))
	p.expect(`"result":{}`)
	h.update()
	p.quiet()
}

func TestListen(t *testing.T) {
	const tag = `"io.modelcontextprotocol/subscriptionId":4`
	h := newShop()
	p := connect(t, newServer(t), "mei", h)
	listen := rpc(4, "subscriptions/listen", `"notifications":{"toolsListChanged":true,"resourceSubscriptions":["shop://a","shop://secret"]},`+meta(""))
	p.send(listen)
	p.expect("acknowledged", `{"toolsListChanged":true,"resourceSubscriptions":["shop://a"]}`, tag)
	h.change("prompts")
	h.change("tools")
	p.expect("notifications/tools/list_changed", tag)
	h.update()
	p.expect(resourceUpdated, "shop://a", tag)
	p.send(cancelled(4))
	h.followed(t, 0)
	p.send(listen)
	p.expect("acknowledged")
	p.in.Close()
	p.expect(`"id":4,"result"`, tag)
}

func TestOlderClientsGetWhatTheyKnow(t *testing.T) {
	const audio, link = `{"type":"audio","data":"AA==","mimeType":"audio/wav"}`, `{"type":"resource_link","uri":"shop://a"}`
	const both = `"content":[` + audio + `,` + link + `]`
	for _, c := range []struct {
		revision       wire.Revision
		method, result string
		want           []string
	}{
		{wire.Rev20241105, "tools/call", both, []string{"Audio (audio/wav) was left out", "shop://a", "!resource_link"}},
		{wire.Rev20250326, "tools/call", both, []string{audio, "shop://a", "!resource_link"}},
		{wire.Rev20250618, "tools/call", both, []string{both}},
		{wire.Rev20241105, "prompts/get", `"messages":[{"role":"user","content":` + audio + `}]`, []string{`"role":"user","content":{"type":"text"`}},
		{wire.Rev20250326, "tools/call", `"content":[],"structuredContent":{"a":1}`, []string{`"text":"{\"a\":1}"`}},
		{wire.LatestLegacy, "tools/call", `"content":[],"structuredContent":[1]`, []string{`"structuredContent":{"result":[1]}`, `"text":"[1]"`}},
		{wire.LatestLegacy, "tools/list", "", []string{`"outputSchema":{"type":"object"},"x-shelf":7`, "!array"}},
		{wire.LatestLegacy, "resources/read", "", []string{"-32002"}},
		{wire.LatestModern, "tools/call", `"structuredContent":[1]`, []string{`"structuredContent":[1]`}},
		{wire.LatestModern, "tools/list", "", []string{"array", `"ttlMs":0`}},
		{wire.LatestModern, "resources/read", "", []string{"-32602"}},
	} {
		p, params := connect(t, newServer(t), "mei", newShop()), `"name":"echo","arguments":{`+c.result+`}`
		if c.revision.Modern() {
			params += "," + meta("")
		} else {
			p.open(c.revision, "")
		}
		p.send(rpc(1, c.method, params))
		p.expect(c.want...)
	}
}
