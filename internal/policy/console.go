package policy

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"remit/internal/policy/contract"
	"remit/internal/policy/scope"
)

// hostAndPort finds addresses in text that Remit does not parse as a URL, such as a command.
var hostAndPort = regexp.MustCompile(`([\pL\pN_.%-]+|\[[0-9A-Fa-f:.]+\]):0*([0-9]+)`)

// namesConsole reports whether a call points at the console's port on this machine. Another name
// that resolves here gets nowhere, since the console checks the Host of each request.
func (c *Call) namesConsole(port int) bool {
	if c == nil || port == 0 {
		return false
	}
	number := strconv.Itoa(port)
	at := func(u scope.URL) bool { return u.Port == number && isThisMachine(u.Host) }
	if slices.ContainsFunc(c.URLs, at) || slices.ContainsFunc(c.Guessed.URLs, at) {
		return true
	}
	for _, leaf := range c.args.Leaves {
		if !leaf.Roles.Has(contract.Command) && !c.guesses(leaf) || !strings.Contains(leaf.Text, number) {
			continue
		}
		for _, found := range hostAndPort.FindAllStringSubmatch(leaf.Text, -1) {
			// A host that cannot be read, such as 127.1, could be this one to another program.
			if host, err := scope.Host(found[1]); found[2] == number && (err != nil || isThisMachine(host)) {
				return true
			}
		}
	}
	return c.Underlying.namesConsole(port)
}

func isThisMachine(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}
