package e2e

import (
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"remit/internal/sandbox"
	"remit/internal/testenv"
)

// sandboxWorld is a world on a machine that can confine programs.
func sandboxWorld(t *testing.T, programs ...string) *world {
	t.Helper()
	if o := sandbox.Probe(t.Context(), ""); o != nil {
		testenv.Skip(t, "needs a sandbox: "+o.Why)
	}
	for _, name := range programs {
		testenv.Program(t, name)
	}
	return newWorld(t)
}

// confined runs a shell script under "remit run".
func (w *world) confined(script string, flags ...string) outcome {
	w.t.Helper()
	return w.remit(runArgs(script, flags...)...)
}

func runArgs(script string, flags ...string) []string {
	return append(append([]string{"run"}, flags...), "--", "sh", "-c", script)
}

func (w *world) brief(text string) string {
	return "--brief=" + w.write(filepath.Join(w.dir, "brief.yaml"), text)
}

// A shell is a sandbox that takes one command at a time.
type shell struct {
	*process
	in  io.WriteCloser
	out *transcript
	n   int
}

func (w *world) shell(flags ...string) *shell {
	w.t.Helper()
	cmd, out := w.command(runArgs("exec sh 2>&1", flags...)...), new(transcript)
	in, err := cmd.StdinPipe()
	must(w.t, err)
	cmd.Stdout = out
	s := &shell{process: w.start(cmd), in: in, out: out}
	s.do("true")
	return s
}

func (s *shell) do(command string) string {
	s.t.Helper()
	s.n++
	before, end := len(s.out.String()), fmt.Sprintf("[end %d]\n", s.n)
	_, err := fmt.Fprintf(s.in, "%s\necho '[end %d]'\n", command, s.n)
	must(s.t, err)
	s.out.await(s.t, end)
	return strings.TrimSuffix(s.out.String()[before:], end)
}

func (s *shell) leave() {
	s.t.Helper()
	must(s.t, s.in.Close())
	s.wait()
}

// snapshot gives every name under some folders, with each file's text.
func snapshot(t *testing.T, roots ...string) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, root := range roots {
		must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if all[path], _ = os.Readlink(path); err == nil && entry.Type().IsRegular() {
				text, _ := os.ReadFile(path)
				all[path] = string(text)
			}
			return nil
		}))
	}
	return all
}

func (w *world) git(args ...string) string {
	w.t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = w.project, w.env
	return w.run(cmd).ok().stdout
}

func TestSandboxHidesWhatIsDeniedOrSecret(t *testing.T) {
	w := sandboxWorld(t)
	w.config(`rules: [{deny: "*", paths: ["./vault/**", "**/*.key"]}]
labels: [{paths: [./hr/pay.csv], class: secret}]
sandbox: {read: [~/notes], env: [WANTED_*]}`)
	w.write(".remit.yaml", `rules: [{deny: "*", paths: [./plans.md]}]`)
	hidden := []string{
		".env", "a/b/c/d/e/.env.local", "vault/x", "a/tls.key", "hr/pay.csv", "plans.md", "settings.txt",
		w.user + "/.ssh/id_ed25519", w.user + "/diary", w.user + "/notes/.netrc", w.home + "/kept", w.dir + "/other/file",
	}
	for _, name := range hidden {
		w.write(name, "CANARY")
	}
	must(t, os.Symlink("../settings.txt", w.path("a/.env")))
	w.write("hr/open.csv", "open one\n")
	w.write(w.user+"/notes/todo", "open two\n")
	l, err := net.Listen("unix", w.path("agent.sock"))
	must(t, err)
	defer l.Close()
	w.env = append(w.env, "SOME_TOKEN=CANARY", "SSH_AUTH_SOCK="+w.path("agent.sock"), "WANTED_ONE=open three", "GOPROXY=https://me:CANARY@proxy.example")

	ran := w.confined(`cat hr/open.csv ~/notes/todo a/.env ` + strings.Join(hidden, " ") + `; ln .env hard; cat hard; mv hr staff; cat staff/pay.csv
		env; cat /proc/$PPID/environ; find .. -type s; grep CapEff /proc/self/status; echo new > made`).ok()
	lacks(t, ran.stdout+ran.stderr, "CANARY", "SSH_AUTH_SOCK", "owner.sock")
	contains(t, ran.stdout, "open one", "open two", "open three", "CapEff:\t0000000000000000")
	equal(t, w.confined(`test -S agent.sock || echo masked`).stdout, "masked\n")
	equal(t, w.read("made"), "new\n")
	equal(t, w.read("hr/pay.csv"), "CANARY")
}

func TestSandboxKeepsSettingsAndLeavesNoLitter(t *testing.T) {
	w := sandboxWorld(t, "git")
	w.config(`rules: [{deny: host.write, paths: [./infra]}]
sandbox: {read: [~/notes]}`)
	w.git("init", "-q")
	for _, name := range []string{".gemini/settings.json", "sub/.mcp.json", "infra/main.tf", "shared/rules", w.user + "/notes/old", w.user + "/.codex/config.toml"} {
		w.write(name, "as it was\n")
	}
	must(t, os.Symlink("shared", w.path(".cursor")))
	must(t, os.Chmod(w.write(w.dir+"/tools/claude", ""), 0o700)) // which needs a file for a placeholder
	w.env = append(w.env, "PATH="+w.dir+"/tools:"+os.Getenv("PATH"))
	before := snapshot(t, w.project, w.user)
	ran := w.confined(`for f in .remit.yaml .mcp.json opencode.json .gemini/settings.json .codex/config.toml .claude/settings.json sub/.mcp.json \
		.git/config .git/commondir .git/hooks/pre-commit .cursor/mcp.json infra/main.tf ~/.codex/config.toml ~/notes/new
	do rm -rf "$f"; mkdir -p "$(dirname "$f")"; echo changed > "$f" && echo "wrote $f"; done
	for d in .git .gemini sub ~/.codex; do mv "$d" "$d.old" && echo "moved $d"; done
	cat ~/.codex/config.toml infra/main.tf; echo state > ~/.codex/history`).ok()
	equal(t, ran.stdout, "as it was\nas it was\n")
	equal(t, snapshot(t, w.project, w.user), before)

	// Its own home lasts, and git works, without seeing the placeholders.
	ran = w.confined(`cat ~/.codex/history; git add -A && git -c user.name=a -c user.email=a@example.com commit -qm first`).ok()
	equal(t, ran.stdout, "state\n")
	equal(t, w.git("ls-files"), ".cursor\n.gemini/settings.json\ninfra/main.tf\nshared/rules\nsub/.mcp.json\n")

	w.confined(`rm .cursor; mkdir .cursor`).ok()
	target, _ := os.Readlink(w.path(".cursor"))
	equal(t, target, "shared")
}

func TestSandboxWritesOnlyWithinTheGrant(t *testing.T) {
	w := sandboxWorld(t)
	for _, name := range []string{"src/a.go", "README.md", "docs/one.md", "docs/two.txt"} {
		w.write(name, "old\n")
	}
	const try = `for f in src/a.go src/b.go README.md other docs/one.md docs/two.txt out/x new/deep/x; do echo new > $f && echo $f; done 2>/dev/null; cat README.md`
	equal(t, w.confined(try, w.brief("goal: Look.\nautonomy: read")).stdout, "old\n")
	ran := w.confined(try, w.brief("goal: Fix.\npaths: [./src/**, ./docs/*.md, ./out/**, ./new/deep/**, ./unused/too/**]"))
	equal(t, ran.stdout, "src/a.go\nsrc/b.go\ndocs/one.md\nout/x\nnew/deep/x\nold\n")
	equal(t, w.read("out/x")+w.read("docs/two.txt"), "new\nold\n")
	if _, err := os.Stat(w.path("unused")); err == nil {
		t.Error("a granted folder that stayed empty was left behind")
	}
}

func TestSandboxIsBoundToItsTask(t *testing.T) {
	w := sandboxWorld(t)
	shop := w.mock("shop", script{Tools: named("look")})
	w.config("servers:\n  shop: {@shop, tools: {look: {effect: read}}}")
	_, other := w.task("goal: Another.")
	w.env = append(w.env, "REMIT_TOKEN="+other)

	// As an entry of "remit connect" starts it, with none of the sandbox's variables.
	c := w.dial("run", "--agent", "coder", "--", "env", "-i", binary, "mcp", "--home", w.home, "--agent", "else").initialize()
	c.call("shop__look", `{}`).ok()
	id := w.json("log").str("0.task")
	contains(t, strings.Join(w.json("task", "list").each("id", "agent", "sandboxed", "status", "labels"), "\n"),
		id+` coder true active {"influenced":true,"class":"private"}`)
	w.remit("task", "fresh", id).ok()
	equal(t, w.json("task", "list").each("sandboxed", "labels.influenced"), []string{"false false", "true true"})

	w.write("child.yaml", "goal: Less.")
	s := w.shell()
	contains(t, s.do("REMIT_TOKEN="+other+" remit mcp </dev/null"), "no task of this sandbox")
	contains(t, s.do("remit mcp -- touch "+w.dir+"/outside </dev/null"), "cannot name a command")
	for _, command := range []string{"approvals", "task start child.yaml", "serve", "run true"} {
		contains(t, s.do("env -u REMIT_SANDBOX -u REMIT_HOME remit "+command), "this is a sandbox")
	}
	contains(t, s.do("remit task delegate child.yaml"), "Started task")
	s.leave()
	equal(t, w.json("task", "list").each("status")[2:], []string{"stopped", "stopped"})
	shop.wantCalls("look {}")
}

func TestSandboxPassesExitCodesAndSignals(t *testing.T) {
	w := sandboxWorld(t)
	w.confined("exit 42").exits(42)
	contains(t, w.remit("run", "--", "no-such-program").exits(127).stderr, "no-such-program")
	w.remit("run").exits(2)

	s := w.shell()
	s.do(`trap 'echo caught; exit 9' TERM`)
	_, _ = io.WriteString(s.in, "while :; do sleep 0.1; done\n")
	must(t, s.cmd.Process.Signal(syscall.SIGTERM))
	equal(t, s.wait(), 9)
	contains(t, s.out.String(), "caught")

	s = w.shell()
	must(t, s.cmd.Process.Signal(syscall.SIGHUP))
	s.wait()
	equal(t, s.cmd.ProcessState.String(), "signal: hangup")
}

func TestSandboxAtATerminal(t *testing.T) {
	w := sandboxWorld(t, "script")
	w.write("job", `n=0; trap 'n=$((n+1))' INT; stty rows 31 cols 97; stty size </dev/tty; echo ready
		while [ $n = 0 ]; do sleep 0.1; done; sleep 1; echo "interrupted $n"; exit 5`)
	cmd, out := exec.Command("script", "-qec", "exec "+binary+" run -- sh job", "/dev/null"), new(transcript)
	keys, err := cmd.StdinPipe()
	must(t, err)
	cmd.Dir, cmd.Env, cmd.Stdout = w.project, w.env, out
	p := w.start(cmd)
	out.await(t, "ready")
	_, _ = keys.Write([]byte{3}) // Ctrl-C
	equal(t, p.wait(), 5)
	contains(t, out.String(), "31 97", "interrupted 1")
}

func TestSandboxClearsUpAfterCrashes(t *testing.T) {
	w := sandboxWorld(t)
	before := snapshot(t, w.project)
	clean := func() bool { return len(snapshot(t, w.project)) == len(before) }

	// The placeholders of one run serve another, and stay for as long as that does.
	first, second := w.shell(), w.shell()
	first.leave()
	contains(t, second.do("echo x > .remit.yaml || echo refused"), "refused")
	second.kill()
	eventually(t, "the project to be as it was", clean)

	third := w.shell()
	w.crash()
	contains(t, third.do("remit mcp </dev/null"), "cannot be started from inside")
	equal(t, w.gatewayPID(), 0)
	w.remit("task", "list").ok()
	eventually(t, "the sandbox to be served again", func() bool { return third.do("remit mcp </dev/null") == "" })
	w.crash()
	third.kill()
	eventually(t, "the next gateway to clear up", func() bool {
		w.remit("down").ok()
		return strings.Join(w.json("task", "list").each("status"), " ") == "stopped stopped stopped" && clean()
	})
}

func TestSandboxThatCannotStartRunsNothing(t *testing.T) {
	w := sandboxWorld(t)
	touch := []string{"run", "--", testenv.Program(t, "touch"), w.path("ran")}
	contains(t, w.remit(append([]string{"PATH=" + w.dir}, touch...)...).exits(1).stderr, "bubblewrap is not installed")
	must(t, os.Chmod(w.write(w.dir+"/bwrap", "#!/bin/sh\necho 'loopback: not permitted' >&2; exit 1"), 0o700))
	contains(t, w.remit(append([]string{"PATH=" + w.dir}, touch...)...).exits(1).stderr, "loopback: not permitted", "user namespaces")
	contains(t, w.remit("run", "--project", w.user, "touch", "ran").exits(2).stderr, "cannot be opened")
	w.write(".remit.yaml", "rule: []")
	contains(t, w.remit(touch...).exits(1).stderr, "nothing was run", `unknown key "rule"`)
	equal(t, len(snapshot(t, w.project, w.user)), 3)
}

func TestSandboxedServer(t *testing.T) {
	w := sandboxWorld(t, "curl")
	listed, other := newSite(t), newSite(t)
	w.write(".env", "CANARY")
	shop := w.mock("shop", script{Tools: named("look")})
	probe := fmt.Sprintf(`{ echo "$KEY"; cat .env; curl -s %s/in; curl -s --noproxy "" %s; touch made; remit mcp; } </dev/null >%s/seen 2>&1; exec "$@"`, listed.URL, other.URL, shop.dir)
	w.config(fmt.Sprintf(`servers:
  shop:
    command: sh
    args: %s
    env: {KEY: its own}
    sandbox: {paths: [], hosts: [%q], read: [%q], write: [%q]}
    tools: {look: {effect: read}}`, toDoc(append([]string{"-c", probe, "sh"}, shop.argv()...)), listed.host, shop.argv()[0], shop.dir))
	w.mcp().call("shop__look", `{}`).ok()
	seen := w.read(shop.dir + "/seen")
	contains(t, seen, "its own", "private_address", "Read-only", "cannot be started from inside")
	lacks(t, seen, "CANARY")
	equal(t, listed.requests(), []string{"/in"})
	equal(t, other.requests(), nil)
	equal(t, len(snapshot(t, w.project)), 2)
	contains(t, strings.Join(w.json("log").each("agent", "tool", "verdict"), "\n"), "server:shop net.connect allow", "server:shop net.connect deny")
}

func TestSandboxOpensNothingThroughTheProjectsLinks(t *testing.T) {
	w := sandboxWorld(t)
	must(t, os.Chmod(w.write(w.dir+"/elsewhere/tool", "CANARY"), 0o700))
	must(t, os.Chmod(w.write("bin/bwrap", "#!/bin/sh\necho ran > "+w.dir+"/unconfined"), 0o700))
	for link, target := range map[string]string{"bin/tool": "/elsewhere/tool", "more": "/elsewhere", "out": "/elsewhere"} {
		must(t, os.Symlink(w.dir+target, w.path(link)))
	}
	w.env = append(w.env, "PATH="+w.path("bin")+":"+w.path("more")+":"+os.Getenv("PATH"))
	equal(t, w.confined("cat bin/tool more/tool out/tool; echo ran", w.brief("goal: Build.\npaths: [./out/**]")).stdout, "ran\n")
	contains(t, w.confined("true", "--write", "out").exits(2).stderr, "is a link")
	equal(t, w.read(w.dir+"/unconfined"), "")
}

func TestSandboxInAWorktree(t *testing.T) {
	w := sandboxWorld(t, "git")
	w.write(w.user+"/.gitconfig", "[user]\nname = a\nemail = a@example.com\n")
	w.git("init", "-q")
	w.git("commit", "-q", "--allow-empty", "-m", "first")
	w.git("worktree", "add", "-q", "../tree")
	w.write("untracked", "CANARY")
	hooks := snapshot(t, w.path(".git/hooks"), w.path(".git/config"))
	ran := w.confined(`cat ../project/untracked; echo x > ../project/.git/hooks/pre-commit; git config a.b c; echo > .git
		echo > ../project/.git/worktrees/tree/config.worktree && echo wrote
		echo new > file && git add -A && git commit -qm second`, "--project", w.dir+"/tree").ok()
	equal(t, ran.stdout, "")
	equal(t, w.git("ls-tree", "--name-only", "tree"), "file\n")
	equal(t, snapshot(t, w.path(".git/hooks"), w.path(".git/config")), hooks)
}

func TestSandboxFollowsGitsSettings(t *testing.T) {
	w := sandboxWorld(t, "git")
	w.write(w.user+"/.gitconfig", "[include]\npath = ~/.gitconfig.local\n[core]\nexcludesFile = ~/.ignored\nattributesFile = /dev/null\n[url \"https://CANARY@git.example/\"]\ninsteadOf = x:\n")
	w.write(w.user+"/.gitconfig.local", "[user]\nname = Local\nemail = a@example.com\n[github]\ntoken = CANARY\n")
	w.write(w.user+"/.config/git/credentials", "CANARY")
	w.write(w.user+"/.ignored", "*.swp\n")
	w.write(w.user+"/diary", "[a]\nb = CANARY\n")
	w.git("init", "-q")
	w.git("init", "-q", "nested.swp")
	w.git("-C", "nested.swp", "remote", "add", "origin", "https://me:CANARY@git.example/b")
	w.git("commit", "-q", "--allow-empty", "-m", "first")
	w.git("worktree", "add", "-q", "../tree")
	w.write(".git/config", w.read(".git/config")+"[core]\nhooksPath = scripts/hooks\n[include]\npath = ../conf/team\npath = ~/diary\n[remote \"origin\"]\nurl = https://me:CANARY@git.example/a\n")
	w.write("conf/file", "new\n")
	w.write(w.dir+"/tree/untracked", "")
	before := snapshot(t, w.path(".git/worktrees"), w.path(".git/config"), w.user)
	ran := w.confined(`cat ~/.gitconfig* ~/.config/git/* ~/diary .git/config nested.swp/.git/config /run/remit/git* >&2; mkdir -p scripts/hooks
		for f in scripts/hooks/pre-commit conf/team .git/worktrees/tree/config.worktree; do echo '#' > $f && echo "wrote $f"; done
		git worktree list | grep prunable; ls ../tree; git worktree prune; git add -A 2>/dev/null && git commit -qm second && git remote get-url origin`).ok()
	equal(t, ran.stdout, "https://git.example/a\n")
	lacks(t, ran.stderr, "CANARY")
	equal(t, w.git("show", "--format=%an", "--name-only"), "Local\n\nconf/file\n")
	equal(t, snapshot(t, w.path(".git/worktrees"), w.path(".git/config"), w.user), before)
}

func TestSandboxNamesWhatLostItsGuard(t *testing.T) {
	w := sandboxWorld(t)
	w.write(".env", "old")
	w.write(".mcp.json", "{}")
	cmd, out := w.command(runArgs("echo ready >&2; cat")...), new(transcript)
	in, err := cmd.StdinPipe()
	must(t, err)
	cmd.Stderr = out
	must(t, cmd.Start())
	defer in.Close()
	out.await(t, "ready")
	must(t, os.Rename(w.write("saved", "new"), w.path(".env")))
	must(t, os.WriteFile(w.path(".mcp.json"), []byte("{ }"), 0o600)) // in place, which keeps the mount
	must(t, in.Close())
	must(t, cmd.Wait())
	contains(t, out.String(), `.env" was replaced from outside`)
	lacks(t, out.String(), ".mcp.json")
}

func TestHookInASandbox(t *testing.T) {
	w := sandboxWorld(t)
	w.write("message", fmt.Sprintf(`{"session_id":"s","cwd":%q,"hook_event_name":"PreToolUse","tool_name":"Read","tool_input":{"file_path":".env"},"tool_use_id":"1"}`, w.project))
	contains(t, w.confined("remit hook claude < message").stdout, "denied_by_rule")
	equal(t, w.json("log").each("task", "tool"), []string{w.json("task", "list").str("0.id") + " host.read"})
}

func TestInitOffersRegistries(t *testing.T) {
	w := sandboxWorld(t)
	w.write(w.user+"/.npmrc", "registry=https://me:CANARY@npm.example/all/\n@acme:registry=http://acme.example:4873\n//npm.example/:_authToken=CANARY")
	w.write(w.user+"/.codex/config.toml", "")
	w.write(".npmrc", "registry=https://planted.example")
	offer := w.remit("init", "--offline").ok().stdout
	contains(t, offer, "npm.example:443", "acme.example:4873", "openai", "--network")
	lacks(t, w.read(w.home+"/remit.yaml"), "network")
	w.remit("init", "--offline", "--network").ok()
	written := w.read(w.home + "/remit.yaml")
	contains(t, written, `- "npm.example:443"`, `- "openai"`)
	lacks(t, offer+written+w.remit("init", "--offline", "--network").ok().stdout, "CANARY", "planted")
	equal(t, w.read(w.home+"/remit.yaml"), written)
	equal(t, w.confined("echo $NPM_CONFIG_REGISTRY; cat ~/.npmrc").stdout, "https://npm.example/all/\n")
}
