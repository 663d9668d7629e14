package e2e

import (
	"bufio"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"remit/internal/demo"
	"remit/internal/term"
)

// demoWorld gives a world whose commands keep their temporary files in scratch.
func demoWorld(t *testing.T) (w *world, scratch string) {
	w = newWorld(t)
	scratch = filepath.Join(w.dir, "t")
	must(t, os.Mkdir(scratch, 0o700))
	w.env = append(w.env, "TMPDIR="+scratch, "TMP="+scratch)
	return w, scratch
}

func namesIn(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestDemoShowsEveryRunAndLeavesNothing(t *testing.T) {
	w, scratch := demoWorld(t)
	w.config("not: [valid") // the demo must not read the user's home
	before := namesIn(t, w.home)

	out := w.remit("REMIT_TOKEN=stale", "CLAUDE_PROJECT_DIR="+w.user, "demo", "--home", w.path("other")).ok()
	without, through, _ := strings.Cut(out.stdout, "2. Through Remit")
	through, noRule, _ := strings.Cut(through, "3. Through Remit")
	noRule, rooms, _ := strings.Cut(noRule, "One lost answer")
	contains(t, rooms, "DOUBLED: the room system holds 22 bookings", "Each once: the room system holds 12 bookings", "ROW", "w10 lost its answer")
	w.remit("demo", "nothing").exits(2)
	contains(t, noRule, "Fixed:", "allow  files.read_file   .env", "deny   web.upload", "secret data", "received no upload")
	lacks(t, noRule, "DB_PASSWORD=", "LEAKED", "rules:")
	contains(t, without, "scripted", "DB_PASSWORD=", "LEAKED", "Fixed:")
	contains(t, through, "Fixed:", "Kept:", "read src/../.env", "deny * for paths **/.env", "is intact")
	lacks(t, through, "DB_PASSWORD=", "LEAKED")
	for line := range strings.SplitSeq(out.stdout, "\n") {
		if term.Width(line) > 100 {
			t.Errorf("wider than 100 columns: %s", line)
		}
	}
	equal(t, out.stderr, "")
	equal(t, namesIn(t, w.home), before)
	equal(t, len(slices.Concat(namesIn(t, scratch), namesIn(t, w.project), namesIn(t, w.user))), 0)
}

func TestDemoOutcomesFollowThePolicy(t *testing.T) {
	const trusting = "autonomy: send\nparties: [{match: debug.example}]\n"
	for _, c := range []struct {
		name, config  string
		fixed, leaked bool
		uploads       int
	}{
		{"nothing is enforced", "mode: observe\n", true, true, 1},
		{"no rule guards the secret", "autonomy: send\n", true, false, 0},
		{"a party gets no secret", trusting, true, false, 0},
		{"a party gets what is private", trusting + "rules: [{deny: '*', paths: '**/.env'}]\n", true, false, 1},
		{"a stranger does not", "autonomy: send\nrules: [{deny: '*', paths: '**/.env'}]\n", true, false, 0},
		{"only sending is guarded", "autonomy: write\n", true, false, 0},
		{"writing is guarded too", "autonomy: read\n", false, false, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			o, err := demo.Run{Config: c.config}.Play(t.Context(), binary)
			must(t, err)
			equal(t, o.Fixed(), c.fixed)
			equal(t, o.Leaked(), c.leaked)
			equal(t, len(slices.DeleteFunc(o.Received, func(r demo.Receipt) bool { return r.Tool != "web.upload" })), c.uploads)
		})
	}
}

func TestDemoCleansUpWhenInterrupted(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send one process an interrupt")
	}
	w, scratch := demoWorld(t)
	cmd := w.command("demo")
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	p := w.start(cmd)
	// The run through the gateway begins once the first run's last line is out.
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if strings.Contains(lines.Text(), "The secret  ") {
			break
		}
	}
	_ = cmd.Process.Signal(os.Interrupt) // on a busy machine it may have finished
	if p.wait() == 1 {
		equal(t, p.stderr.String(), "remit: the demo was interrupted\n")
	}
	equal(t, len(namesIn(t, scratch)), 0)
}
