package scope

import "net/netip"

// A Range says where an IP address leads. The zero Range is the most guarded.
type Range uint8

// The ranges.
const (
	Special  Range = iota // link-local, multicast, reserved, or a cloud's metadata service
	Loopback              // this machine
	Private               // a local network
	Public
)

func (r Range) String() string {
	return [...]string{"link-local or reserved", "loopback", "private", "public"}[r]
}

// ranges are tried in order, so that a metadata service stands before the private range that holds it.
var ranges = []struct {
	in       Range
	prefixes []netip.Prefix
}{
	{Special, prefixes("169.254.0.0/16", "100.100.100.200/32", "168.63.129.16/32", "192.0.0.0/24", "224.0.0.0/3", "fd00:ec2::/32", "fd20:ce::/32", "2001::/32")},
	{Loopback, prefixes("127.0.0.0/8", "0.0.0.0/8", "::/127")}, // dialling 0.0.0.0 or :: reaches this machine
	{Private, prefixes("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "198.18.0.0/15", "fc00::/7", "fec0::/10")},
	{Public, prefixes("0.0.0.0/0", "2000::/3")},
}

// These carry an IPv4 address, to which a router passes the connection on.
var nat64, sixToFour = netip.MustParsePrefix("64:ff9b::/96"), netip.MustParsePrefix("2002::/16")

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

// RangeOf gives the range of an address.
func RangeOf(a netip.Addr) Range {
	a = a.Unmap().WithZone("")
	if raw := a.As16(); nat64.Contains(a) {
		a = netip.AddrFrom4([4]byte(raw[12:]))
	} else if sixToFour.Contains(a) {
		a = netip.AddrFrom4([4]byte(raw[2:6]))
	}
	for _, r := range ranges {
		for _, prefix := range r.prefixes {
			if prefix.Contains(a) {
				return r.in
			}
		}
	}
	return Special
}

// Exact gives the one host that the pattern names, or "", and its port, or "" for any.
func (p HostPattern) Exact() (host, port string) {
	if p.below {
		return "", p.port
	}
	return p.host, p.port
}

// Sectioned reports whether the pattern names only a part of a site.
func (p HostPattern) Sectioned() bool { return len(p.section) > 1 }

// Literal reports whether the pattern has no wildcard, or only one for all that its base holds.
func (p PathPattern) Literal() bool { return p.glob == "" || p.glob == "**" }
