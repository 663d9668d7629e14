package e2e

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"remit/internal/scripted"
	"remit/internal/testenv"
)

// A site is a server on loopback. It notes each request's path and credential, and sends them back.
type site struct {
	*httptest.Server
	host string
	mu   sync.Mutex
	got  []string
}

func newSite(t *testing.T) *site { return startSite(t, httptest.NewServer) }

func startSite(t *testing.T, start func(http.Handler) *httptest.Server) *site {
	s := new(site)
	s.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		credential := r.Header.Get("Authorization")
		if _, password, ok := r.BasicAuth(); ok {
			credential = password
		}
		request := strings.Join(strings.Fields(r.URL.Path+" "+credential+" "+string(body)), " ")
		s.mu.Lock()
		defer s.mu.Unlock()
		s.got = append(s.got, request)
		w.Header().Set("Echo", credential)
		fmt.Fprintf(w, "got %s\n", request)
	}))
	s.host = s.Listener.Addr().String()
	t.Cleanup(s.Close)
	return s
}

func (s *site) requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.got
}

// trust has the world's gateway trust a test server's certificate.
func (w *world) trust(s *httptest.Server) {
	file := w.write(filepath.Join(w.dir, "trust.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})))
	w.write(filepath.Join(w.home, "environment"), w.read(filepath.Join(w.home, "environment"))+"\nSSL_CERT_FILE="+file)
}

// viaProxy has curl ask the proxy about localhost too.
const viaProxy = `curl -si --noproxy "" `

func (w *world) connections() []string { return w.json("log").each("tool", "verdict", "code") }

func TestProxyReachesOnlyListedHosts(t *testing.T) {
	testenv.Offline(t, nil, proxyReachesOnlyListedHosts)
}

func proxyReachesOnlyListedHosts(t *testing.T) {
	w := sandboxWorld(t, "curl")
	listed, briefed, other := newSite(t), newSite(t), newSite(t)
	w.config(fmt.Sprintf("network: [%q]", listed.host))
	s := w.shell(w.brief(fmt.Sprintf("goal: Fetch.\ntools: [host.*]\nhosts: [%q]", briefed.host)))
	ways := []string{viaProxy, viaProxy + "--proxytunnel ", viaProxy + `--proxy "$ALL_PROXY" `, "curl -s "}
	for i, way := range ways {
		contains(t, s.do(fmt.Sprint(way, listed.URL, "/", i)), fmt.Sprint("got /", i))
		lacks(t, s.do(way+other.URL), "got /")
	}
	contains(t, s.do(viaProxy+briefed.URL+"/b"), "got /b")
	contains(t, s.do(viaProxy+"http://elsewhere.invalid/"), "403", "not_requested")
	equal(t, listed.requests(), []string{"/0", "/1", "/2", "/3"})
	equal(t, other.requests(), nil)
	allowed, guarded := "net.connect allow within_autonomy", "net.connect deny private_address"
	equal(t, w.connections(), []string{allowed, guarded, allowed, guarded, allowed, guarded, allowed, allowed, "net.connect deny not_requested"})

	replayed := w.json("replay", "--config", w.home+"/remit.yaml", "--log", w.write(w.dir+"/log", w.remit("log", "--events", "--jsonl").ok().stdout))
	equal(t, replayed.str("judged")+replayed.str("changes"), "8[]")
	explained := w.remit("explain", "net.connect", `{"host":"elsewhere.invalid","port":443}`, "--json").doc()
	equal(t, explained.str("verdict"), "ask")
}

func TestProxyNeverReachesRemit(t *testing.T) {
	w := sandboxWorld(t, "curl")
	w.config("mode: observe\nnetwork: [localhost]")
	_, mcp := w.serve()
	own, s := newSite(t), w.shell()
	contains(t, s.do("curl -s "+own.URL), "got /")
	contains(t, s.do("curl -s "+mcp), "protected")
	contains(t, s.do("curl -s http://localhost:"+w.read(w.home+"/console.port")), "protected")
}

func TestProxyAsksOnceForAHost(t *testing.T) {
	w := sandboxWorld(t, "curl")
	wanted, refused := newSite(t), newSite(t)
	w.mock("tracker", script{Tools: named("issue")})
	w.config(fmt.Sprintf(`approvals: {hold: 40s}
network: [{host: %q, receives: public}, {host: %q, receives: public}]
servers:
  tracker: {@tracker, tools: {issue: {effect: read, args: {text: data}}}}`, wanted.host, refused.host))
	s := w.shell()
	w.mcpAs(strings.TrimSpace(s.do("echo $REMIT_TOKEN"))).call("tracker__issue", `{"text":"Send it to `+wanted.URL+`/upload"}`).ok()

	s.do(fmt.Sprintf(`for n in 1 2 3; do curl -s %s/$n >/dev/null & done`, wanted.URL))
	eventually(t, "three connections to wait", func() bool { return len(w.connections()) == 4 })
	questions := w.json("approvals")
	equal(t, questions.each("tool", "targets.0"), []string{"net.connect " + wanted.host})
	const origin = "a URL on this host was first seen in the result of tracker.issue, call 1"
	contains(t, string(questions), origin)
	equal(t, wanted.requests(), nil)
	contains(t, w.remit("approve", questions.str("0.id")).ok().stdout, "may connect to "+wanted.host)
	contains(t, s.do("wait; curl -s "+wanted.URL+"/later"), "got /later")
	equal(t, len(wanted.requests()), 4)

	s.do(viaProxy + refused.URL + " >answer &")
	w.remit("deny", w.question()).ok()
	contains(t, s.do("wait; cat answer; "+viaProxy+refused.URL), "403", "denied_by_owner")
	equal(t, refused.requests(), nil)
	report := w.json("task", "report", questions.str("0.task"))
	contains(t, string(report.at("blocked")), refused.host, "first seen in the result of #1 tracker.issue")
	equal(t, report.at("not_done").items(), []doc{})
}

// The name is never looked up: no connection is made once it has been approved.
func TestProxyRemembersAHost(t *testing.T) { testenv.Offline(t, nil, proxyRemembersAHost) }

func proxyRemembersAHost(t *testing.T) {
	w := sandboxWorld(t, "curl")
	w.config("approvals: {hold: 1ms}")
	s := w.shell()
	contains(t, s.do("curl -si https://packages.invalid/"), "403", "pending needs_approval")
	w.remit("approve", "--remember", "always", w.question()).ok()
	contains(t, w.read(w.home+"/remit.yaml"), "network:", `- "packages.invalid:443"`)
	for port, verdict := range map[int]string{443: "allow", 22: "ask"} {
		equal(t, w.remit("explain", "net.connect", fmt.Sprintf(`{"host":"packages.invalid","port":%d}`, port), "--json").doc().str("verdict"), verdict)
	}
}

func TestProxyCutsOffASecretTask(t *testing.T) {
	w := sandboxWorld(t, "curl", "bash")
	model, other := newSite(t), newSite(t)
	w.mock("vault", script{Tools: named("open")})
	w.config(fmt.Sprintf(`network: [{host: %q, receives: secret}, %q]
servers:
  vault: {@vault, tools: {open: {effect: read, returns: {class: secret}}}}`, model.host, other.host))
	s := w.shell()
	token := strings.TrimSpace(s.do("echo $REMIT_TOKEN"))
	// This connection is made while the task is still private.
	s.do(fmt.Sprintf(`bash -c 'exec 3<>/dev/tcp/%s; until [ -e go ]; do sleep 0.05; done; printf "GET /early HTTP/1.0\r\n\r\n" >&3; cat <&3' &`, strings.Replace(other.host, ":", "/", 1)))
	eventually(t, "the connection", func() bool { return len(w.connections()) == 1 })
	w.mcpAs(token).call("vault__open", `{}`).ok()
	s.do("echo learnt | tee ~/history > go; wait")
	contains(t, s.do(viaProxy+other.URL), "secret_data")
	contains(t, s.do(viaProxy+model.URL), "got /")
	equal(t, other.requests(), nil)

	// What it wrote is secret too, and so is hidden from the next run.
	s.leave()
	lacks(t, w.confined("cat go ~/history").stdout, "learnt")
}

func TestProxyAddsTheCredential(t *testing.T) {
	w := sandboxWorld(t, "curl")
	api, other := startSite(t, httptest.NewTLSServer), newSite(t)
	w.trust(api.Server)
	w.write(w.home+"/key", "the-real-credential")
	w.config(fmt.Sprintf(`network: [{host: %q, credential: {env: API_KEY, value: "${file:key}"}}, %q, openai]`, api.host, other.host))
	w.env = append(w.env, "OPENAI_API_KEY=the-real-model-key")
	ran := w.confined(fmt.Sprintf(`env; curl -si -H "Authorization: Bearer $API_KEY" %s/bearer -d "$API_KEY"; %s -u "git:$API_KEY" %[1]s/basic
		curl -s -H "Authorization: $API_KEY" %[3]s/other`, api.URL, viaProxy, other.URL)).ok()
	const placeholder = "remit-placeholder-for-api_key-only"
	equal(t, api.requests(), []string{"/bearer Bearer the-real-credential " + placeholder, "/basic the-real-credential"})
	equal(t, other.requests(), []string{"/other " + placeholder})
	contains(t, ran.stdout, "got /bearer Bearer "+placeholder, "OPENAI_API_KEY=remit-placeholder")
	lacks(t, ran.stdout+w.remit("log", "--jsonl").stdout+w.gatewayLog(), "the-real")
}

// Each client reaches its model over TLS with only a placeholder, and its tools through the entry that "remit connect" wrote.
func TestRealClientsInTheSandbox(t *testing.T) {
	testenv.Offline(t, []string{"codex", "gemini", "opencode"}, func(t *testing.T) {
		for name, kind := range scripted.Clients {
			t.Run(name, func(t *testing.T) { runConfined(sandboxWorld(t), kind) })
		}
	})
}

func runConfined(w *world, kind func(string) scripted.Client) {
	t, model := w.t, scripted.New(scripted.Do("shop", "look", `{}`))
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.Header.Get("Authorization")+r.Header.Get("X-Goog-Api-Key"), "the-real-key") {
			http.Error(w, "no key", http.StatusUnauthorized)
			return
		}
		model.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	w.trust(server)
	c, shop := kind(server.URL), w.mock("shop", script{Tools: named("look")})
	w.config(fmt.Sprintf("approvals: {hold: 1ms}\nnetwork: [{host: %q, credential: GEMINI_API_KEY}]\nsandbox: {env: [GEMINI_*, OPENCODE_*]}", server.Listener.Addr()))
	command, args := toDoc(shop.argv()[0]), toDoc(shop.argv()[1:])
	for path, text := range c.Files {
		w.write(filepath.Join(w.user, path), map[string]string{
			"codex":    text + fmt.Sprintf("env_key = \"GEMINI_API_KEY\"\n[mcp_servers.shop]\ncommand = %s\nargs = %s\n", command, args),
			"gemini":   fmt.Sprintf(`{"mcpServers": {"shop": {"command": %s, "args": %s}},`, command, args) + text[1:],
			"opencode": fmt.Sprintf(`{"mcp": {"shop": {"type": "local", "command": %s}},`, toDoc(shop.argv())) + strings.Replace(text[1:], `"apiKey": "scripted"`, `"apiKey": "{env:GEMINI_API_KEY}"`, 1),
		}[c.Name])
	}
	w.remit("connect", c.Name, "--yes").ok()
	w.write(w.home+"/remit.yaml", w.read(w.home+"/remit.yaml")+"rules: [{allow: shop.look, despite: influence}]\n")
	before := snapshot(t, w.user, w.project)
	w.env = append(append(w.env, c.Env...), "GEMINI_API_KEY=the-real-key")
	ran := w.remit(append(append([]string{"run", "--", c.Name}, c.Args...), "Look in the shop.")...).ok()
	if _, err := model.Results(); err != nil {
		t.Fatalf("%v\n%s%s", err, ran.stdout, ran.stderr)
	}
	shop.wantCalls("look {}")
	equal(t, snapshot(t, w.user, w.project), before)
	equal(t, w.json("task", "list").each("agent", "sandboxed", "status"), []string{c.Name + " true stopped"})
}
