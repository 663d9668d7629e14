package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const shopConfig = "servers:\n  shop: {@shop, " + pinnedTools + "}\n"

func TestABrokenConfigStopsTheStart(t *testing.T) {
	w := newWorld(t)
	for yaml, place := range map[string]string{"rulez: []": "remit.yaml:2:1", "rules:\n  - deny: [a, ": "remit.yaml:3:"} {
		w.config(yaml)
		for _, command := range []string{"serve", "mcp", "approvals"} {
			o := w.remit(command).exits(2)
			contains(t, o.stderr, place)
			equal(t, o.stdout, "")
		}
	}
	equal(t, w.gatewayPID(), 0)
}

func TestAReloadReachesConnectedClients(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: named("a", "b")})
	w.mock("more", script{Tools: named("c")})
	w.config(shopConfig)
	c := w.mcp()
	c.call("shop__a", `{}`).ok()
	w.config(shopConfig + "rules:\n  - deny: shop.a")
	c.await(toolsChanged, 1)
	equal(t, c.tools(), []string{"shop__b"})
	c.call("shop__a", `{}`).denied("denied_by_rule")
	w.config(shopConfig + "  more: {@more, " + pinnedTools + "}")
	c.await(toolsChanged, 2)
	c.call("more__c", `{}`).ok()
	shop.wantCalls(`a {}`)
	equal(t, len(shop.received("started")), 1)
	if versions := w.json("log").each("policy"); versions[0] == versions[1] || versions[1] == versions[2] {
		t.Fatalf("the log does not tell the policies apart: %v", versions)
	}
}

func TestABadReloadKeepsTheLastGoodPolicy(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: named("a", "b")})
	good := shopConfig + "rules:\n  - deny: shop.a"
	w.config(good)
	c := w.mcp()
	stillGuarded := func(told string) {
		t.Helper()
		c.stderr.await(t, told)
		contains(t, w.remit("approvals").ok().stderr, "last good policy", told)
		c.call("shop__a", `{}`).denied("denied_by_rule")
		c.call("shop__b", `{}`).ok()
	}
	w.config(shopConfig + "rulez:\n  - deny: shop.a")
	stillGuarded("remit.yaml:4:1")
	must(t, os.Remove(filepath.Join(w.home, "remit.yaml")))
	stillGuarded("no such file")
	w.config(good)
	equal(t, w.remit("approvals").ok().stderr, "")
	shop.wantCalls(`b {}`, `b {}`)
}

func TestAHalfSavedConfigThatACommandSawDoesNotStay(t *testing.T) {
	w := newWorld(t)
	w.mock("shop", script{Tools: named("a")})
	whole := shopConfig + "rules:\n  - deny: shop.a"
	w.config(whole)
	c := w.mcp()
	w.config(shopConfig)
	w.gatewayPID() // reads the config as any command does, and sooner than the file can settle
	w.config(whole)
	eventually(t, "the rule to return", func() bool { return len(c.tools()) == 0 })
}

func TestAConfigReadsTheSameHoweverItWasSaved(t *testing.T) {
	w := newWorld(t)
	files := w.mock("files", script{Tools: named("get", "put")})
	w.config("# 我的配置\nservers:\n  files: {@files, " + fileTools + "}\nrules:\n  - deny: files.get\n    paths: [./机密/**]\n    reason: 机密文件不能读")
	path := filepath.Join(w.home, "remit.yaml")
	w.write(path, "\uFEFF"+strings.ReplaceAll(w.read(path), "\n", "\r\n"))
	_, token := w.task("\uFEFFgoal: 总结订单\r\n")
	c := w.mcpAs(token)
	c.call("files__get", pathArgument("机密/工资.txt")).denied("denied_by_rule")
	c.call("files__get", pathArgument("公开/说明.txt")).ok()
	equal(t, len(files.calls()), 1)
	log := w.remit("log", "--events").ok()
	contains(t, log.stdout, "机密文件不能读", "总结订单")
	lacks(t, log.stdout+log.stderr, `\r`, "\r")
}
