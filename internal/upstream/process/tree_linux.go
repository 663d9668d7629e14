package process

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// unreadBytes is FIONREAD.
const unreadBytes = unix.TIOCINQ

// executable names this very program, even after an upgrade has replaced its file.
func executable() (string, error) {
	const self = "/proc/self/exe"
	_, err := os.Stat(self)
	return self, err
}

// adoptOrphans keeps every descendant in the keeper's tree, whichever parent or session it leaves.
func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // every kernel that runs Go has it
}

// signalUnder signals each descendant of a process.
func signalUnder(top, _ int, signal syscall.Signal) {
	entries, _ := os.ReadDir("/proc")
	children := map[int][]int{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The line is "pid (name) state parent …", and the name may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
			parent, _ := strconv.Atoi(string(fields[1]))
			children[parent] = append(children[parent], pid)
		}
	}
	for queue := children[top]; len(queue) > 0; queue = queue[1:] {
		_ = syscall.Kill(queue[0], signal) // it may have ended meanwhile
		queue = append(queue, children[queue[0]]...)
	}
}
