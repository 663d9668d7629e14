package egress

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
)

// Dial connects to a proxy's socket, and through it to a host and port if one is given.
func Dial(socket, to string) (net.Conn, error) {
	conn, err := net.Dial("unix", socket)
	if err != nil || to == "" {
		return conn, err
	}
	through := buffered{conn, bufio.NewReader(conn)}
	_, _ = fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", to)                 // a failure shows in the answer
	answer, err := http.ReadResponse(through.ahead, &http.Request{Method: http.MethodConnect}) //nolint:bodyclose // its body is the tunnel
	if err == nil && answer.StatusCode != http.StatusOK {
		err = errors.New(answer.Status)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return through, nil
}
