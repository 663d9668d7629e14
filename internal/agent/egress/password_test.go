package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
)

func TestAProxyWithAPasswordServesNobodyElse(t *testing.T) {
	const request = "CONNECT site.example:443 HTTP/1.1\r\nHost: site.example\r\nConnection: close\r\n"
	for sent, want := range map[string]string{
		request + "\r\n": "407",
		request + "Proxy-Authorization: Basic cmVtaXQ6d3Jvbmc=\r\n\r\n": "407",
		request + "Proxy-Authorization: Basic cmVtaXQ6cmlnaHQ=\r\n\r\n": "the gate was asked",
		"\x05\x01\x00\r\n\r\n": "400",
	} {
		p := Proxy{Password: "right", Connect: func(context.Context, string, uint16) (net.Conn, error) { return nil, errors.New("the gate was asked") }}
		ours, theirs := net.Pipe()
		go p.Serve(t.Context(), theirs)
		go func() { _, _ = io.WriteString(ours, sent) }()
		if got, _ := io.ReadAll(ours); !strings.Contains(string(got), want) {
			t.Errorf("%q got %q, want %q", sent, got, want)
		}
	}
}
