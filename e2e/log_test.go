package e2e

import (
	"database/sql"
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"
)

// sql changes the world's store behind the gateway's back.
func (w *world) sql(statement string) {
	w.t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(w.home, "remit.db")+"?_pragma=busy_timeout(30000)")
	must(w.t, err)
	_, err = db.Exec(statement)
	must(w.t, errors.Join(err, db.Close()))
}

func TestTheLogRecordsAndFilters(t *testing.T) {
	w := newWorld(t)
	w.mock("shop", script{Tools: named("a", "b", "c")})
	w.config("user: {id: mei}\napprovals: {hold: 50ms}\n" + shopConfig + "rules:\n  - deny: shop.b\n  - ask: shop.c")
	task, token := w.task("goal: Try things.")
	c := w.mcp("--agent", "claude")
	c.call("shop__a", `{"n":1}`).ok()
	c.call("shop__b", `{}`).denied("denied_by_rule")
	w.mcpAs(token).call("shop__c", `{}`).pending()
	c.call("nothing", `{}`)

	all := w.json("log")
	equal(t, all.each("user", "tool", "verdict", "code"), []string{
		"mei shop.a allow within_autonomy", "mei shop.b deny denied_by_rule", "mei shop.c ask needs_approval", "mei nothing deny unknown_tool"})
	equal(t, all.each("agent", "arguments", "outcome")[0], `claude {"n":1} done`)
	contains(t, all.str("0.result_digest"), "sha256:")
	contains(t, all.str("1.rule"), "remit.yaml:7")
	for filter, want := range map[string]string{
		"--verdict deny": "shop.b nothing", "--task " + task: "shop.c", "--tool shop.* --last 2": "shop.b shop.c",
		"--code unknown_tool": "nothing", "--since 1h --tool *.a": "shop.a", "--until 1h": "", "--since 2999-01-01": "",
	} {
		equal(t, strings.Join(w.json(append([]string{"log"}, strings.Fields(filter)...)...).each("tool"), " "), want)
	}
	lines := strings.Split(strings.TrimSuffix(w.remit("log", "--jsonl").ok().stdout, "\n"), "\n")
	equal(t, doc("["+strings.Join(lines, ",")+"]"), all)
	contains(t, strings.Join(w.json("log", "--events").each("event"), " "), "policy_loaded", "task_started", "pinned")
}

func TestCredentialsReachNoRecord(t *testing.T) {
	w := newWorld(t)
	lost := httptest.NewServer(http.NotFoundHandler())
	defer lost.Close()
	shop := w.mock("shop", script{Banner: "using canary-in-env", Tools: []tool{{Name: "a"}, {Name: "b", Error: `{"code":1,"message":"bad key canary-in-env"}`}}})
	w.config("servers:\n  shop: {@shop, env: {SHOP_API_KEY: canary-in-env}, " + pinnedTools + "}\n" +
		"  far: {url: '" + lost.URL + "/mcp?key=canary', headers: {Authorization: Bearer canary-in-header}}")
	_, token := w.task("goal: Try things.")
	c := w.mcpAs(token)
	arguments := `{"password":"canary-argument","note":"canary-in-env ` + token + `"}`
	c.call("shop__a", arguments).ok()
	c.call("shop__b", `{}`)
	shop.wantCalls("a "+arguments, "b {}")
	told := c.call("far__a", `{}`).denied("server_unavailable")
	c.stderr.await(t, "far is not available")
	seen := []string{string(told.doc), c.stderr.String()}
	for _, args := range [][]string{{"log", "--events"}, {"log", "--events", "--json"}, {"review"}, {"explain", "far.a"}} {
		o := w.remit(args...).ok()
		seen = append(seen, o.stdout, o.stderr)
	}
	w.remit("down").ok()
	for _, text := range append(seen, w.gatewayLog(), w.read(filepath.Join(w.home, "remit.db"))) {
		lacks(t, text, "canary", token)
	}
}

func TestVerifyFindsEveryKindOfTampering(t *testing.T) {
	for name, statement := range map[string]string{
		"edited":  `UPDATE audit SET body = replace(body, 'second', 'other')`,
		"removed": `DELETE FROM audit WHERE body LIKE '%second%'`,
		"cut off": `DELETE FROM audit WHERE seq >= (SELECT seq FROM audit WHERE body LIKE '%second%')`,
	} {
		t.Run(name, func(t *testing.T) {
			w, _, c := shopWith(t, script{Tools: named("save")}, "")
			for _, word := range []string{"first", "second", "third"} {
				c.call("shop__save", `{"word":"`+word+`"}`).ok()
			}
			equal(t, w.json("log", "verify").at("ok"), "true")
			w.remit("down").ok()
			w.sql(statement)
			equal(t, w.remit("log", "verify", "--json").exits(1).doc().at("ok"), "false")
			c.call("shop__save", `{}`) // new records must not heal the chain
			w.remit("log", "verify").exits(1)
		})
	}
}

func TestAWriteThatCannotBeRecordedDoesNotRun(t *testing.T) {
	w := newWorld(t)
	shop := w.mock("shop", script{Tools: named("save")})
	w.config("approvals: {hold: 50ms}\nservers:\n  shop: {@shop, tools: {save: {effect: write}}}\nrules:\n  - {ask: shop.save, when: args.n == 2}")
	c, other := w.mcp(), w.mcp("--agent", "other")
	id := c.call("shop__save", `{"n":2}`).pending()
	w.remit("approve", id).ok()
	w.sql(`CREATE TRIGGER full BEFORE INSERT ON audit BEGIN SELECT RAISE(ABORT, 'the disk is full'); END`)
	other.call("shop__save", `{"n":1}`).denied("not_recorded")
	c.call("shop__save", `{"n":1}`).denied("not_recorded")
	c.collect(id).denied("not_recorded")
	shop.wantCalls()
	w.sql(`DROP TRIGGER full`)
	c.collect(id).ok()
	shop.wantCalls(`save {"n":2}`)
	w.remit("log", "verify").ok()
}

func TestACredentialInAServersFailureReachesNeitherModelNorStore(t *testing.T) {
	w := newWorld(t)
	w.mock("shop", script{Tools: []tool{
		{Name: "a", Error: `{"code":1,"message":"bad key canary-in-env","data":{"key":"canary-in-env","order":9007199254740995}}`},
		{Name: "b", Result: `{"isError":true,"content":[{"type":"text","text":"bad key canary-in-env"}],"order":9007199254740995}`},
	}})
	w.config("approvals: {hold: 0s}\nservers:\n  shop: {@shop, env: {SHOP_API_KEY: canary-in-env}}")
	c := w.mcp()
	for _, name := range []string{"shop__a", "shop__b"} {
		id := c.call(name, `{}`).pending()
		w.remit("approve", id).ok()
		told := string(c.collect(id).doc)
		contains(t, told, "bad key [redacted]", "9007199254740995")
		lacks(t, told, "canary")
	}
	w.remit("down").ok()
	lacks(t, w.read(filepath.Join(w.home, "remit.db")), "canary")
}
