// Package testenv finds the outside programs that some tests need.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Program gives the path of a program on PATH. If there is none, the test is skipped, or fails
// when REMIT_TEST_ALL is 1.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err == nil {
		return path
	}
	if os.Getenv("REMIT_TEST_ALL") == "1" {
		t.Fatalf("REMIT_TEST_ALL=1, but %s is not on PATH", name)
	}
	t.Skipf("needs %s on PATH", name)
	return ""
}
