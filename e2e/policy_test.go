package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestEffectsRulesAndHiddenTools(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: append(named("look", "save", "drop_store"), tool{Name: "claims", Extra: `"annotations":{"readOnlyHint":true}`})})
	w.config(`autonomy: read
approvals: {hold: 50ms}
servers:
  shop: {@shop, tools: {look: {effect: read}, save: {effect: write}}}
rules:
  - {allow: shop.save, when: args.n < 10}
  - {deny: shop.save, when: args.n == 5}
  - deny: shop.drop_store`)
	c := w.mcp()
	equal(t, c.tools(), []string{"shop__claims", "shop__look", "shop__save"})
	c.call("shop__look", `{"remit_reason":"why"}`).ok()
	c.call("shop__save", `{"n":1}`).ok()
	c.call("shop__save", `{"n":5}`).denied("denied_by_rule")
	c.call("shop__save", `{"n":10}`).pending()
	c.call("shop__claims", `{}`).pending()
	c.call("shop__drop_store", `{}`).denied("denied_by_rule")
	for _, name := range []string{"drop_store", "shop.drop_store", "shop__DROP_STORE", ""} {
		equal(t, c.call(name, `{}`).at("error.code"), "-32602")
	}
	for arguments, verdict := range map[string]string{`{"n":1}`: "allow", `{"n":5}`: "deny", `{"n":10}`: "ask"} {
		equal(t, w.json("explain", "shop.save", arguments).str("verdict"), verdict)
	}
	shop.wantCalls(`look {}`, `save {"n":1}`)
}

func TestBadArgumentsAreRefusedAndNeverRepaired(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: []tool{{Name: "save", Schema: `{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}`}}})
	w.config("servers:\n  shop: {@shop, tools: {save: {effect: write}}}")
	c := w.mcp()
	for _, arguments := range []string{`{}`, `{"n":"1"}`, `{"n":1,"n":2}`, `{"n":1,"n":2,"remit_reason":"x"}`, `{"n":1,"N":2}`, `{"n":1,"extra":2}`, `[1]`, `"n"`} {
		if r := c.call("shop__save", arguments); r.at("error") == "" {
			r.denied("invalid_arguments")
		}
	}
	// A server that ignores case, or takes the last of two keys, would run what was not judged.
	for _, second := range []string{`"Arguments":{"n":"x"}`, `"arguments":{"n":"x"}`, `"NAME":"other"`, `"argumentſ":{"n":"x"}`} {
		contains(t, c.request("tools/call", `{"name":"shop__save","arguments":{"n":1},`+second+`}`).str("error.code"), "-32")
	}
	c.write("not JSON")
	equal(t, c.await("", 1)[0].at("error.code"), "-32700")
	c.call("shop__save", `{"n":1}`).ok()
	shop.wantCalls(`save {"n":1}`)
}

func TestInjectionChecksAndLookups(t *testing.T) {
	w := newWorld(t)
	refund := tool{Name: "refund", Schema: `{"type":"object","properties":{"customer":{},"order":{},"amount":{}},"required":["customer","amount"]}`}
	shop := w.mock("shop", script{Tools: []tool{refund, {Name: "recall"}, {Name: "broken", Error: `{"code":1,"message":"no"}`},
		{Name: "order", Result: `{"content":[],"structuredContent":{"total":50,"note":"for policy only"}}`}}})
	w.config(`user: {id: mei}
servers:
  shop: {@shop, tools: {
    order: {effect: read, inject: {customer: user.id}},
    broken: {effect: read},
    recall: {effect: write, checks: [{lookup: {tool: broken}, require: "true"}]},
    refund: {effect: write, inject: {customer: user.id}, checks: [
      {lookup: {tool: order, args: {id: args.order}}, require: args.amount <= result.total, else: Too much.}]}}}`)
	c := w.mcp()
	lacks(t, string(c.request("tools/list", `{}`).doc), "customer")
	c.call("shop__refund", `{"order":7,"amount":5,"customer":"lin"}`).denied("invalid_arguments")
	shop.wantCalls()
	refused := c.call("shop__refund", `{"order":7,"amount":51}`).denied("check_failed")
	contains(t, refused.text(), "Too much.")
	lacks(t, string(refused.doc), "for policy only")
	c.call("shop__recall", `{}`).denied("check_failed")
	c.call("shop__refund", `{"order":7,"amount":50}`).ok()
	const lookup = `order {"id":7,"customer":"mei"}`
	shop.wantCalls(lookup, `broken {}`, lookup, `refund {"order":7,"amount":50,"customer":"mei"}`)
	equal(t, len(w.json("log", "--code", "lookup").items()), 3)
}

const fileTools = "tools: {get: {effect: read, args: {path: path}}, put: {effect: write, args: {path: path}}}"

func pathArgument(path string) string { return fmt.Sprintf(`{"path":%s}`, toDoc(path)) }

func TestPathRulesComparePlacesNotSpellings(t *testing.T) {
	w := newWorld(t)
	files := w.mock("files", script{Tools: named("get", "put")})
	w.config(`autonomy: read
approvals: {hold: 50ms}
servers:
  files: {@files, ` + fileTools + `}
rules:
  - {allow: files.put, paths: ["./site/**"]}
  - {deny: "*", paths: ["./shortcut/**"]}`)
	w.write("site/index.html", "")
	w.write("private/key", "")
	must(t, os.Symlink(w.user, w.path("site/link")))
	must(t, os.Symlink(w.path("private"), w.path("shortcut")))
	must(t, os.Symlink(w.path("private/key"), w.path("site/innocent")))
	c := w.mcp()
	for _, path := range []string{"./site-old/a", "./site/link/new.txt", "./site/link/deep/new.txt"} {
		c.call("files__put", pathArgument(path)).pending()
	}
	for _, path := range []string{"private/key", "shortcut/key", "site/innocent", w.path("private/new")} {
		c.call("files__get", pathArgument(path)).denied("denied_by_rule")
	}
	files.wantCalls()
	c.call("files__put", pathArgument("./site/new/a.txt")).ok()
	equal(t, len(files.calls()), 1)
}

func TestNoRuleOrModeOpensRemitsHome(t *testing.T) {
	for _, mode := range []string{"enforce", "observe"} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t)
			files := w.mock("files", script{Tools: named("get", "put", "undeclared")})
			w.config("mode: " + mode + "\nservers:\n  files: {@files, " + fileTools + "}\nrules:\n  - allow: [files.get, files.put, files.undeclared]")
			must(t, os.Symlink(w.home, w.path("link")))
			c := w.mcp()
			for _, name := range []string{"files__get", "files__put", "files__undeclared"} {
				c.call(name, pathArgument(filepath.Join(w.home, "remit.yaml"))).denied("protected")
			}
			c.call("files__get", pathArgument("link/remit.db")).denied("protected")
			c.call("files__put", pathArgument("../home/new")).denied("protected")
			c.call("files__put", pathArgument(w.dir)).denied("protected")
			c.call("files__put", pathArgument(binary)).denied("protected")
			files.wantCalls()
		})
	}
}

func TestObserveModeBlocksNothingAndSaysSo(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: named("a", "b")})
	w.config("mode: observe\nservers:\n  shop: {@shop, " + pinnedTools + "}\nrules:\n  - deny: shop.a\n  - ask: shop.b")
	c := w.mcp()
	equal(t, c.tools(), []string{"shop__a", "shop__b"})
	c.call("shop__a", `{}`).ok()
	c.call("shop__b", `{}`).ok()
	shop.wantCalls(`a {}`, `b {}`)
	c.stderr.await(t, "OBSERVE MODE")
	log := w.remit("log", "--json").ok()
	contains(t, log.stderr, "OBSERVE MODE")
	equal(t, log.doc().each("verdict", "mode", "outcome"), []string{"deny observe done", "ask observe done"})
	equal(t, w.json("approvals"), `[]`)
}
