package sandbox

import (
	"os"

	"golang.org/x/sys/unix"
)

// watchGuards gives a function that lists the guarded paths which were replaced or removed from
// outside meanwhile. The kernel drops a mount with its name, so the sandbox could reach those.
func (l *Layout) watchGuards() (replaced func() []string) {
	var held []*os.File
	parents := l.parents()
	for _, m := range l.Mounts {
		if parent := parents[m.Path]; parent.Source == parent.Path && parent.Access > m.Access {
			// While it is open, no new file can take its number.
			if file, err := os.OpenFile(m.Path, unix.O_PATH, 0); err == nil {
				held = append(held, file)
			}
		}
	}
	return func() (paths []string) {
		for _, file := range held {
			was, _ := file.Stat() // without it they differ
			if now, err := os.Lstat(file.Name()); err == nil && !os.SameFile(was, now) {
				paths = append(paths, file.Name())
			}
			_ = file.Close()
		}
		return paths
	}
}
