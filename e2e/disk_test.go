package e2e

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"remit/internal/testenv"
)

// fill takes all the room on a small disk, and gives a way to return it.
func fill(t *testing.T, disk string, size int) (free func()) {
	path := filepath.Join(disk, "ballast")
	if err := os.WriteFile(path, make([]byte, size), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk did not fill: %v", err)
	}
	return func() { must(t, os.Remove(path)) }
}

func TestAFullDiskRefusesWritesAndLosesNothing(t *testing.T) {
	const size = 16 << 20
	testenv.SmallDisk(t, size, func(t *testing.T, disk string) {
		w := newWorld(t) // only Remit's home is on the small disk, so the server can always record a call
		shop := w.mock("shop", script{Tools: []tool{{Name: "pay"}, {Name: "slow", Block: true}}})
		w.config(ledgerConfig(`pay: {effect: send, args: {n: data}, key: [args.n]}, slow: {effect: send}`, "rules: [{ask: shop.slow}]"))
		home := filepath.Join(disk, "home")
		must(t, errors.Join(os.CopyFS(home, os.DirFS(w.home)), os.Chmod(home, 0o700)))
		w.home, w.env = home, append(w.env, "REMIT_HOME="+home)

		c := w.mcp()
		pay := func(n int) reply { return c.call("shop__pay", fmt.Sprintf(`{"n":%d}`, n)) }
		pay(0).ok()
		asked := c.call("shop__slow", `{}`).pending()
		w.remit("approve", asked).ok()
		slow := c.begin("shop__slow", `{}`)
		shop.await("tools/call", 2)

		free := fill(t, disk, size)
		for n := 1; n <= 20; n++ {
			contains(t, pay(n).denied("not_recorded").text(), "did not run", "disk")
		}
		shop.release() // its answer comes while nothing can be stored
		slow.wait().ok()
		shop.wantCalls(`pay {"n":0}`, `slow {}`)
		contains(t, w.remit("writes").ok().stdout, "w1", "w2")

		free()
		eventually(t, "the store to recover", func() bool { return pay(1).decision() == "" })
		equal(t, w.json("writes").each("state"), []string{"done", "done", "done"})
		equal(t, w.json("approvals", asked).str("0.state"), "done")

		// The gateway dies with the disk full, and is started again before there is room.
		free = fill(t, disk, size)
		pay(2).denied("not_recorded")
		c.kill()
		w.crash()
		if started := w.remit("writes"); started.code != 0 {
			t.Log(started.stderr)
			contains(t, started.stderr, "disk")
		}
		free()
		c = w.mcp()
		pay(1).is("duplicate", "already_ran")
		eventually(t, "the store to recover", func() bool { return pay(2).decision() == "" })
		shop.wantCalls(`pay {"n":0}`, `slow {}`, `pay {"n":1}`, `pay {"n":2}`)
		equal(t, w.json("writes").each("state"), slices.Repeat([]string{"done"}, 4))
		c.kill()
		w.wantWholeStore()
	})
}

// wantWholeStore verifies the audit log, stops the gateway, and has SQLite check every page and index.
func (w *world) wantWholeStore() {
	w.t.Helper()
	w.remit("log", "verify").ok()
	w.remit("down").ok()
	db, err := sql.Open("sqlite", filepath.Join(w.home, "remit.db"))
	must(w.t, err)
	defer db.Close()
	var finding string
	must(w.t, db.QueryRow("PRAGMA integrity_check").Scan(&finding))
	equal(w.t, finding, "ok")
}
