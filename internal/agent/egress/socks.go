package egress

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"remit/internal/gate"
	"remit/internal/policy"
)

// The numbers of RFC 1928.
const (
	socksVersion = 5

	noAuthentication = 0
	noMethod         = 0xff
	commandConnect   = 1

	addressIPv4 = 1
	addressName = 3
	addressIPv6 = 4

	succeeded      = 0
	notAllowed     = 2
	unreachable    = 4
	unknownCommand = 7
	unknownAddress = 8
)

func (p *Proxy) serveSOCKS(ctx context.Context, conn buffered) {
	reply := func(code byte) { _, _ = conn.Write([]byte{socksVersion, code, 0, addressIPv4, 0, 0, 0, 0, 0, 0}) }
	_ = conn.SetReadDeadline(time.Now().Add(greetingTime))
	r := &fields{from: conn}
	if r.take(1); !slices.Contains(r.counted(), noAuthentication) {
		_, _ = conn.Write([]byte{socksVersion, noMethod})
		return
	}
	_, _ = conn.Write([]byte{socksVersion, noAuthentication})
	to, code := r.request()
	if code != succeeded {
		reply(code)
		return
	}
	_ = conn.SetReadDeadline(time.Time{})
	remote, err := p.dial(ctx, to)
	if _, refused := errors.AsType[gate.RefusedError](err); refused {
		reply(notAllowed)
	} else if err != nil {
		reply(unreachable)
	} else {
		reply(succeeded)
		p.tunnel(ctx, conn, remote, to)
	}
}

// fields reads a message. After an error it gives zeros.
type fields struct {
	from io.Reader
	err  error
}

func (f *fields) take(n int) []byte {
	field := make([]byte, n)
	if f.err == nil {
		_, f.err = io.ReadFull(f.from, field)
	}
	return field
}

func (f *fields) counted() []byte { return f.take(int(f.take(1)[0])) }

func (f *fields) request() (to policy.Connection, code byte) {
	var host string
	head := f.take(4)
	switch head[3] {
	case addressIPv4:
		host = netip.AddrFrom4([4]byte(f.take(4))).String()
	case addressIPv6:
		host = netip.AddrFrom16([16]byte(f.take(16))).String()
	case addressName:
		host = string(f.counted())
	}
	to, err := connection(host, strconv.Itoa(int(binary.BigEndian.Uint16(f.take(2)))))
	if head[0] != socksVersion || head[1] != commandConnect {
		return to, unknownCommand
	} else if err != nil || f.err != nil {
		return to, unknownAddress
	}
	return to, succeeded
}
