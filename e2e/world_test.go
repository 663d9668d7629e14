package e2e

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/daemon"
	"remit/internal/home"
	"remit/internal/owner/api"
)

// A world is one test's machine: a user's folder, a project and a home for Remit.
type world struct {
	t                   *testing.T
	dir                 string // holds all the rest
	user, project, home string
	env                 []string // of every command; a later entry wins
	mocks               map[string]*mock
	running             []*process
}

// noRaceSleep spares each process built with -race the second that it sleeps as it exits.
const noRaceSleep = "GORACE=atexit_sleep_ms=0"

// newWorld makes a world and marks the test as parallel. When the test ends, its gateway is stopped.
func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	dir, err := os.MkdirTemp("", "w") // t.TempDir is too long for a socket
	must(t, err)
	dir, err = filepath.EvalSymlinks(dir)
	must(t, err)
	w := &world{
		t: t, dir: dir, mocks: map[string]*mock{},
		user: filepath.Join(dir, "user"), project: filepath.Join(dir, "project"), home: filepath.Join(dir, "home"),
	}
	t.Cleanup(w.end)
	must(t, errors.Join(os.Mkdir(w.user, 0o700), os.Mkdir(w.project, 0o700), os.Mkdir(w.home, 0o700)))
	w.env = []string{"HOME=" + w.user, "USERPROFILE=" + w.user, "PATH=" + os.Getenv("PATH"), "SYSTEMROOT=" + os.Getenv("SYSTEMROOT"), noRaceSleep}
	w.write(filepath.Join(w.home, "environment"), strings.Join(w.env, "\n"))
	w.env = append(w.env, "REMIT_HOME="+w.home)
	return w
}

func (w *world) end() {
	for _, p := range w.running {
		if p.cmd.Args[1] != "serve" { // a client would start the gateway again
			p.kill()
		}
	}
	down := w.remit("down")
	printed := w.gatewayLog()
	for _, p := range w.running {
		p.kill()
		printed += fmt.Sprintf("--- %v\n%s", p.cmd.Args[1:], p.stderr)
	}
	if down.code != 0 || strings.Contains(printed, "DATA RACE") || strings.Contains(printed, "panic:") {
		w.t.Errorf("the gateway did not end cleanly: %s", down.stderr)
	}
	if w.t.Failed() {
		w.t.Logf("Remit printed:\n%.20000s", printed)
	}
	_ = os.RemoveAll(w.dir)
}

// path makes a relative name a path in the project.
func (w *world) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.project, name)
}

// write replaces a file in one step, and gives its path.
func (w *world) write(name, text string) string {
	w.t.Helper()
	path, draft := w.path(name), filepath.Join(w.dir, "draft")
	must(w.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(draft, []byte(text), 0o600), os.Rename(draft, path)))
	return path
}

// read gives a file's text, or "" if there is none.
func (w *world) read(name string) string {
	w.t.Helper()
	text, err := os.ReadFile(w.path(name))
	if !errors.Is(err, fs.ErrNotExist) {
		must(w.t, err)
	}
	return string(text)
}

var mockMention = regexp.MustCompile(`\B@[\w-]+`)

// config writes remit.yaml, with "version: 1" as its first line. In a flow mapping, @NAME stands
// for the keys that reach the mock of that name.
func (w *world) config(yaml string) {
	w.t.Helper()
	w.write(filepath.Join(w.home, "remit.yaml"), "version: 1\n"+mockMention.ReplaceAllStringFunc(yaml, func(mention string) string {
		if m := w.mocks[mention[1:]]; m != nil {
			return m.keys()
		}
		return mention
	})+"\n")
}

func (w *world) gatewayLog() string { return w.read(filepath.Join(w.home, "gateway.log")) }

// command prepares remit to run in the project. Leading arguments such as NAME=value go to its environment.
func (w *world) command(args ...string) *exec.Cmd {
	env := slices.Clone(w.env)
	for len(args) > 0 && strings.Contains(args[0], "=") && args[0][0] != '-' {
		env, args = append(env, args[0]), args[1:]
	}
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Env = w.project, env
	return cmd
}

// An outcome is what a finished command left.
type outcome struct {
	t              *testing.T
	args           []string
	stdout, stderr string
	code           int
}

// remit runs a command to its end.
func (w *world) remit(args ...string) outcome {
	w.t.Helper()
	return w.run(w.command(args...))
}

func (w *world) run(cmd *exec.Cmd) outcome {
	w.t.Helper()
	stdout := new(transcript)
	cmd.Stdout = stdout
	p := w.start(cmd)
	code := p.wait()
	return outcome{w.t, cmd.Args, stdout.String(), p.stderr.String(), code}
}

func (o outcome) exits(code int) outcome {
	o.t.Helper()
	if o.code != code {
		o.t.Fatalf("%q exited with %d, want %d\n%s%s", o.args, o.code, code, o.stdout, o.stderr)
	}
	return o
}

func (o outcome) ok() outcome {
	o.t.Helper()
	return o.exits(0)
}

// doc gives the output, which must be exactly one JSON value.
func (o outcome) doc() doc {
	o.t.Helper()
	v := jsontext.Value(o.stdout)
	if !v.IsValid() || v.Compact() != nil {
		o.t.Fatalf("%q did not print one JSON value:\n%s%s", o.args, o.stdout, o.stderr)
	}
	return doc(v)
}

// json runs a command with --json. It must succeed.
func (w *world) json(args ...string) doc {
	w.t.Helper()
	return w.remit(append(args, "--json")...).ok().doc()
}

// task starts a task from a brief.
func (w *world) task(brief string) (id, token string) {
	w.t.Helper()
	started := w.json("task", "start", w.write(filepath.Join(w.dir, "brief.yaml"), brief))
	return started.str("id"), started.str("token")
}

// serve runs the gateway in the foreground, and gives the URL at which it serves MCP.
func (w *world) serve() (p *process, url string) {
	w.t.Helper()
	p = w.start(w.command("serve", "--listen", "127.0.0.1:0"))
	p.stderr.await(w.t, "the gateway is running")
	return p, regexp.MustCompile(`http://\S+/mcp`).FindString(p.stderr.String())
}

// gatewayPID asks the world's gateway for its process id. It starts none, and gives 0 if none answers.
func (w *world) gatewayPID() int {
	h := home.Home{Dir: w.home}
	key, _ := h.ReadKey(daemon.OwnerKey)
	c := api.NewClient(key, func(ctx context.Context) (net.Conn, error) { return h.Dial(ctx, h.OwnerSocket()) })
	status, _ := api.GetStatus.Call(w.t.Context(), c, api.None{})
	return status.PID
}

// crash kills the world's gateway without warning, and returns once it is gone.
func (w *world) crash() {
	w.t.Helper()
	pid := w.gatewayPID()
	if pid == 0 {
		w.t.Fatal("no gateway is running")
	}
	p, err := os.FindProcess(pid)
	must(w.t, err)
	must(w.t, p.Kill())
	eventually(w.t, "the gateway to die", func() bool { return w.gatewayPID() != pid })
}

// A process is a command that runs beside the test.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	stderr *transcript
	ended  chan struct{}
}

// start starts a command, which ends with the test at the latest.
func (w *world) start(cmd *exec.Cmd) *process {
	w.t.Helper()
	p := &process{w.t, cmd, new(transcript), make(chan struct{})}
	cmd.Stderr = p.stderr
	must(w.t, cmd.Start())
	w.running = append(w.running, p)
	go func() {
		_ = cmd.Wait() // the exit code says it all
		close(p.ended)
	}()
	return p
}

// wait gives the exit code.
func (p *process) wait() int {
	p.t.Helper()
	receive(p.t, fmt.Sprint(p.cmd.Args[1:], " to end"), p.ended)
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.ended
}
