package policy

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"remit/internal/action"
	"remit/internal/policy/contract"
	"remit/internal/policy/flow"
	"remit/internal/policy/scope"
)

// Connect is the name in policy of a connection through the proxy.
const Connect = action.Net + ".connect"

var connectContract = contract.Compile(contract.Spec{Effect: action.Read}, nil)

// A Connection is the arguments of net.connect.
type Connection struct {
	Host string `json:"host"`
	Port uint16 `json:"port"`
	// Addresses are what the name resolved to. A lookup tells the name's owner whatever the name
	// holds, so there are none until the name itself has been allowed.
	Addresses []netip.Addr `json:"addresses,omitempty"`
	// Browser names the server whose page makes the connection, if one does.
	Browser string `json:"browser,omitempty"`
}

// Action gives the connection as an action.
func (n Connection) Action() action.Action {
	arguments, _ := json.Marshal(n) // a host that is not text leaves arguments that policy refuses
	return action.Action{Server: action.Net, Name: "connect", Arguments: arguments}
}

// ReadConnection gives the connection that an action asks for, with its host in canonical form.
func ReadConnection(a action.Action) (n Connection, err error) {
	if a.Tool() != Connect {
		return n, errors.New("the network's one action is " + Connect)
	} else if json.Unmarshal(a.Arguments, &n, json.RejectUnknownMembers(true)) != nil || n.Port == 0 {
		return n, errors.New(`give a host and a port, as in {"host":"example.com","port":443}`)
	}
	n.Host, err = scope.Host(n.Host)
	return n, err
}

func (n Connection) url() scope.URL { return scope.URL{Host: n.Host, Port: strconv.Itoa(int(n.Port))} }

func (n Connection) String() string { return n.url().Authority() }

// localhost has three spellings, and clients choose among them as they please.
var localhost = []string{"localhost", "127.0.0.1", "::1"}

// IsLocalhost reports whether a canonical host is one of the usual names of this machine.
func IsLocalhost(host string) bool { return slices.Contains(localhost, host) }

// urls gives each way in which a pattern could name the connection.
func (n Connection) urls() (all []scope.URL) {
	hosts, schemes := []string{n.Host}, []string{"https", "http"}
	if IsLocalhost(n.Host) {
		hosts = localhost
	}
	switch n.Port {
	case 443:
		schemes = schemes[:1]
	case 80:
		schemes = schemes[1:]
	}
	for _, host := range hosts {
		for _, scheme := range schemes {
			all = append(all, scope.URL{Scheme: scheme, Host: host, Port: n.url().Port})
		}
	}
	return all
}

// In reports whether a pattern covers the connection.
func (n Connection) In(p scope.HostPattern) bool { return slices.ContainsFunc(n.urls(), p.Covers) }

// at gives the same connection, with an address for its host.
func (n Connection) at(a netip.Addr) Connection {
	return Connection{Host: a.Unmap().String(), Port: n.Port}
}

// known gives the addresses that are known without a lookup too.
func (n Connection) known() []netip.Addr {
	if a, err := netip.ParseAddr(n.Host); err == nil {
		return append([]netip.Addr{a}, n.Addresses...)
	} else if n.Host == "localhost" && n.Addresses == nil {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}
	}
	return n.Addresses
}

// readConnection stands in for finding the targets and destinations of other calls.
func (c *Call) readConnection() {
	n, err := ReadConnection(c.Action)
	if err == nil {
		c.Action.Arguments = n.Action().Arguments // conditions must see the host in its one form
		_, err = c.read(nil)
	}
	if err != nil {
		c.fault = argumentFault(err)
		c.fault.Firm = true
		return
	}
	c.Connection, c.Forward, c.URLs = &n, c.Action.Arguments, []scope.URL{n.url()}
	c.Guessed.URLs = n.urls()
	for _, a := range n.Addresses { // so that a rule against an address holds under any name
		c.Guessed.URLs = append(c.Guessed.URLs, n.at(a).urls()...)
	}
	c.destinations = []flow.Target{{Kind: action.ToConnected, Value: flow.HostValue(n.url())}}
}

func (p *Policy) rememberConnection(c *Call, d action.Decision) (Additions, error) {
	listed := slices.ContainsFunc(p.network, func(e networkEntry) bool { return c.Connection.In(e.pattern) })
	if listed || slices.ContainsFunc(d.Causes, func(cause action.Cause) bool { return cause.Code == action.AskedByRule }) {
		return Additions{}, fmt.Errorf("your config asks about %s on purpose; a plain approval serves the whole task", c.Connection)
	}
	return Additions{Network: []string{c.Connection.String()}}, nil
}
