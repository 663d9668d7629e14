package flow

import (
	"strings"

	"remit/internal/policy/scope"
)

const hostKey = "host:"

// HostValue makes the value of a connection. Its key leaves out the port, so that any URL on the
// host counts as a sighting of it.
func HostValue(u scope.URL) Value { return Value{Text: u.Authority(), Key: hostKey + u.Host} }

// HostKeys gives the keys of the hosts of the URLs among some keys, each once.
func HostKeys(keys []string) (hosts []string) {
	met := map[string]bool{}
	for _, key := range keys {
		text, isURL := strings.CutPrefix(key, urlKey)
		if u, err := scope.ParseURL(text); isURL && err == nil && !met[u.Host] {
			met[u.Host], hosts = true, append(hosts, HostValue(u).Key)
		}
	}
	return hosts
}

// HostOrigin says where a task could have learnt of a host.
func (s Sighting) HostOrigin(task string) string {
	if s.Tool == "" {
		return s.origin(task)
	}
	return "a URL on this host was " + s.origin(task)
}
