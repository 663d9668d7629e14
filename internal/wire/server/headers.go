package server

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"remit/internal/wire"
)

// CheckSite keeps web pages out. After DNS rebinding Origin agrees with Host, so each is checked
// against what is allowed and not against the other.
func CheckSite(r *http.Request, hosts []string) error {
	if !allowedHost(r.Host, hosts) {
		return fmt.Errorf("the Host %.100q is not one that Remit serves; use a loopback address", r.Host)
	}
	for _, origin := range r.Header.Values("Origin") {
		if u, err := url.Parse(origin); err != nil || !allowedHost(u.Host, hosts) {
			return fmt.Errorf("pages from the Origin %.100q may not use Remit", origin)
		}
	}
	return nil
}

func allowedHost(hostPort string, hosts []string) bool {
	name := (&url.URL{Host: hostPort}).Hostname()
	if address, err := netip.ParseAddr(name); err == nil && address.IsLoopback() || strings.EqualFold(name, "localhost") {
		return true
	}
	return name != "" && slices.ContainsFunc(hosts, func(host string) bool {
		return strings.EqualFold(host, hostPort) || strings.EqualFold(strings.Trim(host, "[]"), name)
	})
}

// checkHeaders makes sure that whatever routed a modern request by its headers saw what it asks.
func checkHeaders(r *http.Request, m wire.Message, claimed wire.Revision, h Handler) error {
	if err := checkHeader(r, wire.HeaderVersion, string(claimed), true); err != nil {
		return err
	}
	if !slices.Contains(wire.Revisions, claimed) {
		return unsupportedVersion(claimed)
	}
	if err := checkHeader(r, wire.HeaderMethod, m.Method, true); err != nil {
		return err
	}
	param := wire.NameParam(m.Method)
	if param == "" {
		return nil
	}
	name := m.Params.Text(param)
	if err := checkHeader(r, wire.HeaderName, name, true); err != nil {
		return err
	}
	if source, ok := h.(ParamSource); ok && m.Method == "tools/call" {
		for _, header := range source.ParamHeaders(r.Context(), name) {
			value, present := header.Value(m.Params.Get("arguments"))
			if err := checkHeader(r, header.Header, value, present); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkHeader wants the header once with that value, or if the body has no such value, not at all.
func checkHeader(r *http.Request, name, want string, present bool) error {
	values := r.Header.Values(name)
	switch {
	case !present && len(values) == 0:
		return nil
	case !present:
		return wire.Errorf(wire.HeaderMismatch, "the body has no value for the header %s; leave the header out", name)
	case len(values) == 1:
		if got, err := wire.DecodeHeader(values[0]); err == nil && got == want {
			return nil
		}
	}
	return wire.Errorf(wire.HeaderMismatch, "the header %s must be sent once and match the body's %.100q", name, want)
}
