package relay

import (
	"crypto/rand"

	"remit/internal/wire"
)

// A session is what a legacy client has told the gateway and expects it to remember.
type session struct {
	initialize    wire.Object // params, as are the rest
	level         wire.Object
	subscriptions map[string]wire.Object // by URI
}

// note remembers a request that changed the session, given the answer to it.
func (s *session) note(request, answer head) {
	accepted := func(change func(params wire.Object)) {
		if m, err := wire.Parse(answer.whole); err == nil && m.Error == nil {
			m, _ = wire.Parse(request.whole) // the gateway could read it
			change(m.Params)
		}
	}
	switch request.method {
	case "initialize":
		accepted(func(params wire.Object) { *s = session{initialize: params, subscriptions: map[string]wire.Object{}} })
	case "logging/setLevel":
		accepted(func(params wire.Object) { s.level = params })
	case "resources/subscribe":
		if s.initialize != nil {
			accepted(func(params wire.Object) { s.subscriptions[params.Text("uri")] = params })
		}
	case "resources/unsubscribe":
		accepted(func(params wire.Object) { delete(s.subscriptions, params.Text("uri")) })
	}
}

// replay gives the lines that restore the session, and the methods of their requests by id.
func (s *session) replay() (lines []byte, methods map[string]string) {
	if s.initialize == nil {
		return nil, nil
	}
	methods = map[string]string{}
	add := func(m wire.Message) { lines = append(m.Append(lines), '\n') }
	request := func(method string, params wire.Object) {
		id := wire.String("relay-" + rand.Text())
		methods[wire.IDKey(id)] = method
		add(wire.Message{ID: id, Method: method, Params: params})
	}
	request("initialize", s.initialize)
	add(wire.Message{Method: "notifications/initialized"})
	if s.level != nil {
		request("logging/setLevel", s.level)
	}
	for _, params := range s.subscriptions {
		request("resources/subscribe", params)
	}
	return lines, methods
}

// listChanges gives a notification for each list that the answer to initialize offers, since a
// new gateway may have a new configuration.
func listChanges(answer []byte) []wire.Message {
	m, _ := wire.Parse(answer) // a refusal offers nothing
	var changes []wire.Message
	for _, list := range []string{"tools", "prompts", "resources"} {
		if m.Result.Object("capabilities").Get(list) != nil {
			changes = append(changes, wire.Message{Method: "notifications/" + list + "/list_changed"})
		}
	}
	return changes
}
