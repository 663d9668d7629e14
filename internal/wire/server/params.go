package server

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/wire"
)

// maxParams bounds the members of params and of _meta, whose names are compared in pairs.
const maxParams = 128

// The names that MCP defines in params and in a completion's ref, and in _meta.
var (
	paramNames = []string{
		"name", "arguments", "uri", "_meta", "cursor", "ref", "type", "argument", "context", "requestState",
		"inputResponses", "task", "level", "notifications", "protocolVersion", "capabilities", "clientInfo",
	}
	metaNames = []string{
		"progressToken", wire.MetaProtocolVersion, wire.MetaClientCapabilities, wire.MetaClientInfo,
		wire.MetaServerInfo, wire.MetaLogLevel, wire.MetaSubscriptionID,
	}
)

// checkNames refuses names that readers could take differently: Go's own JSON reader ignores case
// and keeps the last of two, so a server might act on a value that was never judged.
func checkNames(where string, o wire.Object, defined []string) error {
	if len(o) > maxParams {
		return wire.Errorf(wire.InvalidParams, "%s has more than Remit's limit of %d members", where, maxParams)
	}
	for i, m := range o {
		for _, earlier := range o[:i] {
			if strings.EqualFold(earlier.Name, m.Name) {
				return wire.Errorf(wire.InvalidParams, "%s has both %.80q and %.80q; keep one", where, earlier.Name, m.Name)
			}
		}
		for _, name := range defined {
			if name != m.Name && strings.EqualFold(name, m.Name) {
				return wire.Errorf(wire.InvalidParams, "%s has %q; spell it %q", where, m.Name, name)
			}
		}
	}
	return nil
}

// optionalObject gives a member that must be an object if it is there and not null.
func optionalObject(o wire.Object, name string) (wire.Object, error) {
	if kind := o.Get(name).Kind(); kind != 0 && kind != 'n' && kind != '{' {
		return nil, wire.Errorf(wire.InvalidParams, "%s must be an object", name)
	}
	return o.Object(name), nil
}

// read takes from params what belongs to the client's generation, and leaves the neutral rest.
func (x *exchange) read(params wire.Object) error {
	meta, err := optionalObject(params, "_meta")
	if err != nil {
		return err
	}
	if err := checkNames("params", params, paramNames); err != nil {
		return err
	}
	if err := checkNames("_meta", meta, metaNames); err != nil {
		return err
	}
	if err := checkNames("ref", params.Object("ref"), paramNames); err != nil {
		return err
	}
	if err := x.readHandshake(meta); err != nil {
		return err
	}
	if x.batch && (x.revision.Modern() || x.method == "initialize") {
		return wire.Errorf(wire.InvalidRequest, "this request cannot be part of a batch; send it alone")
	}
	if token := meta.Get("progressToken"); token.Kind() == '"' || token.Kind() == '0' {
		x.token = token
	}
	if x.revision.Modern() {
		if err := x.readRepeat(params); err != nil {
			return err
		}
	}
	x.params = params.Without("requestState", "inputResponses", "task")
	if rest := meta.Without(metaNames...); len(rest) == 0 {
		x.params = x.params.Without("_meta")
	} else if len(rest) < len(meta) {
		x.params = x.params.With("_meta", rest.JSON())
	}
	return nil
}

// readHandshake learns the client's revision and capabilities, from initialize or else from meta.
func (x *exchange) readHandshake(meta wire.Object) error {
	x.client.mu.Lock()
	x.handshake = x.client.legacy
	x.client.mu.Unlock()
	asked := wire.Revision(meta.Text(wire.MetaProtocolVersion))
	known := slices.Contains(wire.Revisions, asked)
	switch {
	case x.revision != "", !asked.Modern() && (x.method == "initialize" || x.method == "ping"):
		return nil
	case asked != "" && !known:
		return unsupportedVersion(asked)
	case !asked.Modern():
		return wire.Errorf(wire.InvalidParams, "open with initialize, or give %q as %s in _meta", wire.LatestModern, wire.MetaProtocolVersion)
	}
	x.revision, x.logLevel = asked, meta.Text(wire.MetaLogLevel)
	x.declare(meta.Object(wire.MetaClientCapabilities))
	if x.declared == nil {
		return wire.Errorf(wire.InvalidParams, "_meta needs an object as %s", wire.MetaClientCapabilities)
	}
	if x.logLevel != "" {
		return checkLevel(x.logLevel)
	}
	return nil
}

// readRepeat takes what a modern client adds when it repeats a request.
func (x *exchange) readRepeat(params wire.Object) (err error) {
	if state := params.Get("requestState"); state.Kind() != 'n' && string(state) != `""` {
		x.state = state
	}
	if x.responses, err = optionalObject(params, "inputResponses"); err != nil {
		return err
	}
	for _, response := range x.responses {
		if response.Value.Kind() != '{' {
			return wire.Errorf(wire.InvalidParams, "the input response %.80q must be an object", response.Name)
		}
	}
	return checkNames("inputResponses", x.responses, nil)
}

var supportedVersions = func() jsontext.Value {
	var versions []jsontext.Value
	for _, r := range wire.Revisions {
		versions = append(versions, wire.String(string(r)))
	}
	return wire.Array(versions...)
}()

func unsupportedVersion(asked wire.Revision) *wire.Error {
	err := wire.Errorf(wire.UnsupportedVersion, "Remit does not speak MCP %.40q; use one of %s", asked, supportedVersions)
	err.Data = wire.Object{member("supported", supportedVersions), member("requested", wire.String(string(asked)))}.JSON()
	return err
}
