package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"time"
)

const (
	dialTime = 30 * time.Second
	// nextAddress is how long one address has before the next is tried beside it.
	nextAddress  = 300 * time.Millisecond
	maxAddresses = 16
)

// System is this machine's network.
type System struct{}

// Resolve gives the addresses of a host.
func (System) Resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if host == "localhost" {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for i := range found {
		found[i] = found[i].Unmap()
	}
	return found[:min(len(found), maxAddresses)], err
}

// Dial connects to whichever of the addresses answers first.
func (System) Dial(ctx context.Context, addresses []netip.Addr, port uint16) (conn net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	type attempt struct {
		conn net.Conn
		err  error
	}
	attempts := make(chan attempt)
	for i, a := range addresses {
		go func() {
			select {
			case <-time.After(time.Duration(i) * nextAddress):
			case <-ctx.Done():
			}
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", netip.AddrPortFrom(a, port).String())
			attempts <- attempt{conn, err}
		}()
	}
	for range addresses {
		switch made := <-attempts; {
		case made.err != nil:
			err = errors.Join(err, made.err)
		case conn == nil:
			conn = made.conn
			cancel()
		default:
			_ = made.conn.Close()
		}
	}
	if conn != nil {
		return conn, nil
	}
	return nil, err
}

// Join copies both ways until both sides have finished or either fails, and then closes them.
func Join(a, b net.Conn) {
	defer a.Close()
	defer b.Close()
	ended := make(chan error, 2)
	pass := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if err == nil {
			err = closeWrite(to)
		}
		ended <- err
	}
	go pass(a, b)
	go pass(b, a)
	if <-ended == nil {
		<-ended
	}
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}
