package egress

import (
	"io"
	"net/http"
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
