package server

import (
	"context"
	"errors"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/wire"
)

func TestTheSDKClient(t *testing.T) {
	transports := map[string]func(*testing.T, Handler) mcp.Transport{
		"stream": func(t *testing.T, h Handler) mcp.Transport {
			p := connect(t, newServer(t), "mei", h)
			return &mcp.IOTransport{Reader: p.out, Writer: p.in}
		},
		"http": func(t *testing.T, h Handler) mcp.Transport {
			site := httptest.NewServer(newServer(t).HTTP(func(string) (string, Handler, error) { return "mei", h, nil }, nil))
			t.Cleanup(site.Close)
			return &mcp.StreamableClientTransport{Endpoint: site.URL}
		},
	}
	for name, transport := range transports {
		for _, revision := range wire.Revisions {
			t.Run(name+"/"+string(revision), func(t *testing.T) {
				h := newShop()
				useSDK(t, h, transport(t, h), revision)
			})
		}
	}
}

func useSDK(t *testing.T, h *shop, transport mcp.Transport, revision wire.Revision) {
	events := make(chan any, 16)
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"size": "M"}}, nil
		},
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { events <- r.Params.ProgressToken },
		ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { events <- "changed" },
	})
	session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: string(revision)})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	if got := session.InitializeResult().ProtocolVersion; got != string(revision) {
		t.Fatalf("opened as %s", got)
	}
	h.followed(t, 1)
	h.change("tools")
	if event := receive(t, events); event != "changed" {
		t.Fatal(event)
	}

	ctx, cancel := context.WithCancel(t.Context())
	failed := make(chan error, 1)
	go func() {
		_, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "wait", Meta: mcp.Meta{"progressToken": "p"}})
		failed <- err
	}()
	if first, second := receive(t, events), receive(t, events); first != "p" || second != "p" {
		t.Fatal(first, second)
	}
	cancel()
	if cause := receive(t, h.stopped); !errors.Is(cause, errCancelled) || receive(t, failed) == nil {
		t.Fatal(cause)
	}

	if list, err := session.ListTools(t.Context(), nil); err != nil || len(list.Tools) != 2 {
		t.Fatal(list, err)
	}
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "ask"})
	if err != nil || result.Content[0].(*mcp.TextContent).Text != "MM" {
		t.Fatal(result, err)
	}
}
