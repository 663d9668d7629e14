package relay

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"remit/internal/wire"
)

const patience = 20 * time.Second

// A peer plays the client or the gateway.
type peer struct {
	net.Conn
	t *testing.T
	r *bufio.Reader
}

// pair gives both ends of a loopback connection.
func pair(t *testing.T) (peer, net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	far, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	near, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		near.Close()
		far.Close()
	})
	if err := near.SetDeadline(time.Now().Add(patience)); err != nil {
		t.Fatal(err)
	}
	return peer{near, t, bufio.NewReader(near)}, far
}

func (p peer) send(members string, args ...any) {
	fmt.Fprintf(p, `{"jsonrpc":"2.0",`+members+"}\n", args...)
}

func (p peer) expect(parts ...string) wire.Message {
	p.t.Helper()
	line, err := p.r.ReadString('\n')
	for _, part := range parts {
		if !strings.Contains(line, part) {
			p.t.Fatalf("want %s in %.300q (%v)", part, line, err)
		}
	}
	m, _ := wire.Parse([]byte(line))
	return m
}

func (p peer) expectEnd() {
	p.t.Helper()
	if rest, err := io.ReadAll(p.r); err != nil || len(rest) > 0 {
		p.t.Fatalf("want the end, got %.300q (%v)", rest, err)
	}
}

type scene struct {
	client peer
	dials  chan net.Conn // what the next dial gives; it fails if there is nothing
	done   chan error
}

func (s scene) gateway() peer {
	gateway, conn := pair(s.client.t)
	s.dials <- conn
	return gateway
}

func start(t *testing.T, first net.Conn) scene {
	client, stdio := pair(t)
	s := scene{client, make(chan net.Conn, 1), make(chan error, 1)}
	s.dials <- first
	go func() {
		defer stdio.Close()
		s.done <- Run(t.Context(), stdio, stdio, func(context.Context) (net.Conn, error) {
			select {
			case conn := <-s.dials:
				return conn, nil
			default:
				return nil, errors.New("no gateway")
			}
		})
	}()
	return s
}

func (s scene) endInput() {
	if err := s.client.Conn.(*net.TCPConn).CloseWrite(); err != nil {
		s.client.t.Fatal(err)
	}
}

func (s scene) expectEnd() {
	s.client.t.Helper()
	s.client.expectEnd()
	if err := <-s.done; err != nil {
		s.client.t.Fatal(err)
	}
}

func TestTheFirstDialsErrorIsReturned(t *testing.T) {
	want := errors.New("no gateway")
	if err := Run(t.Context(), nil, nil, func(context.Context) (net.Conn, error) { return nil, want }); !errors.Is(err, want) {
		t.Fatal(err)
	}
}

func TestAnswersArriveAfterTheEndOfInput(t *testing.T) {
	gateway, conn := pair(t)
	s := start(t, conn)
	fmt.Fprint(s.client, "not JSON\n", `{"params":{"n":9007199254740995}, "method":"tools/call","id":1}`)
	s.endInput()
	gateway.expect("not JSON\n")
	gateway.expect(`{"params":{"n":9007199254740995}, "method":"tools/call","id":1}` + "\n")
	gateway.expectEnd()
	text := strings.Repeat("a", 20<<20)
	gateway.send(`"id":1,"result":{"text":"%s"}`, text)
	gateway.Close()
	if got := s.client.expect(`"id":1`).Result.Get("text"); len(got) != len(text)+2 {
		t.Fatalf("got %d bytes", len(got))
	}
	s.expectEnd()
}

func TestAConnectionThatCannotHalfCloseEndsOnceAnswered(t *testing.T) {
	gateway, conn := pair(t)
	s := start(t, struct{ net.Conn }{conn})
	s.client.send(`"id":1,"method":"ping"`)
	s.endInput()
	gateway.expect("ping")
	gateway.send(`"id":1,"result":{}`)
	s.client.expect(`"id":1,"result"`)
	s.expectEnd()
}

func TestARestartLosesNoAnswerAndRepeatsNoCall(t *testing.T) {
	gateway, conn := pair(t)
	s := start(t, conn)
	const offer = `"id":%s,"result":{"capabilities":{"tools":{"listChanged":true}}}`
	for _, request := range []string{
		`"initialize","params":{"protocolVersion":"2025-06-18"}`, `"logging/setLevel","params":{"level":"error"}`,
		`"resources/subscribe","params":{"uri":"a"}`, `"resources/subscribe","params":{"uri":"b"}`, `"resources/unsubscribe","params":{"uri":"b"}`,
	} {
		s.client.send(`"id":0,"method":%s`, request)
		gateway.send(offer, gateway.expect(request).ID)
		s.client.expect(`"id":0`)
	}
	s.client.send(`"id":1,"method":"tools/call"`)
	s.client.send(`"method":"notifications/cancelled","params":{"requestId":1}`)
	fmt.Fprintln(s.client, `[{"jsonrpc":"2.0","id":"two","method":"tools/call"}]`)
	gateway.expect(`"id":1`)
	gateway.expect("cancelled")
	gateway.expect("two")
	gateway.send(`"id":"two","method":"elicitation/create"`)
	fmt.Fprint(gateway, `{"jsonrpc":"2.0","id":"two","result":{"cut`)
	gateway.Close()
	s.client.expect("elicitation/create")
	s.client.expect("notifications/cancelled", `"requestId":"two"`)
	s.client.expect(`{"jsonrpc":"2.0","id":"two","error"`, "gateway stopped", "may or may not")

	s.client.send(`"id":3,"method":"tools/call"`)
	s.client.expect(`"id":3,"error"`, "did not run", "no gateway")

	gateway = s.gateway()
	s.client.send(`"id":"two","result":{}`)
	s.client.send(`"id":4,"method":"tools/call"`)
	gateway.send(offer, gateway.expect(`"initialize"`, "2025-06-18").ID)
	gateway.expect("notifications/initialized")
	gateway.send(`"id":%s,"result":{}`, gateway.expect(`"level":"error"`).ID)
	gateway.send(`"id":%s,"result":{}`, gateway.expect(`"uri":"a"`).ID)
	gateway.send(`"id":%s,"result":{}`, gateway.expect(`"id":4`).ID)
	s.client.expect("notifications/tools/list_changed")
	s.client.expect(`"id":4,"result"`)
	s.endInput()
	gateway.expectEnd()
	gateway.Close()
	s.expectEnd()
}

func TestOnlyARequestDialsAgain(t *testing.T) {
	gateway, conn := pair(t)
	s := start(t, conn)
	s.client.send(`"id":1,"method":"subscriptions/listen"`)
	gateway.expect("listen")
	s.gateway()
	gateway.Close()
	s.client.expect(`"id":1,"error"`)
	s.client.send(`"method":"notifications/roots/list_changed"`)
	s.endInput()
	s.expectEnd()
	if len(s.dials) == 0 {
		t.Fatal("it dialled with no request to send")
	}
}

func TestATooLargeRequestIsRefusedAndTheNextPasses(t *testing.T) {
	gateway, conn := pair(t)
	s := start(t, conn)
	s.client.send(`"id":1,"method":"tools/call","params":{"a":"%s"}`, strings.Repeat("a", wire.MaxMessage))
	s.client.expect(`"id":1,"error"`, "64 MiB")
	s.client.send(`"id":2,"method":"ping"`)
	gateway.expect(`"id":2`)
}
