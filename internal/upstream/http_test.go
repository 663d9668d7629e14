package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"remit/internal/wire"
)

// A site is an HTTP server of either generation whose calls a test answers.
type site struct {
	modern  bool
	seen    record
	session atomic.Int32
	tools   atomic.Value
	call    func(w http.ResponseWriter, r *http.Request, m wire.Message)
	get     http.HandlerFunc
}

func reply(w http.ResponseWriter, to wire.Message, result string) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, to.ID, result)
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m, _ := wire.Parse(body)
	session := fmt.Sprint("s", s.session.Load())
	switch {
	case m.Method == "server/discover" && s.modern:
		reply(w, m, `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)
		return
	case m.Method == "initialize":
		w.Header().Set(wire.HeaderSession, session)
		reply(w, m, `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}`)
		return
	case !s.modern && r.Header.Get(wire.HeaderSession) != session:
		w.WriteHeader(http.StatusNotFound)
		return
	}
	s.seen.add(r.Method + " " + string(body) + "\n")
	switch {
	case m.Method == "tools/list":
		tools, _ := s.tools.Load().(string)
		reply(w, m, `{"tools":[`+tools+`]}`)
	case m.Method == "tools/call":
		s.call(w, r, m)
	case r.Method == http.MethodGet && s.get != nil:
		s.get(w, r)
	case r.Method == http.MethodGet:
		w.WriteHeader(http.StatusMethodNotAllowed)
	default:
		w.WriteHeader(http.StatusAccepted)
	}
}

func TestLostSessionIsOpenedAgain(t *testing.T) {
	t.Parallel()
	shop := &site{call: func(w http.ResponseWriter, _ *http.Request, m wire.Message) { reply(w, m, "{}") }}
	s := start(t, serve(t, shop), Options{})
	judged := catalogue(t, s)
	shop.session.Add(1)
	_, err := s.Call(bounded(t), judged, tool("refund", "{}"))
	must(t, err)
	shop.session.Add(1)
	shop.tools.Store(`{"name":"new"}`)
	if _, err := s.Call(bounded(t), judged, tool("refund", "{}")); !errors.Is(err, ErrStale) {
		t.Errorf("got %v", err)
	}
	s.Close()
	if shop.seen.count("refund") != 1 || shop.seen.count("DELETE") != 1 {
		t.Errorf("the server saw:\n%s", &shop.seen)
	}
}

func TestACallIsNeverSentTwice(t *testing.T) {
	t.Parallel()
	var elsewhere record
	other := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { elsewhere.add("reached") }))
	shop := &site{call: func(w http.ResponseWriter, r *http.Request, m wire.Message) {
		switch name := m.Params.Text("name"); {
		case name == "drop":
			panic(http.ErrAbortHandler)
		case name == "cut":
			w.Header().Set("Content-Type", "text/event-stream")
		case name == "page":
			fmt.Fprint(w, "<html>")
		case name == "fail":
			w.WriteHeader(http.StatusBadGateway)
		case name == "deny":
			w.WriteHeader(http.StatusUnauthorized)
		case name == "away":
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		case r.URL.Path == "/mcp":
			http.Redirect(w, r, "/mcp/", http.StatusTemporaryRedirect)
		default:
			reply(w, m, "{}")
		}
	}}
	b := serve(t, shop)
	b.Headers = map[string]string{"Idempotency-Key": "invites net/http to replay"}
	s := start(t, b, Options{})
	for name, check := range map[string]func(*testing.T, error, ...string){
		"drop": uncertain, "cut": uncertain, "page": uncertain, "fail": uncertain, "deny": notSent, "away": notSent,
	} {
		result(t, s, tool("moved", "{}")) // also leaves an idle connection, which net/http would retry on
		check(t, <-inBackground(bounded(t), s, tool(name, "{}")))
		if n := shop.seen.count(`"` + name + `"`); n != 1 {
			t.Errorf("%s arrived %d times", name, n)
		}
	}
	lacks(t, elsewhere.String(), "reached")
}

func TestManyCallsAreOpenAtOnce(t *testing.T) {
	t.Parallel()
	const calls = 300
	var arrived atomic.Int32
	all := make(chan struct{})
	s := start(t, serve(t, &site{modern: true, call: func(w http.ResponseWriter, r *http.Request, m wire.Message) {
		if arrived.Add(1) == calls {
			close(all)
		}
		select {
		case <-all:
			reply(w, m, "{}")
		case <-r.Context().Done():
		}
	}}), Options{})
	var done []<-chan error
	for range calls {
		done = append(done, inBackground(bounded(t), s, tool("wait", "{}")))
	}
	for _, call := range done {
		must(t, <-call)
	}
}

func TestABrokenCallRereadsAModernCatalogue(t *testing.T) {
	t.Parallel()
	shop := &site{modern: true, call: func(http.ResponseWriter, *http.Request, wire.Message) { panic(http.ErrAbortHandler) }}
	s := start(t, serve(t, shop), Options{})
	judged := catalogue(t, s)
	shop.tools.Store(`{"name":"new"}`)
	uncertain(t, <-inBackground(bounded(t), s, tool("refund", "{}")), "broke")
	if _, err := s.Call(bounded(t), judged, tool("refund", "{}")); !errors.Is(err, ErrStale) {
		t.Errorf("got %v", err)
	}
}

func TestBrokenReplyIsResumed(t *testing.T) {
	t.Parallel()
	var id atomic.Value
	shop := &site{
		call: func(w http.ResponseWriter, _ *http.Request, m wire.Message) {
			id.Store(string(m.ID))
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, ": hello\r\nid: e1\r\nretry: 5\r\ndata:\r\n\r\nid: e2\r\ndata: {\"unfinished")
		},
		get: func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Last-Event-ID") == "e1" {
				w.Header().Set("Content-Type", "text/event-stream")
				fmt.Fprintf(w, "event: message\ndata: {\"jsonrpc\":\"2.0\",\ndata: \"id\":%s,\"result\":{\"late\":true}}\n\n", id.Load())
			}
		},
	}
	contains(t, result(t, start(t, serve(t, shop), Options{}), tool("refund", "{}")), "late")
	if n := shop.seen.count("refund"); n != 1 {
		t.Errorf("it arrived %d times", n)
	}
}

func TestCredentialsStayOutOfErrorsAndLogs(t *testing.T) {
	t.Parallel()
	var log record
	down := httptest.NewServer(http.NotFoundHandler())
	down.Close()
	quoting := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","error":{"code":-32000,"message":"bad %s %s"}}`, r.URL, r.Header.Get("X-Key"))
	}))
	foreign := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", quoting.URL)
	}))
	for address, want := range map[string]string{down.URL: "cannot connect", quoting.URL: "bad /mcp", foreign.URL: "another origin", "http://a b": "url is not valid"} {
		address = strings.Replace(address, "//", "//canary1:canary2@", 1) + "?key=canary"
		b := Binding{URL: address, Headers: map[string]string{"X-Key": "Bearer canary4"}}
		_, err := start(t, b, Options{Log: slog.New(slog.NewTextHandler(&log, nil))}).Call(bounded(t), nil, tool("echo", "{}"))
		notSent(t, err, want)
		lacks(t, err.Error()+log.String(), "canary")
	}
}

func TestModernRounds(t *testing.T) {
	t.Parallel()
	shop := &site{modern: true, call: func(w http.ResponseWriter, _ *http.Request, m wire.Message) {
		const asks = `{"resultType":"input_required","requestState":`
		switch name, state := m.Params.Text("name"), m.Params.Text("requestState"); {
		case name == "task":
			reply(w, m, `{"resultType":"task","taskId":"1"}`)
		case name == "sample":
			reply(w, m, asks+`"s","inputRequests":{"q":{"method":"sampling/createMessage"}}}`)
		case state == "":
			reply(w, m, asks+`"s1"}`)
		case name == "expire":
			w.WriteHeader(http.StatusUnauthorized)
		case state == "s1" || name == "endless":
			reply(w, m, asks+`"s2","inputRequests":{"r":{"method":"roots/list"},"q":{"method":"elicitation/create"}}}`)
		default:
			reply(w, m, `{"resultType":"complete","got":`+string(m.Params.Get("inputResponses"))+`}`)
		}
	}}
	shop.tools.Store(`{"name":"bad","inputSchema":{"properties":{"n":{"type":"number","x-mcp-header":"N"}}}}`)
	b := serve(t, shop)
	b.Elicitation = true
	s := start(t, b, Options{})
	if cat := catalogue(t, s); len(cat.Tools) != 0 || len(cat.Problems) != 1 {
		t.Errorf("got %+v", cat)
	}
	var asked record
	request := func(name string) wire.Request {
		req := tool(name, "{}")
		req.Capabilities = object(`{"roots":{},"sampling":{},"elicitation":{"url":{}},"tasks":{},"extensions":{}}`)
		req.Input = func(ctx context.Context, requests wire.Object) (wire.Object, error) {
			if asked.params(requests); name == "refused" {
				return nil, wire.Errorf(-1, "the client said no")
			}
			return accept(ctx, requests)
		}
		return req
	}
	if got := result(t, s, request("order")); got != `{"got":{"r":{"roots":[]},"q":{"action":"accept","content":{"size":"M"}}}}` {
		t.Errorf("got %s", got)
	}
	contains(t, shop.seen.String(), `clientCapabilities":{"elicitation":{"url":{}}}`)
	for name, want := range map[string]string{"task": `"task"`, "sample": "sampling: true", "expire": "401", "endless": "rounds", "refused": "said no"} {
		uncertain(t, <-inBackground(bounded(t), s, request(name)), want)
	}
	lacks(t, asked.String(), "roots", "sampling", "s2")
}
