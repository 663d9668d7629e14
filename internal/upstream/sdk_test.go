package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/wire"
)

// sdkServer is a real peer, with five tools at two to a page.
func sdkServer(legacy bool) *mcp.Server {
	options := &mcp.ServerOptions{
		PageSize: 2, Instructions: "Be brief.",
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	}
	if legacy {
		options.SupportedProtocolVersions = []string{string(wire.LatestLegacy)}
	}
	s := mcp.NewServer(&mcp.Implementation{Name: "sdk", Version: "1"}, options)
	text := func(v any) (*mcp.CallToolResult, error) {
		data, err := json.Marshal(v)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(data)}}}, err
	}
	add := func(name string, handler mcp.ToolHandler) {
		schema := `{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`
		s.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(schema)}, handler)
	}
	echo := func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return text(req.Params.Arguments)
	}
	add("echo", echo)
	add("wait", func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		_ = req.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "warning", Data: "waiting"}) //nolint:staticcheck // still in use
		_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Progress: 1})
		<-ctx.Done()
		var args struct{ Mark string }
		return nil, errors.Join(json.Unmarshal(req.Params.Arguments, &args), os.WriteFile(args.Mark, nil, 0o600), ctx.Err())
	})
	add("order", func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if req.Params.RequestState == "s1" {
			return text(req.Params.InputResponses)
		}
		schema := json.RawMessage(`{"type":"object","properties":{"size":{"type":"string"}}}`)
		return &mcp.CallToolResult{RequestState: "s1", InputRequests: mcp.InputRequestMap{"q": &mcp.ElicitParams{Message: "Which size?", RequestedSchema: schema}}}, nil
	})
	add("grow", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		add("grown", echo)
		return text("grown")
	})
	add("touch", func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return text(s.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: "file:///a"}))
	})
	for _, uri := range []string{"file:///a", "file:///b", "file:///c"} {
		s.AddResource(&mcp.Resource{Name: uri, URI: uri}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, Text: "hello"}}}, nil
		})
	}
	return s
}

func serve(t *testing.T, handler http.Handler) Binding {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Binding{Name: "shop", URL: server.URL + "/mcp"}
}

func TestSDKServers(t *testing.T) {
	t.Parallel()
	for name, revision := range map[string]wire.Revision{
		"sdk": wire.LatestModern, "legacy sdk": wire.LatestLegacy,
		"stateless": wire.LatestModern, "stateful": wire.LatestLegacy, "sse": wire.LatestLegacy,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, peer := mockBinding(t, name), sdkServer(false)
			get := func(*http.Request) *mcp.Server { return peer }
			switch name {
			case "stateless", "stateful":
				b = serve(t, mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{Stateless: name == "stateless", PropagateRequestCancellation: true}))
			case "sse":
				b = serve(t, mcp.NewSSEHandler(get, nil))
			}
			b.Elicitation = true
			var news record
			s := start(t, b, news.options())
			cat := catalogue(t, s)
			if got := s.view.Load().conn.revision; got != revision || len(cat.Tools) != 5 || cat.Info.Text("name") != "sdk" || cat.Instructions != "Be brief." {
				t.Fatalf("got %s and %+v", got, cat)
			}
			exerciseCalls(t, s)
			exerciseResources(t, s, &news)
			result(t, s, tool("grow", "{}"))
			news.await(t, "changed;")
			if _, err := s.Call(bounded(t), cat, tool("echo", "{}")); !errors.Is(err, ErrStale) || len(catalogue(t, s).Tools) != 6 {
				t.Errorf("got %v", err)
			}
		})
	}
}

func exerciseCalls(t *testing.T, s *Server) {
	if got := result(t, s, tool("echo", `{"region":" 東京"}`)); got != `{"content":[{"type":"text","text":"{\"region\":\" 東京\"}"}]}` {
		t.Errorf("got %s", got)
	}
	order := tool("order", "{}")
	order.Capabilities, order.Input = object(`{"elicitation":{"form":{}}}`), accept
	contains(t, result(t, s, order), `\"size\":\"M\"`)

	var seen record
	mark := t.TempDir() + "/cancelled"
	wait := tool("wait", `{"mark":`+string(wire.String(mark))+`}`)
	wait.Progress, wait.Log, wait.LogLevel = seen.params, seen.params, "info"
	ctx, cancel := context.WithCancel(bounded(t))
	done := inBackground(ctx, s, wait)
	seen.await(t, `"progress":1`)
	seen.await(t, "waiting")
	cancel()
	uncertain(t, <-done, "canceled")
	eventually(t, "the server sees the cancellation", func() bool {
		_, err := os.Stat(mark)
		return err == nil
	})
}

func exerciseResources(t *testing.T, s *Server, news *record) {
	if items, err := s.List(bounded(t), "resources/list"); err != nil || len(items) != 3 {
		t.Errorf("got %s, %v", items, err)
	}
	read := result(t, s, wire.Request{Method: "resources/read", Params: object(`{"uri":"file:///a"}`)})
	contains(t, read, "hello")
	lacks(t, read, "resultType", "ttlMs", "cacheScope", "io.modelcontextprotocol")
	if s.view.Load().conn.revision.Modern() {
		_, err := s.Call(bounded(t), nil, wire.Request{Method: "resources/read", Params: object(`{"uri":"file:///none"}`)})
		if answer, ok := errors.AsType[*wire.Error](err); !ok || answer.Code != wire.ResourceNotFound || answer.Data == nil {
			t.Errorf("got %#v", err)
		}
	}
	cancel, err := s.Subscribe(bounded(t), "file:///a")
	must(t, err)
	defer cancel()
	result(t, s, tool("touch", "{}"))
	news.await(t, resourceUpdated+`{"uri":"file:///a"}`)
}
