package egress

import (
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/netip"
	"net/textproto"
	"strings"
	"testing"
	"testing/iotest"

	"remit/internal/policy"
	"remit/internal/policy/scope"
)

func TestCredentialGoesOnlyWhereItBelongs(t *testing.T) {
	for _, c := range []struct {
		entry, header, scheme, method, in string
		port                              uint16
		filled                            bool
	}{
		{"api.example", "", "https", "GET", "X-Api-Key", 443, true},
		{"api.example", "", "https", "GET", "User-Agent", 443, false},
		{"api.example", "", "https", "TRACE", "Authorization", 443, false},
		{"api.example", "X-Own", "https", "GET", "X-Own", 443, true},
		{"api.example", "X-Own", "https", "GET", "Authorization", 443, false},
		{"api.example", "", "http", "GET", "Authorization", 80, false},
		{"api.example:443", "", "http", "GET", "Authorization", 443, false},
		{"http://api.example", "", "http", "GET", "Authorization", 80, true},
		{"api.example:443", "", "https", "GET", "Authorization", 8443, false},
		{"other.example", "", "https", "GET", "Authorization", 443, false},
	} {
		host, _ := scope.ParseHostPattern(c.entry)
		p, to := Proxy{Credentials: []Credential{{host, c.header, "stand-in", "real"}}}, policy.Connection{Host: "api.example", Port: c.port}
		r := &http.Request{Method: c.method, Header: http.Header{c.in: {"stand-in"}}}
		if p.credentialsFor(to).over(c.scheme, to).add(r); (r.Header.Get(c.in) == "real") != c.filled {
			t.Errorf("%+v: got %v", c, r.Header)
		}
	}
}

func TestEchoIsConcealedAcrossReads(t *testing.T) {
	body := iotest.OneByteReader(strings.NewReader(strings.Repeat("se secret sesecret ", 1000) + "sec"))
	r := &http.Response{Request: new(http.Request), Header: http.Header{"Echo": {"a secret"}}, Body: io.NopCloser(body)}
	_ = credentials{{Placeholder: "stand-in", Value: "secret"}}.conceal(r)
	got, err := io.ReadAll(r.Body)
	if want := strings.Repeat("se stand-in sestand-in ", 1000) + "sec"; err != nil || string(got) != want || r.Header.Get("Echo") != "a stand-in" {
		t.Errorf("got %.80q, %v, %v", got, r.Header, err)
	}
}

func TestEchoIsConcealedInEveryPartOfAnAnswer(t *testing.T) {
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		echo := r.Header.Get("X-Api-Key")
		w.Header().Set("Echo", echo)
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Content-Encoding", r.URL.Path[1:])
		w.Header().Set("Trailer", "Late")
		packed := gzip.NewWriter(w)
		_, _ = io.WriteString(packed, echo)
		_ = packed.Close()
		w.Header().Set("Late", echo)
	}))
	defer host.Close()
	pattern, _ := scope.ParseHostPattern("127.0.0.1")
	p := Proxy{Credentials: []Credential{{pattern, "", "stand-in", "real"}}}
	to := policy.Connection{Host: "127.0.0.1", Port: netip.MustParseAddrPort(host.Listener.Addr().String()).Port()}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { p.forward(w, r, host.Client().Transport, "http", to) }))
	defer proxy.Close()
	ask := func(encoding, key string) string {
		var early string
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got1xxResponse: func(_ int, h textproto.MIMEHeader) error {
			early = h.Get("Echo")
			return nil
		}})
		r, _ := http.NewRequestWithContext(ctx, http.MethodGet, proxy.URL+"/"+encoding, nil)
		r.Header.Set("X-Api-Key", key)
		answer, err := proxy.Client().Do(r)
		if err != nil {
			t.Fatal(err)
		}
		defer answer.Body.Close()
		body, _ := io.ReadAll(answer.Body)
		return fmt.Sprintf("%d %s,%s,%s,%s,", answer.StatusCode, early, answer.Header.Get("Echo"), body, answer.Trailer.Get("Late"))
	}
	for key, shown := range map[string]string{"stand-in": "stand-in,", "Basic " + base64.StdEncoding.EncodeToString([]byte("u:stand-in")): "Basic stand-in,"} {
		if got := ask("gzip", key); got != "200 "+strings.Repeat(shown, 4) {
			t.Errorf("%s: got %q", key, got)
		}
	}
	if got := ask("br", "stand-in"); !strings.HasPrefix(got, "502 ") {
		t.Errorf("an answer that cannot be searched gave %q", got)
	}
}
