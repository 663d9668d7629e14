package process

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const role = "PROCESS_TEST_ROLE"

// TestMain also plays a gateway, its server, and the server's descendants. The server and the
// orphan each print their process id, and ignore both end of input and SIGTERM.
func TestMain(m *testing.M) {
	RunKeeper()
	switch os.Getenv(role) {
	case "":
		os.Exit(m.Run())
	case "gateway":
		if p, err := Start(self("server")); err == nil {
			_, _ = io.Copy(os.Stdout, p.Stdout)
			p.Stop()
		}
	case "launcher":
		_ = command("orphan").Start()
	case "server":
		_ = command("launcher").Run()
		fallthrough
	case "orphan":
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", `trap "" TERM; echo $$; exec sleep 60`}, os.Environ())
	}
	syscall.Exit(0)
}

func self(as string) Spec {
	path, _ := os.Executable()
	return Spec{Command: path, Env: []string{role + "=" + as, "PATH=" + os.Getenv("PATH")}}
}

func command(as string) *exec.Cmd {
	cmd := exec.Command(self(as).Command)
	cmd.Env, cmd.Stdout, cmd.SysProcAttr = self(as).Env, os.Stdout, &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// tree reads the process ids of the server and of the orphan, which leads a session.
func tree(t *testing.T, output io.Reader) (server, orphan int) {
	t.Helper()
	if _, err := fmt.Fscan(bufio.NewReader(output), &server, &orphan); err != nil {
		t.Fatal(err)
	}
	if session, _, _ := syscall.RawSyscall(syscall.SYS_GETSID, uintptr(server), 0, 0); int(session) == server {
		return orphan, server
	}
	return server, orphan
}

func alive(pid int) bool { return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

func awaitGone(t *testing.T, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		for deadline := time.Now().Add(30 * time.Second); alive(pid); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("process %d is still there", pid)
			}
		}
	}
}

func run(t *testing.T, spec Spec) *Process {
	t.Helper()
	p, err := Start(spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.Stop()
		closeAll(p.Stdout, p.Stderr)
	})
	return p
}

func TestStopEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	p := run(t, self("server"))
	server, orphan := tree(t, p.Stdout)
	if p.Stop(); alive(server) || alive(orphan) {
		t.Errorf("alive: server %v, orphan %v", alive(server), alive(orphan))
	}
}

func TestTheServersExitEndsItsTree(t *testing.T) {
	t.Parallel()
	p := run(t, self("server"))
	server, orphan := tree(t, p.Stdout)
	if err := syscall.Kill(server, syscall.SIGKILL); err != nil || p.Status() != "signal: killed" {
		t.Errorf("got %v, %s", err, p.Status())
	}
	awaitGone(t, orphan)
}

func TestAKilledGatewayLeavesNothing(t *testing.T) {
	t.Parallel()
	gateway := command("gateway")
	gateway.Stdout = nil
	output, err := gateway.StdoutPipe()
	if err = errors.Join(err, gateway.Start()); err != nil {
		t.Fatal(err)
	}
	server, orphan := tree(t, output)
	if err := syscall.Kill(-gateway.Process.Pid, syscall.SIGKILL); err != nil || gateway.Wait() == nil {
		t.Fatal("the gateway was not killed:", err)
	}
	awaitGone(t, server, orphan)
}

func TestTheEnvironmentIsOnlyWhatIsGiven(t *testing.T) {
	t.Parallel()
	for _, env := range [][]string{nil, {"A=1"}} {
		got, _ := io.ReadAll(run(t, Spec{Command: "/usr/bin/env", Env: env}).Stdout)
		if strings.TrimSpace(string(got)) != strings.Join(env, "") {
			t.Errorf("got %d bytes of environment for %q", len(got), env)
		}
	}
}

func TestWhatCannotRunIsExplained(t *testing.T) {
	t.Parallel()
	script := filepath.Join(t.TempDir(), "serve")
	if err := os.WriteFile(script, []byte("#!/no/such/interpreter\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for want, spec := range map[string]Spec{"#! line": {Command: script}, "cwd": {Command: "/bin/sh", Dir: script}} {
		if _, err := Start(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is missing from %v", want, err)
		}
	}
}
