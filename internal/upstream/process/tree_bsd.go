//go:build unix && !linux

package process

import (
	"os"
	"syscall"
)

// unreadBytes is FIONREAD on macOS and the BSDs.
const unreadBytes = 0x4004667f

func executable() (string, error) { return os.Executable() }

// adoptOrphans has nothing to use here, so a descendant that leaves the process group is lost.
func adoptOrphans() {}

// signalUnder signals the command's process group.
func signalUnder(_, command int, signal syscall.Signal) {
	_ = syscall.Kill(-command, signal) // it may be empty
}
