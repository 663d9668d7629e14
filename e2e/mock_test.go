package e2e

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A script declares what a mock server offers and how it behaves.
type script struct {
	Tools        []tool
	Instructions string
	Prompts      []doc
	Resources    []string // URIs; reading one gives "text of URI"

	PageSize   int    // tools to a page
	LoopCursor bool   // every page names the same next one
	Restless   bool   // announces a change after every tools/list
	Banner     string // printed before the first message and before every result
	OldProbe   bool   // exits on server/discover
	Silent     bool   // answers nothing
	Stubborn   bool   // has a child, and both ignore SIGTERM and the end of input
}

// A tool is one of a mock's tools. By default it takes any arguments, and its result's text is their JSON.
type tool struct {
	Name        string
	Description string
	Schema      doc    `json:",omitzero"`
	Extra       string // more members of its definition, such as `"annotations":{}`

	Result   doc  `json:",omitzero"`
	Error    doc  `json:",omitzero"` // a JSON-RPC error, in place of a result
	Size     int  // the result is a text of so many bytes
	Progress int  // how many times it reports progress first
	Updates  bool // first announces a resource's update, with its arguments as the params
	Block    bool // answers only after release
	Exit     bool // the server exits without answering
	Ask      doc  `json:",omitzero"` // a request to the client, whose whole answer is the result's text
}

// named declares tools that need nothing but a name.
func named(names ...string) (tools []tool) {
	for _, name := range names {
		tools = append(tools, tool{Name: name})
	}
	return tools
}

// A mock is the test's handle on a mock server, whose script and records are files in one folder.
type mock struct {
	w   *world
	dir string
	url string // empty for one that Remit starts
}

// mock declares a server that Remit starts. A config reaches it as {@NAME, …}.
func (w *world) mock(name string, s script) *mock {
	m := &mock{w: w, dir: filepath.Join(w.dir, "mocks", name)}
	m.set(s)
	w.mocks[name] = m
	return m
}

// httpMock is mock for a server that is reached by URL.
func (w *world) httpMock(name string, s script) *mock {
	m := w.mock(name, s)
	server := httptest.NewServer(&mockServer{dir: m.dir})
	w.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.url = server.URL
	return m
}

// argv is the command that runs the mock.
func (m *mock) argv() []string {
	self, err := os.Executable()
	must(m.w.t, err)
	return []string{self, mockArgument, m.dir}
}

func (m *mock) keys() string {
	if m.url != "" {
		return fmt.Sprintf("url: %q", m.url)
	}
	return fmt.Sprintf("command: %s, args: %s", toDoc(m.argv()[0]), toDoc(m.argv()[1:]))
}

// set replaces the script. A mock that Remit started announces the change.
func (m *mock) set(s script) { m.w.write(filepath.Join(m.dir, scriptFile), string(toDoc(s))) }

// release lets the tools that Block answer, now and from here on.
func (m *mock) release() { m.w.write(filepath.Join(m.dir, releaseFile), "") }

// everything gives all that the server has received, a message to a line.
func (m *mock) everything() string { return m.w.read(filepath.Join(m.dir, receivedFile)) }

// received gives the messages of one method. Each start of the server is a "started", with its pid and env.
func (m *mock) received(method string) (messages []doc) {
	for line := range strings.Lines(m.everything()) {
		if message := doc(strings.TrimSpace(line)); message.str("method") == method {
			messages = append(messages, message)
		}
	}
	return messages
}

// await waits until the server has received so many messages of one method.
func (m *mock) await(method string, n int) []doc {
	m.w.t.Helper()
	eventually(m.w.t, method+" at the server", func() bool { return len(m.received(method)) >= n })
	return m.received(method)
}

// calls gives each tool call so far as `NAME ARGUMENTS`.
func (m *mock) calls() (calls []string) {
	for _, call := range m.received("tools/call") {
		calls = append(calls, call.str("params.name")+" "+string(call.at("params.arguments")))
	}
	return calls
}

// wantCalls requires that the server has seen exactly these tool calls.
func (m *mock) wantCalls(want ...string) {
	m.w.t.Helper()
	if got := m.calls(); !slices.Equal(got, want) {
		m.w.t.Fatalf("the server saw %q\nwant %q", got, want)
	}
}
