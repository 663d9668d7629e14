//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"remit/internal/daemon"
)

// alive reports whether a process runs. One that has ended and waits to be reaped does not.
func alive(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ")
}

// living counts the mock's processes that still run.
func (m *mock) living() (n int) {
	for _, start := range m.received("started") {
		if pid, _ := strconv.Atoi(start.str("pid")); alive(pid) {
			n++
		}
	}
	return n
}

func TestStubbornChildrenAreGone(t *testing.T) {
	for name, end := range map[string]func(*world){
		"down":    func(w *world) { w.remit("down").ok() },
		"crash":   (*world).crash,
		"removed": func(w *world) { w.config("") },
	} {
		t.Run(name, func(t *testing.T) {
			w, shop, _ := shopWith(t, script{Stubborn: true}, "")
			shop.await("started", 2)
			equal(t, shop.living(), 2)
			if end(w); name != "down" { // down itself waits
				eventually(t, "the children to go", func() bool { return shop.living() == 0 })
			}
			equal(t, shop.living(), 0)
		})
	}
}

func TestAServerThatExitsIsStartedAgainAndNoWriteIsResent(t *testing.T) {
	_, shop, c := shopWith(t, script{Tools: []tool{{Name: "a"}, {Name: "save", Exit: true}}}, "")
	c.call("shop__save", `{}`).is("unconfirmed", "answer_lost")
	eventually(t, "the server to return", func() bool { return c.call("shop__a", `{}`).decision() == "" })
	shop.wantCalls(`save {}`, `a {}`)
}

func TestAWriteThatTimesOutIsUnconfirmed(t *testing.T) {
	_, shop, c := shopWith(t, script{Tools: []tool{{Name: "save", Block: true}}}, "timeout: 2s, ")
	contains(t, c.call("shop__save", `{}`).text(), "unconfirmed", "in time")
	shop.wantCalls(`save {}`)
}

func TestAServerThatDiesOfTheProbeIsStillUsed(t *testing.T) {
	_, shop, c := shopWith(t, script{Tools: named("a"), OldProbe: true}, "")
	c.call("shop__a", `{}`).ok()
	equal(t, len(shop.received("server/discover")), 1)
}

func TestAServerIsFoundOutsideTheClientsPath(t *testing.T) {
	w := newWorld(t)
	argv := w.mock("shop", script{Tools: named("a")}).argv()
	folder := filepath.Join(w.user, ".volta", "bin")
	must(t, os.MkdirAll(folder, 0o700))
	must(t, os.Symlink(argv[0], filepath.Join(folder, "shop-server")))
	must(t, os.Remove(filepath.Join(w.home, "environment")))
	w.config(fmt.Sprintf("servers:\n  shop: {command: shop-server, args: %s}", toDoc(argv[1:])))
	equal(t, w.dial("PATH=/nowhere", "mcp").initialize().tools(), []string{"shop__a"})
}

func TestRacingClientsShareOneGateway(t *testing.T) {
	w, shop, first := shopWith(t, script{Tools: named("a")}, "")
	first.kill()
	w.crash() // leaves its sockets behind
	var clients []*client
	for range 6 {
		clients = append(clients, w.dial("mcp"))
	}
	for _, c := range clients {
		c.initialize().call("shop__a", `{}`).ok()
	}
	equal(t, strings.Count(w.gatewayLog(), "the gateway is running"), 2)
	equal(t, len(shop.received("started")), 2)
}

func TestAServerInheritsNoSecrets(t *testing.T) {
	for _, starter := range []string{"mcp", "serve"} {
		t.Run(starter, func(t *testing.T) {
			w := newWorld(t)
			shop := w.mock("shop", script{})
			w.config("servers:\n  shop: {@shop, env: {OWN: mine}}")
			_, token := w.task("goal: Try things.")
			w.remit("down").ok()
			must(t, os.Remove(filepath.Join(w.home, "environment")))
			w.env = append(w.env, "OTHER_KEY=canary", "REMIT_TOKEN="+token)
			if starter == "serve" {
				w.serve()
			}
			w.mcp()
			env := shop.received("started")[0].str("env")
			contains(t, env, "OWN=mine", "HOME="+w.user, "PATH=")
			lacks(t, env, "canary", token, "REMIT_")
		})
	}
}

func TestAGatewayThatStartedByItselfLeavesWhenIdle(t *testing.T) {
	w, shop, c := shopWith(t, script{}, "")
	pid := w.gatewayPID()
	c.hangUp()
	equal(t, c.wait(), 0)
	eventually(t, "the gateway to leave", func() bool { return !alive(pid) })
	equal(t, shop.living(), 0)
}

func TestAQuestionOrAClientKeepsTheGateway(t *testing.T) {
	for _, reason := range []string{"question", "client"} {
		t.Run(reason, func(t *testing.T) {
			w, _ := asking(t, shortHold, tool{})
			c := w.mcp()
			pid := w.gatewayPID()
			if reason == "question" {
				c.call("shop__save", `{}`).pending()
				c.kill()
			}
			time.Sleep(daemon.Linger + 2*time.Second)
			equal(t, w.gatewayPID(), pid)
		})
	}
}

func TestServeTakesOverOnlyFromAnIdleGateway(t *testing.T) {
	w, shop := asking(t, shortHold, tool{})
	c := w.mcp()
	id := c.call("shop__save", `{}`).pending()
	contains(t, w.remit("serve").exits(1).stderr, "already running")
	c.hangUp()
	c.wait()
	p, _ := w.serve()
	equal(t, w.gatewayPID(), p.cmd.Process.Pid)
	equal(t, w.question(), id)
	w.remit("serve").exits(1)
	w.mcp()
	must(t, p.cmd.Process.Signal(syscall.SIGTERM))
	equal(t, p.wait(), 0)
	equal(t, shop.living(), 0)
}

func TestServeKeepsEditsToTheBaseEnvironment(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: named("a")})
	w.config("servers:\n  shop: {@shop}")
	file := w.home + "/environment"
	edited := w.read(file) + "\nBY_HAND=kept\n"
	w.write(file, edited)
	w.serve()
	w.mcp().tools()
	contains(t, string(shop.await("started", 1)[0]), "BY_HAND=kept")
	equal(t, w.read(file), edited)
}
