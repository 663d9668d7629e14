package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// ownMounts marks a test binary that SmallDisk started.
const ownMounts = "REMIT_TEST_MOUNTS"

// SmallDisk runs the body of a top-level test with an empty folder that holds only so many bytes.
// The test binary runs this one test again in a mount namespace of its own, so nothing else on the
// machine sees the folder or runs out of room. Where that cannot be done, SmallDisk calls Skip.
func SmallDisk(t *testing.T, size int, body func(t *testing.T, dir string)) {
	t.Helper()
	mount, umount := Program(t, "mount"), Program(t, "umount")
	if os.Getenv(ownMounts) == "" {
		t.Parallel()
		runAgain(t, ownMounts, "a mount namespace", "--mount")
		return
	}
	dir, err := os.MkdirTemp("", "disk") // t.TempDir is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = exec.Command(umount, "--lazy", dir).Run() //nolint:noctx // the test's context has ended; so will the namespace
		_ = os.Remove(dir)
	})
	if out, err := exec.CommandContext(t.Context(), mount, "-t", "tmpfs", "-o", fmt.Sprintf("size=%d,mode=700", size), "tmpfs", dir).CombinedOutput(); err != nil {
		Skip(t, fmt.Sprintf("needs to mount a tmpfs: %v: %s", err, out))
	}
	body(t, dir)
}
