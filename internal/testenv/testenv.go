// Package testenv gives tests the outside programs they need, and keeps those off the network.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Program gives the path of a program on PATH. If there is none, it calls Skip.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Skip(t, "needs "+name+" on PATH")
	}
	return path
}

// Skip ends a test that this machine cannot run. When REMIT_TEST_ALL is 1, the test fails.
func Skip(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("REMIT_TEST_ALL") == "1" {
		t.Fatalf("REMIT_TEST_ALL=1, but this test %s", why)
	}
	t.Skip(why)
}
