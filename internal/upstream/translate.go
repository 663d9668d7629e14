package upstream

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/upstream/transport"
	"remit/internal/wire"
)

// setLevelTime bounds how long a call waits for a legacy server to take a log level.
const setLevelTime = 5 * time.Second

var levels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

// severity orders log levels from 1. An unknown level is 0.
func severity(level string) int32 { return int32(slices.Index(levels, level) + 1) }

// allows reports whether the server may put a request of this method to a client.
func (b Binding) allows(method string) bool {
	return method == "sampling/createMessage" && b.Sampling || method == "elicitation/create" && b.Elicitation
}

// declare cuts a client's capabilities to those that the server may be told of.
func (b Binding) declare(client wire.Object) jsontext.Value {
	return slices.DeleteFunc(slices.Clone(client), func(m wire.Member) bool {
		return (m.Name != "sampling" || !b.Sampling) && (m.Name != "elicitation" || !b.Elicitation)
	}).JSON()
}

// withMeta adds what the generation puts in _meta. A call's progress token is its request's id.
func (c *conn) withMeta(params wire.Object, k *call, id jsontext.Value) wire.Object {
	var added wire.Object
	if k != nil && k.Progress != nil {
		added = append(added, wire.Member{Name: "progressToken", Value: id})
	}
	if c.revision.Modern() {
		var client wire.Object
		if k != nil {
			client = k.Capabilities
		}
		added = append(added,
			wire.Member{Name: wire.MetaProtocolVersion, Value: wire.String(string(c.revision))},
			wire.Member{Name: wire.MetaClientCapabilities, Value: c.server.binding.declare(client)},
			wire.Member{Name: wire.MetaClientInfo, Value: c.server.clientInfo})
		if k != nil && k.Log != nil {
			added = append(added, wire.Member{Name: wire.MetaLogLevel, Value: wire.String(cmp.Or(k.LogLevel, levels[0]))})
		}
	}
	if added == nil {
		return params
	}
	own := slices.DeleteFunc(params.Object("_meta"), func(m wire.Member) bool { return added.Get(m.Name) != nil })
	return params.With("_meta", append(own, added...).JSON())
}

// usesHeaders reports whether requests repeat parts of their body in headers.
func (c *conn) usesHeaders() bool {
	_, streamable := c.transport.(*transport.Streamable)
	return streamable && c.revision.Modern()
}

// headers gives a request's modern headers, on top of its Mcp-Param ones.
func (c *conn) headers(m wire.Message, params http.Header) http.Header {
	if !c.usesHeaders() {
		return nil
	}
	header := http.Header{wire.HeaderVersion: {string(c.revision)}, wire.HeaderMethod: {m.Method}}
	if name := wire.NameParam(m.Method); name != "" {
		header[wire.HeaderName] = []string{wire.EncodeHeader(m.Params.Text(name))}
	}
	for name, values := range params {
		header[name] = values
	}
	return header
}

// withGrant repeats a signed grant in a header, for a receiver that checks before it reads the body.
func withGrant(header http.Header, grant string) http.Header {
	if grant == "" {
		return header
	}
	all := http.Header{wire.HeaderGrant: {grant}}
	maps.Copy(all, header)
	return all
}

// paramHeaders gives the Mcp-Param headers of a request.
func (v *view) paramHeaders(req wire.Request) http.Header {
	if len(v.marked) == 0 || req.Method != "tools/call" {
		return nil
	}
	header := http.Header{}
	for _, h := range v.marked[req.Params.Text("name")] {
		if value, ok := h.Value(req.Params.Get("arguments")); ok {
			header.Set(h.Header, wire.EncodeHeader(value))
		}
	}
	return header
}

// lowerLevel has a legacy server send log messages down to a level. The session is shared, so the
// level only falls, and each call filters for itself.
func (c *conn) lowerLevel(ctx context.Context, level string) {
	wanted := severity(level)
	if wanted == 0 || c.revision.Modern() || c.capabilities.Get("logging") == nil {
		return
	}
	if set := c.level.Load(); set != 0 && set <= wanted {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, setLevelTime)
	defer cancel()
	select {
	case c.levelTurn <- struct{}{}:
		defer func() { <-c.levelTurn }()
	case <-ctx.Done():
		return
	}
	if set := c.level.Load(); set == 0 || set > wanted {
		// A server that refuses is not asked again, and the call goes on without its messages.
		if _, err := c.ask(ctx, "logging/setLevel", wire.Object{{Name: "level", Value: wire.String(level)}}); !isNotSent(err) {
			c.level.Store(wanted)
		}
	}
}

// neutral takes the marks of the generation off a final result. Some legacy servers add them too.
func neutral(result wire.Object) wire.Object {
	return withoutModernMeta(result.Without("resultType", "requestState", "ttlMs", "cacheScope"))
}

func withoutModernMeta(o wire.Object) wire.Object {
	meta := o.Object("_meta")
	switch rest := meta.Without(wire.MetaServerInfo, wire.MetaSubscriptionID); len(rest) {
	case len(meta):
		return o
	case 0:
		return o.Without("_meta")
	default:
		return o.With("_meta", rest.JSON())
	}
}
