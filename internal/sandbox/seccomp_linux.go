package sandbox

import (
	"encoding/binary"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// filter refuses the two ways out that namespaces leave: typing into the terminal, which the user's
// shell would run afterwards, and sockets to a virtual machine's host.
func filter() ([]byte, error) {
	// Where seccomp_data has them, on a little-endian machine.
	const number, first, second = 0, 16, 24
	// Each call also goes by its numbers in the 32-bit tables. Under another table these are calls
	// that have no use for such an argument, so the architecture need not be asked.
	ioctls, sockets := []uint32{unix.SYS_IOCTL, 54, 0x40000000 | 514}, []uint32{unix.SYS_SOCKET, 359, 0x40000000 | 41}
	var program []bpf.Instruction
	refuse := func(calls []uint32, argument, value uint32) {
		for _, call := range calls {
			program = append(program,
				bpf.LoadAbsolute{Off: number, Size: 4}, bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: call, SkipTrue: 3},
				bpf.LoadAbsolute{Off: argument, Size: 4}, bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: value, SkipTrue: 1},
				bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)})
		}
	}
	refuse(ioctls, second, unix.TIOCSTI)
	refuse(ioctls, second, unix.TIOCLINUX)
	refuse(sockets, first, unix.AF_VSOCK)
	raw, err := bpf.Assemble(append(program, bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}))
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.NativeEndian, raw)
}
