//go:build unix

package cli

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// awaitHangUp returns true once nobody is left to read a file, or false if that cannot be told.
func awaitHangUp(file *os.File) bool {
	watched := []unix.PollFd{{Fd: int32(file.Fd())}} //nolint:gosec // descriptors are small
	for {
		if _, err := unix.Poll(watched, -1); !errors.Is(err, unix.EINTR) {
			return err == nil && watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		}
	}
}
