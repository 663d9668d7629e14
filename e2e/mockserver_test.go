package e2e

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
)

// mockArgument turns the test binary into a mock server.
const mockArgument = "-mock-server"

// The files in a mock's folder.
const (
	scriptFile   = "script.json"
	receivedFile = "received.jsonl"
	releaseFile  = "released"
)

const mockPoll = 50 * time.Millisecond

// A mockServer is the serving side of a mock. It shares no code with Remit.
type mockServer struct {
	dir   string
	asked sync.Map // request id → chan doc
}

func (m *mockServer) script() (s script, text string) {
	data, _ := os.ReadFile(filepath.Join(m.dir, scriptFile))
	_ = json.Unmarshal(data, &s)
	return s, string(data)
}

func (m *mockServer) record(message doc) {
	if f, err := os.OpenFile(filepath.Join(m.dir, receivedFile), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600); err == nil {
		_, _ = f.WriteString(string(message) + "\n")
		_ = f.Close()
	}
}

// serveMock serves the mock in dir on standard input and output.
func serveMock(dir string) {
	m := &mockServer{dir: dir}
	s, seen := m.script()
	if s.Stubborn {
		signal.Ignore(syscall.SIGTERM)
		defer time.Sleep(2 * patience)
		if len(os.Args) == 3 {
			_ = exec.Command(os.Args[0], mockArgument, dir, "child").Start()
		}
	}
	m.record(doc(fmt.Sprintf(`{"method":"started","pid":%d,"env":%s}`, os.Getpid(), toDoc(os.Environ()))))
	send := func(line string) { _, _ = os.Stdout.WriteString(line + "\n") }
	go func() {
		for range time.Tick(mockPoll) {
			if _, now := m.script(); now != seen && now != "" {
				seen = now
				send(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
				send(`{"jsonrpc":"2.0","method":"notifications/prompts/list_changed"}`)
			}
		}
	}()
	eachLine(os.Stdin, func(message doc) {
		m.record(message)
		go m.handle(context.Background(), message, send)
	})
}

func (m *mockServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	body, _ := io.ReadAll(r.Body)
	message := doc(strings.TrimSpace(string(body)))
	m.record(message)
	if w.Header().Set("Content-Type", "text/event-stream"); message.at("id") == "" || message.at("method") == "" {
		w.WriteHeader(http.StatusAccepted)
	}
	m.handle(r.Context(), message, func(line string) {
		fmt.Fprintf(w, "data: %s\n\n", line)
		_ = http.NewResponseController(w).Flush()
	})
}

func (m *mockServer) handle(ctx context.Context, message doc, send func(string)) {
	s, _ := m.script()
	id, method, params := message.at("id"), message.str("method"), message.at("params")
	if answer, ok := m.asked.Load(id); ok && method == "" {
		answer.(chan doc) <- message
	}
	if id == "" || method == "" || s.Silent {
		return
	}
	if method == "server/discover" && s.OldProbe {
		os.Exit(1)
	} else if s.Banner != "" {
		send(s.Banner)
	}
	key, value := "result", s.answer(method, params)
	if at := slices.IndexFunc(s.Tools, func(t tool) bool { return t.Name == params.str("name") }); method == "tools/call" && at >= 0 {
		key, value = m.run(ctx, s.Tools[at], message, send)
	} else if value == "" {
		key, value = "error", `{"code":-32601,"message":"no such method"}`
	}
	send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%q:%s}`, id, key, value))
	if method == "tools/list" && s.Restless {
		send(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
	}
}

// answer gives the result of any request but a tool call, or "".
func (s script) answer(method string, params doc) string {
	switch method {
	case "initialize":
		capabilities := `"tools":{"listChanged":true},"prompts":{"listChanged":true},"completions":{}`
		if len(s.Resources) > 0 {
			capabilities += `,"resources":{"subscribe":true}`
		}
		return fmt.Sprintf(`{"protocolVersion":%q,"serverInfo":{"name":"mock","version":"1"},"capabilities":{%s},"instructions":%s}`,
			revision, capabilities, toDoc(s.Instructions))
	case "ping", "resources/subscribe", "resources/unsubscribe":
		return `{}`
	case "tools/list":
		return s.page(params.str("cursor"))
	case "prompts/list":
		return fmt.Sprintf(`{"prompts":%s}`, toDoc(s.Prompts))
	case "prompts/get":
		return fmt.Sprintf(`{"messages":[{"role":"user","content":{"type":"text","text":%s}}]}`, toDoc("prompt "+params.str("name")))
	case "completion/complete":
		return fmt.Sprintf(`{"completion":{"values":[%s]}}`, toDoc(params.str("argument.value")+"-completed"))
	case "resources/list":
		var list []map[string]string
		for _, uri := range s.Resources {
			list = append(list, map[string]string{"uri": uri, "name": uri})
		}
		return fmt.Sprintf(`{"resources":%s}`, toDoc(list))
	case "resources/templates/list":
		return `{"resourceTemplates":[]}`
	case "resources/read":
		return fmt.Sprintf(`{"contents":[{"uri":%s,"text":%s}]}`, params.at("uri"), toDoc("text of "+params.str("uri")))
	}
	return ""
}

func (s script) page(cursor string) string {
	from, _ := strconv.Atoi(cursor)
	to, next := min(from+cmp.Or(s.PageSize, len(s.Tools)), len(s.Tools)), ""
	if s.LoopCursor {
		next = `,"nextCursor":"0"`
	} else if to < len(s.Tools) {
		next = fmt.Sprintf(`,"nextCursor":"%d"`, to)
	}
	var list []string
	for _, t := range s.Tools[from:to] {
		members := fmt.Sprintf(`"name":%s,"description":%s,"inputSchema":%s,%s`, toDoc(t.Name), toDoc(t.Description), cmp.Or(t.Schema, `{"type":"object"}`), t.Extra)
		list = append(list, "{"+strings.TrimSuffix(members, ",")+"}")
	}
	return `{"tools":[` + strings.Join(list, ",") + `]` + next + `}`
}

func (m *mockServer) run(ctx context.Context, t tool, call doc, send func(string)) (key, value string) {
	if t.Exit {
		os.Exit(1)
	}
	for n := range t.Progress {
		send(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":%d}}`,
			call.at("params._meta.progressToken"), n+1))
	}
	if t.Updates {
		send(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/resources/updated","params":%s}`, call.at("params.arguments")))
	}
	for t.Block && ctx.Err() == nil {
		if _, err := os.Stat(filepath.Join(m.dir, releaseFile)); err == nil {
			break
		}
		time.Sleep(mockPoll)
	}
	text := cmp.Or(strings.Repeat("x", t.Size), string(call.at("params.arguments")))
	if t.Ask != "" {
		id, answer := toDoc("ask-"+call.str("id")), make(chan doc, 1)
		m.asked.Store(id, answer)
		send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s`, id, t.Ask[1:]))
		select {
		case message := <-answer:
			text = string(message)
		case <-ctx.Done():
		}
	}
	if t.Error != "" {
		return "error", string(t.Error)
	}
	return "result", cmp.Or(string(t.Result), fmt.Sprintf(`{"content":[{"type":"text","text":%s}]}`, toDoc(text)))
}
