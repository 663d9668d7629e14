package testenv

import (
	"bytes"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// inside marks a test binary that Offline started, so that it can never start another.
const inside = "REMIT_TEST_OFFLINE"

// Offline runs the body of a top-level test where only loopback can be reached and the named
// programs are on PATH. On a machine with a network, the test binary runs this one test again in a
// network namespace of its own. Where that cannot be done, Offline calls Skip.
func Offline(t *testing.T, programs []string, body func(*testing.T)) {
	t.Helper()
	for _, name := range programs {
		Program(t, name)
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	switch networked := slices.ContainsFunc(interfaces, leadsOut); {
	case !networked:
		body(t)
	case os.Getenv(inside) != "":
		t.Fatalf("the new network namespace has more than loopback: %v", interfaces)
	default:
		runAgain(t, inside, "a loopback-only network namespace", "--net", "sh", "-c", `"$0" link set lo up && exec "$@"`, Program(t, "ip"))
	}
}

func leadsOut(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }

// runAgain runs this one test under unshare, with the variable mark set.
func runAgain(t *testing.T, mark, where string, options ...string) {
	t.Helper()
	unshare := Program(t, "unshare")
	if os.Geteuid() != 0 {
		options = slices.Insert(options, 0, "--map-root-user")
	}
	isolated := func(command ...string) *exec.Cmd {
		return exec.CommandContext(t.Context(), unshare, slices.Concat(options, command)...)
	}
	if out, err := isolated("true").CombinedOutput(); err != nil {
		Skip(t, fmt.Sprintf("needs %s: %v: %s", where, err, bytes.TrimSpace(out)))
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	pattern := "^" + regexp.QuoteMeta(t.Name()) + "$"
	if _, subtests, ok := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); ok {
		pattern += "/" + subtests
	}
	cmd := isolated(self, "-test.v", "-test.run="+pattern, "-test.timeout="+flag.Lookup("test.timeout").Value.String())
	cmd.Env = append(os.Environ(), mark+"=1")
	out, err := cmd.CombinedOutput()
	switch {
	case err == nil && bytes.Contains(out, []byte("--- PASS: "+t.Name()+" ")):
		t.Logf("in %s:\n%s", where, out)
	case err == nil:
		Skip(t, fmt.Sprintf("did not run in %s:\n%s", where, out))
	default:
		t.Fatalf("in %s: %v\n%s", where, err, out)
	}
}
