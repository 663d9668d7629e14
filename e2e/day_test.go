package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"remit/internal/testenv"
)

// dayTools gives each kind of line as one of Claude Code's tools, with a place for its text.
var dayTools = map[string][2]string{
	"$": {"Bash", `{"command":%s}`}, "read": {"Read", `{"file_path":%s}`}, "glob": {"Glob", `{"pattern":"**/*","path":%s}`},
	"grep": {"Grep", `{"pattern":"x","path":%s}`}, "write": {"Write", `{"file_path":%s,"content":"x"}`},
	"edit": {"Edit", `{"file_path":%s,"old_string":"x","new_string":"y"}`}, "fetch": {"WebFetch", `{"url":%s}`},
	"search": {"WebSearch", `{"query":%s}`}, "todo": {"TodoWrite", `{"todos":%s}`}, "agent": {"Agent", `{"prompt":%s}`},
}

func TestAnOrdinaryDayAsksFiveTimesAtMost(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{".env", ".env.example", "CLAUDE.md", ".mcp.json", "api/.env", "api/orders/store.go", "web/dist/index.html"} {
		w.write(name, "x")
	}
	text, err := os.ReadFile("testdata/day.txt")
	must(t, err)
	c, actions := w.coder("claude"), 0
	var asked []string
	for i, line := range strings.Split(strings.ReplaceAll(string(text), "\n\t", "\x00"), "\n") {
		kind, rest, _ := strings.Cut(strings.ReplaceAll(line, "\x00", "\n"), " ")
		switch tool, isCall := dayTools[kind]; {
		case kind == "prompt":
			w.answering(fmt.Sprintf(`{"hook_event_name":"UserPromptSubmit","session_id":"s%d","cwd":%s,"prompt":%s}`, i, toDoc(w.project), toDoc(rest)), "hook", "claude").ok()
		case isCall:
			actions++
			if verdict, reason := c.before(tool[0], fmt.Sprintf(tool[1], toDoc(rest))); verdict == "ask" {
				asked = append(asked, rest)
			} else if verdict != "" {
				t.Errorf("%s: %s", rest, reason)
			}
		}
	}
	t.Logf("%d actions, %d questions:\n%s", actions, len(asked), strings.Join(asked, "\n"))
	if actions < 200 || len(asked) > 5 || !strings.Contains(strings.Join(asked, "\n"), "git push") {
		t.Fail()
	}
}

// BenchmarkHookAgainstNode starts the two in turn, and reports the ratio of their times.
func BenchmarkHookAgainstNode(b *testing.B) {
	node, dir := testenv.Program(b, "node"), b.TempDir()
	env := []string{"HOME=" + dir, "REMIT_HOME=" + dir + "/h"}
	run := func(input, program string, args ...string) time.Duration {
		cmd, began := exec.Command(program, args...), time.Now()
		cmd.Dir, cmd.Env, cmd.Stdin = dir, env, strings.NewReader(input)
		must(b, cmd.Run())
		return time.Since(began)
	}
	defer run("", binary, "down")
	hook := func(event string) time.Duration {
		const call = `{"hook_event_name":%q,"session_id":"s","tool_name":"Bash","tool_input":{"command":"go test ./... 2>&1 | tail -5 > out.txt"}}`
		return run(fmt.Sprintf(call, event), binary, "hook", "claude")
	}
	hook("PostToolUse") // which starts the gateway
	var before, after, bare time.Duration
	for b.Loop() {
		before += hook("PreToolUse")
		after += hook("PostToolUse")
		bare += run("", node, "-e", "0")
	}
	b.ReportMetric(float64(before)/float64(bare), "before/node")
	b.ReportMetric(float64(after)/float64(bare), "after/node")
	b.ReportMetric(bare.Seconds()*1000/float64(b.N), "node-ms")
}
