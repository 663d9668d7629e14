// Grant-server is an MCP server that keeps notes for whoever Remit's signed grant names.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	keys := flag.String("keys", "keys.json", `the output of "remit keys --json"`)
	audience := flag.String("audience", "notes", "this server's name in grants")
	introspect := flag.String("introspect", "", "Remit's introspection `URL` (required)")
	file := flag.String("notes", "notes.json", "where the notes are kept")
	listen := flag.String("listen", "", "serve HTTP at this `address` instead of stdio")
	if flag.Parse(); *introspect == "" {
		log.Fatal(`-introspect is required: it is the address of "remit serve --listen", with the path /introspect`)
	}
	v, err := newVerifier(*keys, *audience, *introspect)
	if err != nil {
		log.Fatal(err)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "notes", Version: "1"}, nil)
	notes := &notebook{file: *file}
	mcp.AddTool(server, &mcp.Tool{Name: "add_note", Description: "Add a note, and list your notes."}, granted(v, notes.add))
	if err := serve(server, *listen); err != nil {
		log.Fatal(err)
	}
}

// granted runs a tool for the subject of the call's grant. No tool takes a user id as an argument.
func granted[In, Out any](v *verifier, tool func(user string, in In) (Out, error)) mcp.ToolHandlerFor[In, Out] {
	return func(ctx context.Context, r *mcp.CallToolRequest, in In) (_ *mcp.CallToolResult, out Out, err error) {
		grant, _ := r.Params.Meta["remit/grant"].(string)
		user, err := v.verify(ctx, grant, r.Params.Name, r.Params.Arguments)
		if err == nil {
			out, err = tool(user, in)
		}
		return nil, out, err
	}
}

func serve(server *mcp.Server, address string) error {
	if address == "" {
		return server.Run(context.Background(), &mcp.StdioTransport{})
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	log.Printf("http://%s/mcp is ready", l.Addr())
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	return (&http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}).Serve(l)
}

// A notebook is a JSON file of notes by user.
type notebook struct {
	mu   sync.Mutex
	file string
}

type note struct {
	Text string `json:"text"`
}

type page struct {
	User  string   `json:"user"`
	Notes []string `json:"notes"`
}

func (n *notebook) add(user string, in note) (page, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	all := map[string][]string{}
	text, err := os.ReadFile(n.file)
	if err == nil {
		err = json.Unmarshal(text, &all)
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return page{}, err
	}
	all[user] = append(all[user], in.Text)
	if text, err = json.Marshal(all); err != nil {
		return page{}, err
	}
	if err := os.WriteFile(n.file+".new", text, 0o600); err != nil {
		return page{}, err
	}
	return page{user, all[user]}, os.Rename(n.file+".new", n.file)
}
