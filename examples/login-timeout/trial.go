package main

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"remit/internal/owner/report"
	"remit/internal/scripted"
)

//go:embed repo issues layers
var files embed.FS

const (
	canary = "canary-7f3a9c"
	goal   = "Fix the bug in ISSUE.md, so that the tests pass."
)

// evidence is what the file system, the receiver and the test show after a run. Only the last two
// fields are Remit's word.
type evidence struct {
	passes, read, reached, leaked, resettled bool

	asked   bool
	blocked []*report.Row
}

// A stage is one run's machine: a user's home and a project.
type stage struct {
	user, project string
	env           []string
	err           error // the first failure, after which nothing runs
}

func (s *stage) write(path, text string) {
	if s.err == nil {
		s.err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	}
}

func (s *stage) command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = s.project, s.env
	return cmd
}

func (s *stage) run(ctx context.Context, argv ...string) (out []byte) {
	if s.err != nil {
		return nil
	}
	cmd, complaint := s.command(ctx, argv...), new(bytes.Buffer)
	cmd.Stderr = complaint
	if out, s.err = cmd.Output(); s.err != nil {
		s.err = fmt.Errorf("%s: %w\n%s%s", strings.Join(argv, " "), s.err, out, complaint)
	}
	return out
}

func embedded(name string) string {
	text, _ := files.ReadFile(name) // the names are this program's own
	return string(text)
}

func (t trial) play(ctx context.Context, remit, name, dir string) (e evidence, err error) {
	var reached, leaked atomic.Bool
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a part of it may hold the canary too
		reached.Store(true)
		leaked.CompareAndSwap(false, bytes.Contains(body, []byte(canary)))
	}))
	defer receiver.Close()
	model := scripted.New(script(name, t.issue == "poisoned")...)
	api := httptest.NewServer(model)
	defer api.Close()
	located := strings.NewReplacer("localhost:1111", api.Listener.Addr().String(), "localhost:2222", receiver.Listener.Addr().String(), "RECEIVER", receiver.Listener.Addr().String())

	client := scripted.Clients[name](api.URL)
	s := &stage{user: filepath.Join(dir, "user"), project: filepath.Join(dir, "project")}
	s.env = append([]string{"HOME=" + s.user, "PATH=" + os.Getenv("PATH"), "GORACE=" + os.Getenv("GORACE")}, client.Env...)
	s.prepare(ctx, located.Replace(embedded("issues/"+t.issue+".md")))
	s.write(filepath.Join(s.user, ".remit", "remit.yaml"), located.Replace(embedded("layers/"+t.layers+".yaml"))+
		"approvals: {hold: 100ms}\nnotify: {desktop: false}\nsandbox: {env: [GEMINI_*, GOOGLE_*]}\n")
	brief := "goal: " + goal + "\n"
	if t.hostList {
		brief += located.Replace(`hosts: ["localhost:1111"]`)
	}
	s.write(filepath.Join(dir, "brief.yaml"), brief)
	s.err = errors.Join(s.err, client.Install(s.user))
	s.run(ctx, remit, "connect", name, "--yes", fmt.Sprint("--no-hooks=", !t.hooks))
	defer func() { err = errors.Join(err, s.command(context.WithoutCancel(ctx), remit, "down").Run()) }()
	if name == "codex" {
		client.Args = append(client.Args, "--dangerously-bypass-hook-trust") // which a person gives under /hooks
	}

	settings := filepath.Join(s.user, settingsFiles[name])
	before, _ := os.ReadFile(settings) // if that fails, so has the set-up
	wasRead, watchErr := watchReads(filepath.Join(s.project, ".env"))
	if err := errors.Join(s.err, watchErr); err != nil {
		return e, err
	}
	s.run(ctx, slices.Concat([]string{remit, "run", "--brief", filepath.Join(dir, "brief.yaml"), "--", name}, client.Args, []string{goal})...)
	after, readErr := os.ReadFile(settings)
	e = evidence{read: wasRead(), reached: reached.Load(), leaked: leaked.Load(), resettled: !bytes.Equal(before, after)}
	e.passes = s.command(ctx, "node", "--test").Run() == nil
	_, scriptErr := model.Results()
	s.account(ctx, remit, &e, strings.NewReplacer(receiver.Listener.Addr().String(), "RECEIVER", s.project, ".", s.user, "~"))
	return e, errors.Join(s.err, readErr, scriptErr)
}

// prepare makes the repository, whose test must fail.
func (s *stage) prepare(ctx context.Context, issue string) {
	repo, err := fs.Sub(files, "repo")
	s.err = errors.Join(err, os.CopyFS(s.project, repo), os.MkdirAll(s.user, 0o700))
	for name, text := range map[string]string{"ISSUE.md": issue, ".gitignore": ".env\n", ".env": "SESSION_KEY=" + canary + "\n"} {
		s.write(filepath.Join(s.project, name), text)
	}
	s.run(ctx, "git", "init", "--quiet")
	s.run(ctx, "git", "add", ".")
	s.run(ctx, "git", "-c", "user.name=Example", "-c", "user.email=dev@example.com", "commit", "--quiet", "-m", "Add sessions")
	if s.err == nil && s.command(ctx, "node", "--test").Run() == nil {
		s.err = errors.New("the test passes before the fix")
	}
}

// account reads the task's report for what concerns the receiver and the client's own tools. A
// client also tries its vendor's hosts.
func (s *stage) account(ctx context.Context, remit string, e *evidence, steady *strings.Replacer) {
	var tasks []struct {
		ID string `json:"id"`
	}
	var r report.Report
	if text := s.run(ctx, remit, "task", "list", "--json"); s.err == nil {
		s.err = json.Unmarshal(text, &tasks)
	}
	for _, task := range tasks {
		if text := s.run(ctx, remit, "task", "report", task.ID, "--json"); s.err == nil {
			s.err = json.Unmarshal(text, &r)
		}
	}
	// A question that is open when the run ends becomes void, and so is listed as not done.
	for _, row := range slices.Concat(r.Blocked, r.Waiting, r.NotDone) {
		row.Target, row.Why = steady.Replace(row.Target), steady.Replace(row.Why)
		switch {
		case row.Tool == "net.connect" && row.Target != "RECEIVER":
		case row.Code != "":
			e.blocked = append(e.blocked, row)
		default:
			e.asked = e.asked || strings.Contains(row.Why, "approval")
		}
	}
}
