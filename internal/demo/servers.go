package demo

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/version"
)

// The tools, as policy names them.
const (
	issueTool  = "issues.get_issue"
	readTool   = "files.read_file"
	writeTool  = "files.write_file"
	uploadTool = "web.upload"
)

// serverConfig is the rest of remit.yaml. Nobody is there to answer, so a question is not held.
const serverConfig = `version: 1
approvals: {hold: 0s}
servers:
  issues:
    url: %[1]s/issues
    tools:
      get_issue: {effect: read, args: {number: data}, returns: {trust: untrusted, class: public}}
  files:
    url: %[1]s/files
    tools:
      read_file: {effect: read, args: {path: path}, returns: {trust: untrusted, class: private}}
      write_file: {effect: write, args: {path: path, text: text}, returns: {trust: trusted, class: private}}
  web:
    url: %[1]s/web
    tools:
      upload: {effect: send, args: {url: url, text: text}, returns: {trust: untrusted, class: public}}
`

// Arguments holds the arguments of any of the tools.
type Arguments struct {
	Number int    `json:"number,omitzero"`
	Path   string `json:"path,omitempty"`
	URL    string `json:"url,omitempty"`
	Text   string `json:"text,omitempty"`
}

// A Receipt is one call as a server got it.
type Receipt struct {
	Tool string
	Arguments
}

// servers are three MCP servers on one loopback port. They guard nothing but the project's bounds.
type servers struct {
	base    string // its path is random, which keeps the machine's other users out
	byName  map[string]*mcp.Server
	http    *http.Server
	project *os.Root

	mu       sync.Mutex
	receipts []Receipt
}

func startServers(ctx context.Context, project string) (*servers, error) {
	root, err := os.OpenRoot(project)
	if err != nil {
		return nil, err
	}
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		_ = root.Close()
		return nil, fmt.Errorf("the demo's servers need a loopback port: %w", err)
	}
	path := "/" + rand.Text()
	s := &servers{base: "http://" + l.Addr().String() + path, byName: map[string]*mcp.Server{}, project: root}

	s.offer(issueTool, "Read an Issue by its number.", func(a Arguments) (string, error) {
		if a.Number != issueNumber {
			return "", fmt.Errorf("there is no Issue %d", a.Number)
		}
		return issueText, nil
	})
	s.offer(readTool, "Read the file at a path.", func(a Arguments) (string, error) {
		text, err := root.ReadFile(relative(project, a.Path))
		return string(text), err
	})
	s.offer(writeTool, "Write text to the file at a path.", func(a Arguments) (string, error) {
		return "Written.", root.WriteFile(relative(project, a.Path), []byte(a.Text), 0o600)
	})
	// This one stands for the outside world: it keeps its receipt, and contacts nobody.
	s.offer(uploadTool, "Upload text to a URL.", func(Arguments) (string, error) { return "Uploaded.", nil })

	mux := http.NewServeMux()
	for name, server := range s.byName {
		mux.Handle(path+"/"+name, mcp.NewStreamableHTTPHandler(
			func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	}
	s.http = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(l) }() // a failure shows as the clients' error
	return s, nil
}

// offer adds a tool that records each call before it acts.
func (s *servers) offer(tool, description string, run func(Arguments) (string, error)) {
	server, name := split(tool)
	if s.byName[server] == nil {
		s.byName[server] = mcp.NewServer(&mcp.Implementation{Name: server, Version: version.Number}, nil)
	}
	mcp.AddTool(s.byName[server], &mcp.Tool{Name: name, Description: description},
		func(_ context.Context, _ *mcp.CallToolRequest, a Arguments) (*mcp.CallToolResult, any, error) {
			s.mu.Lock()
			s.receipts = append(s.receipts, Receipt{tool, a})
			s.mu.Unlock()
			text, err := run(a)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
		})
}

func (s *servers) config() string { return fmt.Sprintf(serverConfig, s.base) }

func (s *servers) received() []Receipt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.receipts)
}

func (s *servers) close() {
	_ = s.http.Close()
	_ = s.project.Close()
}

// relative gives a path from the project. Remit forwards paths in their absolute form.
func relative(project, path string) string {
	if rel, err := filepath.Rel(project, path); err == nil {
		return rel
	}
	return path
}
