package sandbox

import (
	"encoding/binary"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

func TestFilter(t *testing.T) {
	program, err := filter()
	raw := make([]bpf.RawInstruction, len(program)/8)
	if _, undecoded := binary.Decode(program, binary.NativeEndian, raw); err != nil || undecoded != nil {
		t.Fatal(err, undecoded)
	}
	instructions, _ := bpf.Disassemble(raw)
	vm, err := bpf.NewVM(instructions)
	if err != nil {
		t.Fatal(err)
	}
	for call, allowed := range map[[3]uint32]bool{
		{unix.SYS_IOCTL, 0, unix.TIOCSTI}: false, {unix.SYS_IOCTL, 0, unix.TIOCLINUX}: false, {unix.SYS_SOCKET, unix.AF_VSOCK, 0}: false,
		{unix.SYS_IOCTL, 0, unix.TIOCGWINSZ}: true, {unix.SYS_SOCKET, unix.AF_UNIX, 0}: true, {unix.SYS_READ, unix.AF_VSOCK, unix.TIOCSTI}: true,
	} {
		// This machine loads words as a network does, where the kernel's loads them natively.
		data, _ := binary.Append(nil, binary.BigEndian, [8]uint32{0: call[0], 4: call[1], 6: call[2]})
		if verdict, err := vm.Run(data); err != nil || (verdict == unix.SECCOMP_RET_ALLOW) != allowed {
			t.Errorf("call %v gives %#x, %v", call, verdict, err)
		}
	}
}
