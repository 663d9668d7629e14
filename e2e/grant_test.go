package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/daemon"
	"remit/internal/home"
	"remit/internal/identity"
)

const inactive = doc(`{"active":false}`)

func claimsOf(t *testing.T, grant string) doc {
	t.Helper()
	parts := strings.Split(grant, ".")
	if len(parts) != 3 {
		t.Fatalf("%q is not a grant", grant)
	}
	text, err := base64.RawURLEncoding.DecodeString(parts[1])
	must(t, err)
	return doc(text)
}

// grants gives the grant of each tool call so far, or "" for one that had none.
func (m *mock) grants() (grants []string) {
	for _, call := range m.received("tools/call") {
		grants = append(grants, call.str("params._meta.remit/grant"))
	}
	return grants
}

// grantOf makes a call, and gives the grant with which it reached a mock.
func grantOf(c *client, m *mock, tool, arguments string) string {
	c.t.Helper()
	c.call(tool, arguments).ok()
	grants := m.grants()
	return grants[len(grants)-1]
}

// fetch makes a request, with headers given as name and value in turn.
func fetch(t *testing.T, method, address, body string, headers ...string) (status int, answer doc) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	must(t, err)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultClient.Do(r)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, doc(text)
}

func introspect(t *testing.T, site, grant string) doc {
	t.Helper()
	status, answer := fetch(t, http.MethodPost, site+"/introspect", url.Values{"token": {grant}}.Encode())
	equal(t, status, http.StatusOK)
	return answer
}

// serveSite is serve, and gives the gateway's URL without a path.
func (w *world) serveSite() (*process, string) {
	p, address := w.serve()
	return p, strings.TrimSuffix(address, "/mcp")
}

func TestTheExampleServerChecksGrants(t *testing.T) {
	w := newWorld(t)
	example := filepath.Join(w.dir, "grant-server.exe")
	if out, err := exec.Command("go", "build", "-o", example, "remit/examples/grant-server").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	// The twin has the example's audience and spends nothing, so it yields grants that are still unused.
	twin, other := w.mock("twin", script{Tools: named("add_note", "peek")}), w.mock("other", script{Tools: named("add_note")})
	const tools = `tools: {add_note: {effect: write}}`
	const base = "user: {id: mei}\nservers:\n  other: {@other, forward_grant: true, " + tools + "}\n" +
		"  twin: {@twin, forward_grant: true, audience: notes, tools: {add_note: {effect: write}, peek: {effect: read}}}\n"
	w.config(base)
	keys := w.write("keys.json", string(w.json("keys")))
	gateway, site := w.serveSite()
	flags := []string{"-keys", keys, "-introspect", site + "/introspect", "-notes", w.path("notes.json")}
	server := w.start(exec.Command(example, append(flags, "-listen", "127.0.0.1:0")...))
	server.stderr.await(t, "is ready")
	address := captures(`(http://\S+)`, server.stderr.String())[0]
	w.config(base + fmt.Sprintf("  web: {url: %q, forward_grant: true, audience: notes, %s}\n  bare: {url: %[1]q, %[2]s}\n"+
		"  notes: {command: %s, args: %s, forward_grant: true, %[2]s}", address, tools, toDoc(example), toDoc(flags)))

	root, token := w.task("goal: Top.")
	_, token = w.delegate(token, "goal: Middle.")
	_, token = w.delegate(token, "goal: Bottom.")
	c := w.mcpAs(token)
	c.call("notes__add_note", `{ "text": "stdio \u00e9<" }`).ok()
	c.call("web__add_note", `{"text":"http"}`).ok()
	contains(t, c.call("bare__add_note", `{"text":"bare"}`).text(), "has no grant")

	const arguments = `{"text":"direct"}`
	present := func(grant, arguments string) reply {
		response, err := post(t, address, "", "", fmt.Sprintf(
			`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"add_note","arguments":%s,"_meta":{"remit/grant":%q}}}`, arguments, grant))
		must(t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		must(t, err)
		return reply{doc(text), t}
	}
	rejected := func(grant, arguments, why string) {
		t.Helper()
		r := present(grant, arguments)
		equal(t, r.at("result.isError"), "true")
		contains(t, r.text(), why)
		equal(t, w.read("notes.json"), `{"mei":["stdio é<","http","direct"]}`)
	}
	unused := func() string { return grantOf(c, twin, "twin__add_note", arguments) }
	used := unused()
	present(used, arguments).ok()
	rejected(used, arguments, "used already")
	rejected(grantOf(c, other, "other__add_note", arguments), arguments, "another audience")
	rejected(grantOf(c, twin, "twin__peek", arguments), arguments, "another operation")
	rejected(unused(), `{"text":"swapped"}`, "other arguments")

	good := unused()
	parts, encode := strings.Split(good, "."), base64.RawURLEncoding.EncodeToString
	var claims identity.Claims
	must(t, json.Unmarshal([]byte(claimsOf(t, good)), &claims))
	signedIn := func(dir string, at time.Time) string {
		issuer, err := daemon.Issuer(home.Home{Dir: dir})
		must(t, err)
		grant, err := issuer.Sign(claims, at, time.Time{})
		must(t, err)
		return grant
	}
	tampered := strings.Replace(string(claimsOf(t, good)), `"mei"`, `"eve"`, 1)
	for grant, why := range map[string]string{
		parts[0] + "." + encode([]byte(tampered)) + "." + parts[2]:                      "not signed",
		encode([]byte(`{"alg":"none","typ":"remit-grant+jwt"}`)) + "." + parts[1] + ".": "not signed",
		signedIn(w.user, time.Now()):                                                    "not signed",
		signedIn(w.home, time.Now().Add(-identity.Life)):                                "expired",
	} {
		rejected(grant, arguments, why)
		equal(t, introspect(t, site, grant), inactive)
	}

	equal(t, introspect(t, site, good).str("active")+" "+introspect(t, site, good).str("depth"), "true 2")
	w.change("narrow", root, "tools: [twin.add_note]")
	rejected(good, arguments, "is revoked")
	last := unused()
	c.kill()
	gateway.kill()
	rejected(last, arguments, "cannot tell")
}

func TestWhatAGrantSaysAndWhereItGoes(t *testing.T) {
	w := newWorld(t)
	shop, plain := w.httpMock("shop", script{Tools: named("get", "mail")}), w.mock("plain", script{Tools: named("get")})
	w.config(fmt.Sprintf(`user: {id: mei}
approvals: {hold: 50ms}
servers:
  plain: {@plain, tools: {get: {effect: read}}}
  shop:
    url: %s/?key=hunter2
    forward_grant: true
    tools:
      get: {effect: read}
      mail:
        effect: send
        args: {to: recipient, file: path, link: url}
        destination: '"desk:7"'
        checks: [{lookup: {tool: get, args: {id: "1"}}, require: result.id == 1, else: No.}]`, shop.url))
	id, token := w.task("goal: Mail.")
	c := w.mcpAs(token)
	for _, tool := range []string{"plain__get", "shop__get"} {
		for _, key := range []string{"remit/grant", "Remit/GRANT"} {
			c.request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":{},"_meta":{%q:"own-grant","kept":1}}`, tool, key)).ok()
		}
	}
	equal(t, toDoc(plain.received("tools/call")).each("params._meta"), []string{`{"kept":1}`, `{"kept":1}`})
	lacks(t, shop.everything(), "own-grant")

	asked := c.call("shop__mail", `{"to":"Lin <lin@example.com>","file":"a.txt","link":"https://docs.example/a"}`).pending()
	lookup := claimsOf(t, shop.grants()[2])
	equal(t, lookup.at("operations"), `["get"]`)
	w.change("extend", id, "stop: {calls: 9}")
	w.remit("approve", asked).ok()
	c.collect(asked).ok()
	grants := shop.grants()
	claims := claimsOf(t, grants[len(grants)-1])
	equal(t, toDoc([]doc{claims}).each("iss", "sub", "aud", "operations", "task", "generation", "depth", "policy"), []string{strings.Join([]string{
		w.json("keys").str("issuer"), "mei", shop.url, `["mail"]`, id, "1", "0", w.json("log", "--tool", "shop.mail").str("0.policy"),
	}, " ")})
	equal(t, claims.at("resource"), `{"paths":[`+toDoc(w.path("a.txt"))+`],"urls":["https://docs.example/a"],"recipients":["lin@example.com"],"destinations":["desk:7"]}`)
	w.remit("down").ok()
	stored := w.read(filepath.Join(w.home, "remit.db")) + w.read(filepath.Join(w.home, "remit.db-wal")) + w.gatewayLog()
	for _, grant := range grants {
		lacks(t, stored, grant[strings.LastIndex(grant, "."):])
	}
}

func TestOnlyAnAllowedCallGetsAGrant(t *testing.T) {
	w := newWorld(t)
	m, long := w.mock("shop", script{Tools: named("get", "mail", "wipe")}), w.mock("long", script{Tools: named("get")})
	w.config("mode: observe\nrules: [{deny: shop.wipe}]\nservers:\n" +
		"  shop: {@shop, forward_grant: true, tools: {get: {effect: read}, mail: {effect: send}}}\n" +
		"  long: {@long, forward_grant: true, tools: {get: {effect: read}}, audience: " + strings.Repeat("a", identity.MaxGrant) + "}")
	c := w.mcp()
	equal(t, claimsOf(t, grantOf(c, m, "shop__get", `{}`)).str("aud"), "shop")
	equal(t, grantOf(c, m, "shop__mail", `{}`), "")
	equal(t, grantOf(c, m, "shop__wipe", `{}`), "")
	c.call("long__get", `{}`).denied("server_unavailable")
	long.wantCalls()
	contains(t, string(w.json("log", "--tool", "long.get")), "cannot be signed")
}

func TestIntrospectionFollowsTheTask(t *testing.T) {
	w := newWorld(t)
	m := w.mock("shop", script{Tools: named("get")})
	w.config("servers:\n  shop: {@shop, forward_grant: true, tools: {get: {effect: read}}}")
	gateway, site := w.serveSite()
	root, token := w.task("goal: Top.")
	sibling, siblingToken := w.delegate(token, "goal: Sibling.")
	child, token := w.delegate(token, "goal: Child.\nstop: {calls: 1}")
	c, s := w.mcpAs(token), w.mcpAs(siblingToken)
	grant, narrowed := grantOf(c, m, "shop__get", `{}`), grantOf(s, m, "shop__get", `{}`)
	stands := func(grant string) {
		t.Helper()
		equal(t, introspect(t, site, grant), `{"active":true,`+claimsOf(t, grant)[1:])
	}
	c.call("shop__get", `{}`).denied("over_budget")
	w.change("narrow", sibling, "tools: [shop.get]")
	w.change("extend", root, "tools: [shop.get]")
	stands(grant)
	later := grantOf(s, m, "shop__get", `{}`)
	w.remit("task", "pause", root).ok()
	equal(t, introspect(t, site, grant), inactive)
	w.remit("task", "resume", root).ok()

	c.kill()
	s.kill()
	gateway.kill()
	_, site = w.serveSite()
	stands(grant)
	stands(later)
	equal(t, introspect(t, site, narrowed), inactive)
	w.remit("task", "stop", child).ok()
	equal(t, introspect(t, site, grant), inactive)
	w.remit("task", "fresh", child).ok()
	equal(t, introspect(t, site, grant), inactive)
	stands(later)

	_, keys := fetch(t, http.MethodGet, site+"/.well-known/jwks.json", "")
	equal(t, keys, w.json("keys"))
	lacks(t, string(keys), `"d"`)
	status := func(method, path, body string, headers ...string) int {
		status, _ := fetch(t, method, site+path, body, headers...)
		return status
	}
	equal(t, status(http.MethodPost, "/introspect", "token="+later, "Origin", "https://evil.test"), http.StatusForbidden)
	equal(t, status(http.MethodPost, "/introspect", "token="+later, "Host", "evil.test"), http.StatusForbidden)
	equal(t, status(http.MethodGet, "/.well-known/jwks.json", "", "Host", "evil.test"), http.StatusForbidden)
	equal(t, status(http.MethodPost, "/introspect", "token="+strings.Repeat("a", 64<<10)), http.StatusBadRequest)
	equal(t, status(http.MethodPost, "/introspect?token="+later, ""), http.StatusBadRequest)
	equal(t, status(http.MethodGet, "/introspect", ""), http.StatusMethodNotAllowed)
}

func TestEachRoundHasItsOwnGrant(t *testing.T) {
	w := newWorld(t)
	type round struct{ meta, header string }
	rounds, proceed := make(chan round, 8), make(chan struct{}, 8)
	server := mcp.NewServer(&mcp.Implementation{Name: "rounds", Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: "twice", InputSchema: doc(`{"type":"object"}`)}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		grant, _ := r.Params.Meta["remit/grant"].(string)
		if rounds <- (round{grant, r.Extra.Header.Get("Remit-Grant")}); r.Params.RequestState != "" {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "got " + grant}}}, nil
		}
		select {
		case <-proceed:
		case <-t.Context().Done():
		}
		return &mcp.CallToolResult{RequestState: "again", InputRequests: mcp.InputRequestMap{"name": &mcp.ElicitParams{Message: "Who?"}}}, nil
	})
	site := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(func() {
		site.CloseClientConnections()
		site.Close()
	})
	w.config(fmt.Sprintf("servers:\n  s: {url: %q, forward_grant: true, elicitation: true, tools: {twice: {effect: read}}}", site.URL))
	id, token := w.task("goal: Ask.")
	c := w.mcpAs(token)
	proceed <- struct{}{}
	equal(t, c.call("s__twice", `{}`).ok().text(), "got [redacted]")
	first, second := receive(t, "a round", rounds), receive(t, "a round", rounds)
	equal(t, []string{first.header, second.header}, []string{first.meta, second.meta})
	lacks(t, claimsOf(t, second.meta).str("jti"), claimsOf(t, first.meta).str("jti"))

	f := c.begin("s__twice", `{}`)
	receive(t, "a round", rounds)
	w.change("narrow", id, "paths: []")
	proceed <- struct{}{}
	f.wait().ok()
	equal(t, receive(t, "the round after the narrowing", rounds), round{})
}
