//go:build unix

package sandbox

import (
	"strings"
	"testing"
)

func TestSeatbelt(t *testing.T) {
	same := func(path string, access Access) Mount { return Mount{Path: path, Source: path, Access: access} }
	p := Plan{Door: "/Users/me/.remit/door", Layout: &Layout{
		Home: "/Users/me", State: "/Users/me/.remit/state",
		Mounts: []Mount{
			same("/usr", ReadOnly), {Path: "/Users/me", Source: "/Users/me/.remit/state", Access: Writable},
			same("/Users/me/app", Writable), same("/Users/me/app/.git/hooks", ReadOnly), same(`/Users/me/app/a")\`, Hidden),
		},
	}}
	rules, ok := strings.CutPrefix(p.Seatbelt(4000), seatbeltBase)
	want := `(allow file-read* (subpath "/usr"))
(deny file-write* (subpath "/usr"))
(deny file-read-data file-write* (subpath "/Users/me"))
(allow file-read* file-write* (subpath "/Users/me/app"))
(allow file-read* (subpath "/Users/me/app/.git/hooks"))
(deny file-write* (subpath "/Users/me/app/.git/hooks"))
(deny file-read-data file-write* (subpath "/Users/me/app/a\")\\"))
(deny file-write-unlink (literal "/Users/me/app/.git"))
(allow file-read* file-write* (subpath "/Users/me/.remit/state"))
(allow file-read* (subpath "/Users/me/.remit/door"))
(allow network-outbound (literal "/Users/me/.remit/door/task.sock"))
(allow network-outbound (remote ip "localhost:4000"))
`
	if !ok || rules != want {
		t.Errorf("got\n%s\nwant\n%s", rules, want)
	}
	if !strings.HasPrefix(seatbeltBase, "(version 1)\n(deny default)\n") || strings.Contains(seatbeltBase, "network") {
		t.Error("the profile must begin by denying everything, and open no network of its own")
	}
}
