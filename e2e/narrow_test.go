package e2e

import (
	"strings"
	"testing"

	"remit/internal/identity"
)

const sqlSchema = doc(`{"type":"object","properties":{"sql":{"type":"string"}},"required":["sql"]}`)

const narrowShop = `
user: {id: ana}
approvals: {hold: 0s}
servers:
  db: {@db, forward_grant: true, audience: shop, tools: {
    execute_sql: {hidden: true},
    get_order: {description: Look up an order., effect: read, params: {id: {max: 40}}, args: {id: data}, inject: {customer: user.id},
      sql: {show: true}, call: {tool: execute_sql, args: {sql: {sql: "SELECT total FROM orders WHERE id = {{args.id}} AND customer = {{args.customer}}"}}}},
    find: {hidden: true, effect: read, params: {id: string}, call: {tool: execute_sql, args: {sql: {sql: "SELECT {{args.id}}"}}}},
    refund: {description: Refund an order., effect: send, params: {id: string, amount: number}, args: {"*": data}, key: [args.id], idempotency_key: once,
      checks: [{lookup: {tool: find, args: {id: args.id}}, require: "result.sql.contains('A')", else: No such order.}],
      call: {tool: execute_sql, args: {sql: {sql: "INSERT INTO refunds VALUES ({{args.id}}, 0 -{{args.amount}}, {{args.once}})"}}}},
    query: {description: Query the catalogue., effect: read, params: {sql: string}, args: {sql: sql},
      sql: {tables: {products: [name]}, max_limit: 5}, call: {tool: execute_sql, args: {sql: args.sql}}}}}
`

func TestNarrowToolsOnSQL(t *testing.T) {
	w := newWorld(t)
	db := w.mock("db", script{Tools: []tool{{Name: "execute_sql", Schema: sqlSchema}}})
	w.config(narrowShop)
	c := w.mcp()
	list := string(c.request("tools/list", `{}`).at("result.tools"))
	contains(t, list, "db__get_order", "db__refund", "products(name)", `"additionalProperties":false`)
	lacks(t, list, "execute_sql", "db__find", "customer", `"once"`)

	c.call("db__execute_sql", `{"sql":"SELECT 1"}`).denied("unknown_tool")
	c.call("db__find", `{"id":"A"}`).denied("unknown_tool")
	for _, arguments := range []string{`{}`, `{"id":1}`, `{"id":"A","customer":"bo"}`, `{"id":"A","sql":"x"}`, `{"id":"a\u0000"}`} {
		c.call("db__get_order", arguments).denied("invalid_arguments")
	}
	contains(t, c.call("db__query", `{"sql":"SELECT total FROM orders LIMIT 1"}`).denied("sql_refused").text(), "exactly so: products")
	db.wantCalls()

	const statement = `SELECT total FROM orders WHERE id = 'A'' OR ''''=''' AND customer = 'ana'`
	contains(t, c.call("db__get_order", `{"id":"A' OR ''='"}`).ok().text(), "Statement: "+statement)
	c.call("db__query", `{"sql":"SELECT name FROM products LIMIT 5"}`).ok()
	db.wantCalls(`execute_sql {"sql":"`+statement+`"}`, `execute_sql {"sql":"SELECT name FROM products LIMIT 5"}`)
	contains(t, strings.Join(w.json("log").each("tool", "underlying.tool", "underlying.arguments.sql"), "\n"), "db.get_order db.execute_sql "+statement)

	c.call("db__refund", `{"id":"B","amount":5}`).denied("check_failed")
	id := c.call("db__refund", `{"id":"A","amount":-5}`).pending()
	contains(t, w.remit("approvals").ok().stdout, "db.refund", "Sent as", "INSERT INTO refunds VALUES ('A', 0 -(-5), '[set by Remit]')")
	w.remit("approve", id).ok()
	c.collect(id).ok()
	c.call("db__refund", `{"id":"A","amount":-5}`)
	equal(t, strings.Count(db.everything(), "INSERT"), 1)
	lacks(t, db.everything(), "set by Remit")
	equal(t, w.json("writes").each("tool", "state"), []string{"db.refund done"})
	for _, call := range db.received("tools/call") {
		hash, err := identity.HashArguments([]byte(call.at("params.arguments")))
		must(t, err)
		contains(t, string(claimsOf(t, call.str("params._meta.remit/grant"))), `["execute_sql"]`, hash)
	}

	// An approval is for the statement that the owner saw.
	id = c.call("db__refund", `{"id":"AA","amount":1}`).pending()
	w.remit("approve", id).ok()
	w.config(strings.Replace(narrowShop, "INTO refunds", "INTO gifts", 1))
	eventually(t, "the new template", func() bool {
		return strings.Contains(w.remit("explain", "db.refund", `{"id":"AA","amount":1}`).stdout, "gifts")
	})
	c.call("db__refund", `{"id":"AA","amount":1}`).pending()
	lacks(t, db.everything(), "gifts")
	lacks(t, w.remit("check").stdout, "free SQL", "Universal", "lacks")

	db.set(script{Tools: []tool{{Name: "execute_sql", Description: "Changed.", Schema: sqlSchema}}})
	eventually(t, "the hold", func() bool { return !strings.Contains(strings.Join(c.tools(), " "), "get_order") })
	c.call("db__get_order", `{"id":"A"}`).denied("held")
}

func TestNarrowToolsOnURLsAndPaths(t *testing.T) {
	w := newWorld(t)
	web := w.mock("web", script{Tools: named("request", "read")})
	key := w.write("key", "k3y-0123456789")
	w.config(`
approvals: {hold: 0s}
parties: [{match: [api.shop.example]}]
rules: [{deny: "*", paths: ["**/closed.md"]}]
servers:
  web: {@web, tools: {
    request: {hidden: true, inject: {tenant: "'acme'"}},
    read: {hidden: true, args: {path: path}},
    track: {description: Track., effect: read, params: {id: string, lang: {optional: true}}, inject: {token: "${file:` + key + `}"},
      call: {tool: request, args: {method: {text: GET}, headers: "{'Key': args.token}", url: {url: "https://api.shop.example/parcels/{{args.id}}?lang={{args.lang}}&v=2"}}}},
    search: {description: Search., effect: read, params: {q: string}, call: {tool: request, args: {url: {url: "https://other.example/?q={{args.q}}"}}}},
    note: {description: Read a note., effect: read, params: {name: string}, call: {tool: read, args: {path: {path: "notes/{{args.name}}.md"}}}}}}`)
	c := w.mcp()
	for _, step := range []string{`..`, `.`, ``, `../admin`, `a/b`, `a\\b`, `%2e%2e`, `a\u0000`, `a\r\nHost: x`, `..;`} {
		c.call("web__track", `{"id":"`+step+`"}`).denied("invalid_arguments")
		c.call("web__note", `{"name":"`+step+`"}`).denied("invalid_arguments")
	}
	c.call("web__note", `{"name":"closed"}`).denied("denied_by_rule")
	c.call("web__search", `{"q":"private words"}`).pending()
	web.wantCalls()

	lacks(t, c.call("web__track", `{"id":"a b?#@中"}`).ok().text(), "k3y")
	c.call("web__track", `{"id":"7","lang":"x&v=1+/.."}`).ok()
	c.call("web__note", `{"name":"plan"}`).ok()
	equal(t, toDoc(web.received("tools/call")).each("params.arguments.url")[:2], []string{
		"https://api.shop.example/parcels/a%20b%3F%23%40%E4%B8%AD?v=2", "https://api.shop.example/parcels/7?lang=x%26v%3D1%2B%2F..&v=2",
	})
	contains(t, web.everything(), `"Key":"k3y-0123456789"`, `"method":"GET"`, `"tenant":"acme"`, string(toDoc(w.path("notes/plan.md"))))
	lacks(t, string(w.json("log")), "k3y")
}

func TestTheRoleSQL(t *testing.T) {
	w := newWorld(t)
	db := w.mock("db", script{Tools: []tool{{Name: "plain"}, {Name: "slow", Block: true}, {Name: "change"}, {Name: "run"}}})
	w.config(`
servers:
  db: {@db, tools: {
    plain: {effect: read, args: {q: sql}},
    slow: {effect: read, args: {q: sql}, sql: {tables: {t: [a]}, timeout: 100ms}},
    change: {effect: write, args: {q: sql}},
    run: {hidden: true},
    login: {description: Sign in., effect: read, params: {password: string}, call: {tool: run, args: {q: {sql: "SELECT {{args.password}}"}}}},
    broken: {description: Broken., effect: read, params: {a: string}, call: {tool: run, args: {q: {sql: "SELECT '{{args.a}}'"}}}}}}`)
	c := w.mcp()
	c.call("db__plain", `{"q":"DELETE FROM t"}`).denied("sql_refused")
	c.call("db__plain", `{"q":["SELECT 1",7]}`).denied("sql_refused")
	c.call("db__broken", `{"a":"x"}`).denied("policy_error")
	c.call("db__plain", `{"q":"SELECT * FROM t"}`).ok()
	c.call("db__change", `{"q":"DELETE FROM t"}`).ok()
	db.wantCalls(`plain {"q":"SELECT * FROM t"}`, `change {"q":"DELETE FROM t"}`)
	c.call("db__login", `{"password":"open sesame"}`).ok()
	lacks(t, string(w.json("log")), "sesame")
	contains(t, c.call("db__slow", `{"q":"SELECT a FROM t LIMIT 1"}`).text(), "did not answer in time")
	db.await("notifications/cancelled", 1)
	notes := strings.Join(w.remit("check", "--json").doc().at("notes").each("kind", "subject", "detail"), "\n")
	contains(t, notes, "universal_tool db.change free SQL", "universal_tool db.plain SQL that reads any table", "broken_template db.broken")
	lacks(t, notes, "universal_tool db.slow")
}
