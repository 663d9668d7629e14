package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sys/unix"
)

// innerMark is the first argument of the process that bubblewrap starts. The command follows.
const innerMark = "--in-sandbox"

// orders are the first line that the inner process gets. Unlike arguments, other users cannot see them.
type orders struct {
	Env      map[string]string
	Ports    []uint16
	AnyPort  bool
	NoHangUp bool // as under nohup
}

var lax = jsontext.AllowInvalidUTF8(true)

// What shells give for a command that is not found, or cannot be run.
const (
	cannotRun = 126
	notFound  = 127
)

// RunInner returns at once unless this process is the first in a sandbox. That one relays the
// proxy's socket to a port, runs the command, and exits. It holds nothing that the command may not.
func RunInner() {
	if len(os.Args) < 3 || os.Args[1] != innerMark {
		return
	}
	control := os.NewFile(controlFD, "control")
	fmt.Fprintln(control, "started")
	status, err := superviseCommand(bufio.NewReader(control), os.Args[2:])
	if err != nil {
		if fmt.Fprintf(os.Stderr, "remit: in the sandbox, %v\n", err); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			os.Exit(notFound)
		}
		os.Exit(cannotRun)
	}
	fmt.Fprintln(control, int(status))
	os.Exit(0)
}

func superviseCommand(control *bufio.Reader, command []string) (syscall.WaitStatus, error) {
	direct := make(chan os.Signal, len(forwarded))
	signal.Notify(direct, forwarded...) // which also keeps the command from inheriting them as ignored
	var o orders
	line, err := control.ReadBytes('\n')
	if err = errors.Join(err, json.Unmarshal(line, &o, lax), closeInherited()); err != nil {
		return 0, err
	}
	if o.NoHangUp {
		signal.Ignore(syscall.SIGHUP)
	}
	socket := filepath.Join(linuxDoor, ProxySocket)
	for _, port := range o.Ports {
		// A client that comes by ::1 most likely asked for localhost, and the server may have only the other.
		for host, meant := range map[string]string{"127.0.0.1": "127.0.0.1", "::1": "localhost"} {
			// A port that cannot be had, such as a low one, is still reached through the proxy.
			if l, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(int(port)))); err == nil {
				go relay(l, socket, fmt.Sprintf("%s:%d", meant, port))
			}
		}
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	go relay(l, socket, "")
	maps.Copy(o.Env, proxyVariables(l.Addr().String(), o.AnyPort))
	o.Env["TMPDIR"], o.Env["PWD"] = "/tmp", os.Getenv("PWD")

	// The user's session keyring can hold credentials. It belongs to a thread, and children inherit it.
	runtime.LockOSThread()
	_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0) // it fails where there are no keyrings
	_ = os.Setenv("PATH", o.Env["PATH"])
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = environ(o.Env), os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	go forward(control, direct, cmd.Process)
	_ = cmd.Wait() // the status says it all
	return cmd.ProcessState.Sys().(syscall.WaitStatus), nil
}

// closeInherited keeps from the command whatever files "remit run" was itself started with.
func closeInherited() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// together is how far apart two processes can get one signal that was sent to their group.
const together = 100 * time.Millisecond

// forward passes on the signals that "remit run" got. One that came here directly as well went to
// the whole group, as Ctrl-C does, and the command has had it already.
func forward(control *bufio.Reader, direct <-chan os.Signal, to *os.Process) {
	relayed := make(chan os.Signal)
	go func() {
		for number, err := control.ReadByte(); err == nil; number, err = control.ReadByte() {
			time.AfterFunc(together, func() { relayed <- syscall.Signal(number) })
		}
	}()
	last := map[os.Signal]time.Time{}
	for {
		select {
		case s := <-direct:
			last[s] = time.Now()
		case s := <-relayed:
			if time.Since(last[s]) > 5*together {
				_ = to.Signal(s) // it may have ended
			}
		}
	}
}
