//go:build linux || darwin

package sandbox

import (
	"errors"
	"net"
	"time"

	"remit/internal/agent/egress"
)

// relay passes each connection to the proxy's socket. If to is given, it is asked for on the client's behalf.
func relay(l net.Listener, socket, to string) {
	for {
		conn, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(100 * time.Millisecond) // out of file descriptors, most likely
			continue
		}
		go func() {
			defer conn.Close()
			if proxy, err := egress.Dial(socket, to); err == nil {
				egress.Join(conn, proxy)
			}
		}()
	}
}
