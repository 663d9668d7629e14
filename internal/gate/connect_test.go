package gate_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"testing"

	"remit/internal/action"
	"remit/internal/config"
	"remit/internal/gate"
	"remit/internal/gate/approval"
	"remit/internal/gate/audit"
	"remit/internal/policy"
	"remit/internal/store"
)

// A paperNetwork notes what it is asked, and reaches nothing.
type paperNetwork struct {
	addresses map[string]string
	asked     []string
}

func (n *paperNetwork) Resolve(_ context.Context, host string) ([]netip.Addr, error) {
	n.asked = append(n.asked, "resolve "+host)
	a, err := netip.ParseAddr(n.addresses[host])
	if err != nil {
		return nil, errors.New("no such host")
	}
	return []netip.Addr{a}, nil
}

func (n *paperNetwork) Dial(_ context.Context, addresses []netip.Addr, port uint16) (net.Conn, error) {
	n.asked = append(n.asked, fmt.Sprint("dial ", addresses, port))
	conn, _ := net.Pipe()
	return conn, nil
}

func TestConnectJudgesTheNameAndThenTheAddress(t *testing.T) {
	ctx := t.Context()
	cfg := sure(config.Parse("remit.yaml", []byte("version: 1\napprovals: {hold: 1ms}\nnetwork: ['*.listed.example']"), policy.Places{}, config.Options{}))
	db := sure(store.OpenMemory(ctx))
	t.Cleanup(func() { _ = db.Close() })
	g := sure(gate.Open(ctx, db, sure(audit.Open(ctx, db, make([]byte, 32), "", nil)), claimant{}, nil, slog.New(slog.DiscardHandler)))
	own, _, err := g.Tasks.StartSandboxed("owner", "agent", t.TempDir(), policy.Brief{})
	if err != nil {
		t.Fatal(err)
	}
	network := &paperNetwork{addresses: map[string]string{"a.listed.example": "203.0.113.1", "in.listed.example": "10.0.0.1", "new.example": "203.0.113.2"}}
	connect := func(host string, want action.Code, asked ...string) (id string) {
		t.Helper()
		network.asked = nil
		_, err := g.Connect(ctx, gate.Client{Task: own, Config: func() *config.Config { return cfg }}, host, 443, network)
		var got action.Code
		if refused, ok := errors.AsType[gate.RefusedError](err); ok {
			got, id = refused.Notice.Code, refused.Notice.ID
		} else if err != nil {
			got = action.Code(err.Error())
		}
		if got != want || !slices.Equal(network.asked, asked) {
			t.Fatalf("%s: got %q after %q, want %q after %q", host, got, network.asked, want, asked)
		}
		return id
	}
	connect("A.listed.example", "", "resolve a.listed.example", "dial [203.0.113.1] 443")
	connect("in.listed.example", action.PrivateAddress, "resolve in.listed.example")
	connect("gone.listed.example", "no such host", "resolve gone.listed.example")
	sure(g.Answer(connect("new.example", action.NeedsApproval), approval.Approved, "owner", "", nil))
	for range 2 {
		connect("new.example", "", "resolve new.example", "dial [203.0.113.2] 443")
	}
}
