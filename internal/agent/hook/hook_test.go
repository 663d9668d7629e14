package hook

import (
	"bufio"
	"net"
	"slices"
	"testing"

	"remit/internal/agent/hook/early"
	"remit/internal/gate"
)

func TestAPanicRefusesOneEventAndSparesTheGateway(t *testing.T) {
	near, far := net.Pipe()
	served := make(chan error)
	go func() { served <- Serve(t.Context(), far, bufio.NewReader(far), nil, gate.Client{}) }() // with no gate, it panics
	if reply, err := Ask(near, Event{Moment: Before}); err == nil {
		t.Errorf("the hook was told %+v", reply)
	}
	if <-served == nil {
		t.Error("the panic was not reported")
	}
}

func TestEveryVariableOfAGreetingIsRelayed(t *testing.T) {
	for _, client := range Clients {
		Message{Client: client}.Hello(Event{}, func(name string) string {
			if !slices.Contains(early.Variables, name) {
				t.Errorf("%s is not relayed", name)
			}
			return ""
		})
	}
}
