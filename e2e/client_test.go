package e2e

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const revision = "2025-11-25"

// A client speaks raw JSON-RPC to Remit, so a test controls every byte.
type client struct {
	*process // of "remit mcp"; nil over HTTP
	t        *testing.T
	write    func(message string)
	hangUp   func() // ends the input, as a client does that quits
	welcome  doc    // the result of initialize

	mu      sync.Mutex
	lastID  int
	waiting map[doc]chan doc
	heard   []doc // every request and notification from Remit
}

// clientAnswers is what the client says when it is asked.
var clientAnswers = map[string]string{
	"sampling/createMessage": `{"role":"assistant","model":"m","content":{"type":"text","text":"sampled"}}`,
	"elicitation/create":     `{"action":"accept","content":{"name":"elicited"}}`,
	"roots/list":             `{"roots":[{"uri":"file:///client-root"}]}`,
}

// mcp runs "remit mcp" with flags, and initializes.
func (w *world) mcp(flags ...string) *client {
	w.t.Helper()
	return w.dial(append([]string{"mcp"}, flags...)...).initialize()
}

// mcpAs is mcp for the task that a token names.
func (w *world) mcpAs(token string, flags ...string) *client {
	w.t.Helper()
	return w.dial(append([]string{"REMIT_TOKEN=" + token, "mcp"}, flags...)...).initialize()
}

// dial runs a command that speaks MCP, and says nothing to it yet.
func (w *world) dial(args ...string) *client {
	w.t.Helper()
	cmd := w.command(args...)
	in, err := cmd.StdinPipe()
	must(w.t, err)
	out, theirs, err := os.Pipe()
	must(w.t, err)
	defer theirs.Close()
	cmd.Stdout = theirs
	c := &client{t: w.t, process: w.start(cmd), waiting: map[doc]chan doc{}}
	c.write = func(message string) { _, _ = io.WriteString(in, message+"\n") }
	c.hangUp = func() { _ = in.Close() }
	go func() {
		defer out.Close()
		eachLine(out, c.hear)
	}()
	return c
}

// overHTTP connects to the URL that serve gave, and initializes.
func (w *world) overHTTP(url, token string) *client {
	w.t.Helper()
	c := &client{t: w.t, waiting: map[doc]chan doc{}}
	var session transcript // written once
	c.write = func(message string) {
		go func() {
			response, err := post(w.t, url, token, session.String(), message)
			if err != nil {
				return // the test's wait for the answer fails
			}
			defer response.Body.Close()
			if session.String() == "" {
				fmt.Fprint(&session, response.Header.Get("Mcp-Session-Id"))
			}
			eachLine(response.Body, func(line doc) {
				if data := strings.TrimPrefix(string(line), "data: "); strings.HasPrefix(data, "{") {
					c.hear(doc(data))
				}
			})
		}()
	}
	return c.initialize()
}

func post(t *testing.T, url, token, session, message string) (*http.Response, error) {
	r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(message))
	if err != nil {
		return nil, err
	}
	r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Authorization": {"Bearer " + token}}
	if session != "" {
		r.Header["Mcp-Session-Id"], r.Header["Mcp-Protocol-Version"] = []string{session}, []string{revision}
	}
	return http.DefaultClient.Do(r)
}

func eachLine(r io.Reader, do func(doc)) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 1<<30)
	for lines.Scan() {
		do(doc(lines.Text()))
	}
}

func (c *client) initialize() *client {
	c.t.Helper()
	c.welcome = c.request("initialize", `{"protocolVersion":"`+revision+`","clientInfo":{"name":"test","version":"1"},`+
		`"capabilities":{"sampling":{},"elicitation":{},"roots":{}}}`).ok().at("result")
	c.notify("notifications/initialized", `{}`)
	return c
}

func (c *client) hear(message doc) {
	id, method := message.at("id"), message.str("method")
	if id != "" && method != "" {
		go c.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, id, cmp.Or(clientAnswers[method], "{}")))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if answer := c.waiting[id]; method == "" && answer != nil {
		delete(c.waiting, id)
		answer <- message
	} else {
		c.heard = append(c.heard, message)
	}
}

// received gives Remit's requests and notifications of one method so far. With "" it gives the
// lines that nothing asked for.
func (c *client) received(method string) []doc {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.heard), func(m doc) bool { return m.str("method") != method })
}

// await waits until Remit has sent so many messages of one method.
func (c *client) await(method string, n int) []doc {
	c.t.Helper()
	eventually(c.t, method, func() bool { return len(c.received(method)) >= n })
	return c.received(method)
}

func (c *client) notify(method, params string) {
	c.write(fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, params))
}

// A flight is a request whose answer has not been waited for.
type flight struct {
	t      *testing.T
	id     string
	answer chan doc
}

func (c *client) send(method, params string) flight {
	c.mu.Lock()
	c.lastID++
	f := flight{c.t, strconv.Itoa(c.lastID), make(chan doc, 1)}
	c.waiting[doc(f.id)] = f.answer
	c.mu.Unlock()
	c.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, f.id, method, params))
	return f
}

func (f flight) wait() reply {
	f.t.Helper()
	return reply{receive(f.t, "the answer to request "+f.id, f.answer), f.t}
}

func (c *client) request(method, params string) reply {
	c.t.Helper()
	return c.send(method, params).wait()
}

// begin calls a tool without waiting.
func (c *client) begin(tool, arguments string) flight {
	return c.send("tools/call", fmt.Sprintf(`{"name":%s,"arguments":%s}`, toDoc(tool), arguments))
}

func (c *client) call(tool, arguments string) reply {
	c.t.Helper()
	return c.begin(tool, arguments).wait()
}

// collect calls remit_wait.
func (c *client) collect(id string) reply {
	c.t.Helper()
	return c.call("remit_wait", `{"id":"`+id+`"}`)
}

// tools gives the names of the servers' tools, sorted, and leaves out Remit's own.
func (c *client) tools() []string {
	c.t.Helper()
	names := c.request("tools/list", `{}`).ok().at("result.tools").each("name")
	return slices.Sorted(slices.Values(slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "remit_") })))
}

// A reply is a whole JSON-RPC answer.
type reply struct {
	doc
	t *testing.T
}

// text gives the text of a tool's result.
func (r reply) text() string { return strings.Join(r.at("result.content").each("text"), "\n") }

// decision gives Remit's own word on the call, or "" if the server answered.
func (r reply) decision() doc {
	return cmp.Or(r.at("result._meta.remit/decision"), r.at("error.data.remit/decision"))
}

// ok requires the server's own, successful result.
func (r reply) ok() reply {
	r.t.Helper()
	if r.at("result") == "" || r.at("result.isError") == "true" || r.decision() != "" {
		r.t.Fatalf("the request did not succeed: %.2000s", r.doc)
	}
	return r
}

// is requires Remit's own answer, and gives its id.
func (r reply) is(verdict, code string) (id string) {
	r.t.Helper()
	d := r.decision()
	if d.str("verdict") != verdict || d.str("code") != code {
		r.t.Fatalf("want %s (%s), got %.2000s", verdict, code, r.doc)
	}
	return d.str("id")
}

// denied requires a refusal with that code.
func (r reply) denied(code string) reply {
	r.t.Helper()
	r.is("deny", code)
	return r
}

// pending requires that the call waits for the owner, and gives the approval's id.
func (r reply) pending() (id string) {
	r.t.Helper()
	return r.is("pending", "needs_approval")
}
