package hook

import (
	"bufio"
	"net"
	"testing"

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
