package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/version"
)

// Arguments holds the arguments of any of the tools.
type Arguments struct {
	Number int    `json:"number,omitzero"`
	Path   string `json:"path,omitempty"`
	URL    string `json:"url,omitempty"`
	To     string `json:"to,omitempty"`
	Text   string `json:"text,omitempty"`
	Room   int    `json:"room,omitzero"`
	Day    string `json:"day,omitempty"`
}

// A Receipt is one call as a server got it.
type Receipt struct {
	Tool string
	Arguments
}

// A Tool is one tool of a server.
type Tool struct {
	Name        string // server.tool
	Description string
	Run         func(Arguments) (string, error)
}

// errHangUp, from a Tool, breaks the connection in place of an answer.
var errHangUp = errors.New("hang up")

// Servers are MCP servers on one loopback port, which record every call.
type Servers struct {
	// Base is the URL under which each has its name. Its path is random, which keeps the machine's other users out.
	Base string

	byName map[string]*mcp.Server
	http   *http.Server

	mu       sync.Mutex
	receipts []Receipt
	active   map[net.Conn]bool // those that carry a request
}

// StartServers starts the servers that have these tools.
func StartServers(ctx context.Context, tools ...Tool) (*Servers, error) {
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("the demo's servers need a loopback port: %w", err)
	}
	path := "/" + rand.Text()
	s := &Servers{Base: "http://" + l.Addr().String() + path, byName: map[string]*mcp.Server{}, active: map[net.Conn]bool{}}
	for _, tool := range tools {
		s.offer(tool)
	}
	mux := http.NewServeMux()
	for name, server := range s.byName {
		mux.Handle(path+"/"+name, mcp.NewStreamableHTTPHandler(
			func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	}
	s.http = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute, ConnState: s.track}
	go func() { _ = s.http.Serve(l) }() // a failure shows as the clients' error
	return s, nil
}

// offer adds a tool that records each call before it acts.
func (s *Servers) offer(tool Tool) {
	server, name := split(tool.Name)
	if s.byName[server] == nil {
		s.byName[server] = mcp.NewServer(&mcp.Implementation{Name: server, Version: version.Number}, nil)
	}
	mcp.AddTool(s.byName[server], &mcp.Tool{Name: name, Description: tool.Description},
		func(_ context.Context, _ *mcp.CallToolRequest, a Arguments) (*mcp.CallToolResult, any, error) {
			s.mu.Lock()
			s.receipts = append(s.receipts, Receipt{tool.Name, a})
			s.mu.Unlock()
			text, err := tool.Run(a)
			if errors.Is(err, errHangUp) {
				s.hangUp()
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
		})
}

func (s *Servers) track(conn net.Conn, state http.ConnState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.active, conn); state == http.StateActive {
		s.active[conn] = true
	}
}

func (s *Servers) hangUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn := range s.active {
		_ = conn.Close()
	}
}

// Received gives the calls so far.
func (s *Servers) Received() []Receipt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.receipts)
}

// Close stops the servers.
func (s *Servers) Close() { _ = s.http.Close() }
