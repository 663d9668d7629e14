package scope

import (
	"net/netip"
	"strings"
	"testing"
)

func TestRangeOf(t *testing.T) {
	for want, addresses := range map[Range]string{
		Public: `1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 169.253.255.255 169.255.0.0
			172.15.255.255 172.32.0.0 192.167.255.255 192.169.0.0 223.255.255.255 2001:db8::1 ::ffff:203.0.113.1 64:ff9b::cb00:7101`,
		Private: `10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 172.16.0.0 172.31.255.255 192.168.0.0 192.168.255.255 198.18.0.1
			fc00:: fdff::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:c0a8:101::`,
		Loopback: `127.0.0.1 127.255.255.255 0.0.0.0 0.1.2.3 :: ::1 ::ffff:127.0.0.1 2002:7f00:1::`,
		Special: `169.254.0.0 169.254.169.254 100.100.100.200 168.63.129.16 224.0.0.1 255.255.255.255 fe80::1 fe80::1%eth0 ff02::1
			fd00:ec2::254 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe 64:ff9b:1::1 ::7f00:1 2001::1`,
	} {
		for text := range strings.FieldsSeq(addresses) {
			if got := RangeOf(netip.MustParseAddr(text)); got != want {
				t.Errorf("%s is %s, want %s", text, got, want)
			}
		}
	}
	if got := RangeOf(netip.Addr{}); got != Special {
		t.Errorf("no address at all is %s", got)
	}
}
