package egress

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/text/transform"

	"remit/internal/gate"
	"remit/internal/policy"
	"remit/internal/policy/scope"
)

// A Credential is put in place of its placeholder, in requests to one host.
type Credential struct {
	Host               scope.HostPattern
	Header             string // if empty, any of usualHeaders
	Placeholder, Value string
}

// Only these are filled in. A server may store or show any other part of a request.
var usualHeaders = []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key", "Private-Token"}

const tlsHandshake = 0x16

// credentials are those that one request may carry.
type credentials []Credential

func (p *Proxy) credentialsFor(to policy.Connection) credentials {
	return slices.DeleteFunc(slices.Clone(p.Credentials), func(c Credential) bool { return !to.In(c.Host) })
}

// over drops what would cross a network in the clear, unless its entry says http://.
func (cs credentials) over(scheme string, to policy.Connection) credentials {
	return slices.DeleteFunc(cs, func(c Credential) bool {
		return scheme != "https" && !policy.IsLocalhost(to.Host) && !strings.HasPrefix(c.Host.String(), "http://")
	})
}

// tunnel joins a client to its host. If that host has a credential, the proxy stands in for it
// instead, to read the requests. No other traffic is opened.
func (p *Proxy) tunnel(ctx context.Context, client buffered, remote net.Conn, to policy.Connection) {
	if len(p.credentialsFor(to)) == 0 {
		Join(client, remote)
		return
	}
	first, err := client.first()
	if err != nil {
		return
	}
	conn, scheme := net.Conn(client), "http"
	if first == tlsHandshake {
		conn, scheme = tls.Server(client, p.Authority.config(to.Host)), "https"
	}
	made := make(chan net.Conn, 1)
	made <- remote
	transport := newTransport(func(to policy.Connection) (net.Conn, error) {
		select {
		case conn := <-made:
			return conn, nil
		default:
			return p.dial(ctx, to)
		}
	})
	serveHTTP(ctx, conn, func(w http.ResponseWriter, r *http.Request) { p.forward(w, r, transport, scheme, to) })
}

// add fills a request in. It gives what the answer must not show: the credentials, in each form that was sent.
func (cs credentials) add(r *http.Request) (sent credentials) {
	sent = slices.Clone(cs)
	if len(cs) == 0 || r.Method == http.MethodTrace { // which would send the headers back
		return sent
	}
	r.Header.Set("Accept-Encoding", "identity") // or an echo could not be found
	for _, c := range cs {
		headers := usualHeaders
		if c.Header != "" {
			headers = []string{c.Header}
		}
		for _, name := range headers {
			if value := r.Header.Get(name); value != "" {
				filled := c.fill(value)
				r.Header[http.CanonicalHeaderKey(name)][0] = filled
				if encoded, ok := strings.CutPrefix(filled, "Basic "); ok && filled != value {
					sent = append(sent, Credential{Value: encoded, Placeholder: c.Placeholder})
				}
			}
		}
	}
	return sent
}

// fill looks inside Basic authentication too, which is how git sends a token.
func (c Credential) fill(value string) string {
	if encoded, ok := strings.CutPrefix(value, "Basic "); ok {
		if pair, err := base64.StdEncoding.DecodeString(encoded); err == nil && bytes.Contains(pair, []byte(c.Placeholder)) {
			return "Basic " + base64.StdEncoding.EncodeToString(bytes.ReplaceAll(pair, []byte(c.Placeholder), []byte(c.Value)))
		}
	}
	return strings.ReplaceAll(value, c.Placeholder, c.Value)
}

// conceal turns a credential that the host sends back into its placeholder again.
func (cs credentials) conceal(r *http.Response) error {
	cs.concealHeader(r.Header)
	if len(cs) == 0 || r.StatusCode == http.StatusSwitchingProtocols || r.Body == http.NoBody {
		return nil
	}
	raw := r.Body
	body, err := unpack(raw, r.Header)
	if err != nil {
		return err
	}
	for _, c := range cs {
		body = transform.NewReader(body, swap{from: []byte(c.Value), to: []byte(c.Placeholder)})
	}
	r.Header.Del("Content-Length")
	r.ContentLength, r.Body = -1, concealed{body, func() error {
		defer func() { cs.concealHeader(r.Trailer) }() // which is complete only now
		return raw.Close()
	}}
	return nil
}

// unpack is for hosts that compress though they were asked not to.
func unpack(body io.Reader, h http.Header) (io.Reader, error) {
	switch encoding := strings.ToLower(strings.Join(h.Values("Content-Encoding"), ",")); encoding {
	case "", "identity":
		return body, nil
	case "gzip":
		h.Del("Content-Encoding")
		return gzip.NewReader(body)
	default:
		return nil, errors.New("its answer is in an encoding that was not asked for, and cannot be searched for the credential")
	}
}

func (cs credentials) concealHeader(h http.Header) {
	for _, c := range cs {
		for _, values := range h {
			for i := range values {
				values[i] = strings.ReplaceAll(values[i], c.Value, c.Placeholder)
			}
		}
	}
}

// interim conceals in the 1xx answers that come before the real one.
type interim struct {
	http.ResponseWriter
	sent *credentials
}

func (w interim) WriteHeader(status int) {
	if status < http.StatusOK {
		w.sent.concealHeader(w.Header())
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w interim) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// concealError does the same for an error, which can quote what the host sent.
func (cs credentials) concealError(err error) error {
	if _, refused := errors.AsType[gate.RefusedError](err); refused || len(cs) == 0 {
		return err
	}
	text := err.Error()
	for _, c := range cs {
		text = strings.ReplaceAll(text, c.Value, c.Placeholder)
	}
	return errors.New(text)
}

type concealed struct {
	io.Reader
	close func() error
}

func (c concealed) Close() error { return c.close() }

// swap replaces text in a stream. It holds back only what could begin a match, so events pass at once.
type swap struct {
	transform.NopResetter
	from, to []byte
}

func (s swap) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		rest := src[read:]
		out, used := rest[:1], 1
		if bytes.HasPrefix(rest, s.from) {
			out, used = s.to, len(s.from)
		} else if !atEOF && bytes.HasPrefix(s.from, rest) {
			return written, read, transform.ErrShortSrc
		}
		if len(out) > len(dst)-written {
			return written, read, transform.ErrShortDst
		}
		written, read = written+copy(dst[written:], out), read+used
	}
	return written, read, nil
}
