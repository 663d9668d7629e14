//go:build unix

package process

import "syscall"

// Freeze has all that the command has started stand still, or go on.
func (p *Process) Freeze(still bool) {
	signal := syscall.SIGCONT
	if still {
		signal = syscall.SIGSTOP
		signalUnder(p.pid, p.pid, signal) // and once more below, for what was forked meanwhile
	}
	signalUnder(p.pid, p.pid, signal)
}
