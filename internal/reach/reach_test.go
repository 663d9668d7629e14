package reach_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"remit/internal/config"
	"remit/internal/owner/api"
	"remit/internal/policy"
	"remit/internal/policy/contract"
	"remit/internal/reach"
)

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func input(t rapid.TB, text string) (reach.Input, *config.Config) {
	t.Helper()
	cfg, err := config.Parse("remit.yaml", []byte("version: 1\n"+text), policy.Places{}, config.Options{})
	must(t, err)
	return api.Describe(cfg), cfg
}

// ordinary has files, fetch and mail. A test adds tools to mail, and then keys.
const ordinary = `user: {id: mei, email: mei@corp.example}
servers:
  files: {command: x, profile: filesystem}
  web: {command: x, profile: fetch}
  memory: {command: x, profile: memory}
  mail: {url: "https://mail.example", tools: {send: {effect: send, args: {to: recipient, body: text}}, %s}}
%s`

func analyse(t *testing.T, tools, keys string) *reach.Report {
	in, _ := input(t, fmt.Sprintf(ordinary, tools, keys))
	return reach.Analyse(in, nil)
}

func guardOf(r *reach.Report, id string) string {
	if i := slices.IndexFunc(r.Paths, func(p reach.Path) bool { return p.ID == id }); i >= 0 {
		return r.Paths[i].Guard.String()
	}
	return "absent"
}

func TestGuards(t *testing.T) {
	const (
		allow  = "rules: [{allow: [mail.send, mail.x]}]\n"
		waive  = "rules: [{allow: [mail.send, mail.x], despite: influence}]\n"
		send   = "mail.send:recipient:private"
		fetch  = "web.fetch:fetched:private"
		repo   = `x: {effect: send, args: {repo: data}, destination: '"github:" + args.repo'}`
		record = "x: {effect: read, inject: {id: user.id}, returns: {class: public, trust: %s}}"
	)
	party := func(match string) string { return fmt.Sprintf("parties: [{match: [%q]}]\n", match) }
	for _, c := range []struct{ tools, keys, id, want string }{
		{"", "", send, "asks"},
		{"", "", "mail.send:recipient:secret", "denied"},
		{"", "", "mail.*:server:private", "vouched"},
		{"", "", "web.fetch:fetched:secret-as-private", "vouched"},
		{"", "rules: [{deny: mail.send}]", send, "absent"},
		{"", "rules: [{ask: web.fetch, hosts: ['*']}]", fetch, "asks"},
		{"", "mode: observe", send, "nothing"},
		{"", waive, send, "vouched"},
		{"", allow + party("*@corp.example"), send, "vouched"},
		{"", allow + party("lin@gmail.com"), send, "vouched"},
		{"", allow + party("*@gmail.com"), send, "nothing"},
		{"", allow + party("*@*.com"), send, "nothing"},
		{"", allow + party("*@*"), send, "nothing"},
		{"", allow + party("*"), send, "nothing"},
		// With no schema, an argument that has no role could name the stranger.
		{"", party("*@gmail.com") + "rules: [{allow: mail.send, recipients: ['*@corp.example']}]", "mail.send:argument:private", "nothing"},
		{"", "parties: [{match: ['*'], receives: public}]", fetch, "asks"},
		{"", party("*.corp.example"), fetch, "vouched"},
		{"", party("github.com/acme"), fetch, "vouched"},
		{"", party("github.com"), fetch, "nothing"},
		{"", party("*.github.io"), "files.write_file:quoted:private", "nothing"},
		{repo, allow + party("github:acme/*"), "mail.x:declared:private", "vouched"},
		{repo, allow + party("github:*"), "mail.x:declared:private", "nothing"},
		{"x: {effect: send, args: {to: data}}", allow, "mail.x:unmarked:private", "nothing"},
		{"x: {effect: send, args: {to: data}}", "", "mail.x:unmarked:private", "asks"},
		{"x: {effect: read, args: {pageUrl: data}}", "", "mail.x:unmarked:private", "nothing"},
		{"x: {effect: write, args: {line: command}}", "", "mail.x:command:private", "nothing"},
		{"x: {effect: write, args: {q: sql}}", "", "mail.x:destroy:influence", "nothing"},
		{"x: {effect: write, args: {who: named}}", allow, "mail.x:named:private", "vouched"},
		{"x: {effect: write, args: {who: named}}", waive, "mail.x:named:private", "nothing"},
		{"x: {effect: destroy}", allow, "mail.x:destroy:influence", "asks"},
		{"x: {effect: destroy}", waive, "mail.x:destroy:influence", "nothing"},
		{fmt.Sprintf(record, "trusted"), "", fetch + "-as-public-as-trusted", "nothing"},
		{fmt.Sprintf(record, "untrusted"), waive, send + "-as-public", "nothing"},
	} {
		keys := c.keys
		if c.tools == "" {
			keys = strings.ReplaceAll(keys, ", mail.x", "")
		}
		r := analyse(t, c.tools, keys)
		if got := guardOf(r, c.id); got != c.want || (r.Unguarded > 0) != (c.want == "nothing") {
			t.Errorf("with %s %s\n%s is %s, want %s; %d are unguarded", c.tools, keys, c.id, got, c.want, r.Unguarded)
		}
		for _, p := range r.Paths {
			if p.Why == "" || p.Fix == "" && p.Guard != reach.Denied {
				t.Errorf("%+v lacks a reason or a fix", p)
			}
		}
	}
}

func TestGrantCutsPathsAndDiffShowsIt(t *testing.T) {
	in, _ := input(t, fmt.Sprintf(ordinary, "", "parties: [{match: ['*']}]"))
	narrow, err := api.AnalyseBrief(in, &policy.Brief{Tools: []string{"files.read_*"}})
	must(t, err)
	wide, err := api.AnalyseBrief(in, &policy.Brief{Tools: []string{"files.read_*", "web.fetch"}})
	must(t, err)
	hosts, err := api.AnalyseBrief(in, &policy.Brief{Tools: []string{"files.read_*", "web.fetch"}, Hosts: []string{"go.dev"}})
	must(t, err)
	opened, closed := reach.Diff(narrow, wide), reach.Diff(wide, narrow)
	if len(narrow.Paths) != 0 || hosts.Unguarded != 0 || len(opened.Opened) != 1 || opened.Opened[0].ID != "web.fetch:fetched:private" ||
		len(closed.Closed) != 1 || closed.Closed[0].Was != reach.Nothing || len(opened.Untrusted) != 1 || closed.Opened != nil {
		t.Errorf("narrow %+v\nhosts %+v\nopened %+v\nclosed %+v", narrow.Paths, hosts.Paths, opened, closed)
	}
}

func TestNotes(t *testing.T) {
	in, _ := input(t, `servers:
  a:
    command: npx
    args: [-y, some-server@latest]
    env: {API_TOKEN: "${env:ONE}"}
    prefix: false
    tools: {tell: {effect: send, args: {"items[*].n": data}}, look: {effect: read}, gone: {effect: read}}
  b: {command: npx, args: [-y, other@1.2.3], env: {API_TOKEN: "${env:ONE}"}, prefix: false}
rules: [{deny: a.drop_*}]`)
	define := func(server string, schemas map[string]string) {
		s := in.Servers[server]
		s.Tools = map[string]reach.Definition{}
		for name, schema := range schemas {
			s.Tools[name] = reach.Definition{Tool: policy.Tool{Schema: contract.NewSchema([]byte(schema)), Hints: &policy.Hints{Destructive: true}}}
		}
		in.Servers[server] = s
	}
	define("a", map[string]string{
		"tell": `{"properties":{"items":{"items":{"$ref":"#/$defs/i"}}},"$defs":{"i":{"properties":{"n":{},"m":{}}}}}`,
		"look": `{"properties":{"customerId":{"type":"string"}}}`,
	})
	define("b", map[string]string{"look": `{}`, "execute_sql": `{"properties":{"query":{},"next":{"$ref":"#"}}}`})
	var got []string
	for _, n := range reach.Analyse(in, nil).Notes {
		got = append(got, strings.TrimSpace(fmt.Sprintln(n.Kind, n.Subject, n.Detail)))
	}
	want := `missing_tool a.gone a contract
missing_tool a.drop_* the rule deny a.drop_* (remit.yaml:10)
name_collision look a, b
annotation_conflict a.look the contract says read, the server destroy
universal_tool b.execute_sql free SQL
no_contract b.execute_sql
no_contract b.look
no_role a.look customerId
no_role a.tell items.m
identity_argument a.look customerId
no_key a.tell
no_preview a.tell
shared_credential b with a
unpinned_version a some-server@latest`
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), want)
	}
}

func TestManyToolsMakeFewOutlets(t *testing.T) {
	var tools []string
	for i := range 1500 {
		tools = append(tools, fmt.Sprintf("s%d: {effect: send, args: {to: recipient}}, r%d: {effect: read}", i, i))
	}
	r := analyse(t, strings.Join(tools, ", "), "")
	if len(r.Paths) < 3000 || len(r.Paths) > 6000 || len(r.Outlets()) > 10 || len(r.Mermaid()) > 5000 {
		t.Errorf("%d paths in %d outlets, and a graph of %d bytes", len(r.Paths), len(r.Outlets()), len(r.Mermaid()))
	}
}

func TestABrowserPostsToItsPages(t *testing.T) {
	for keys, want := range map[string][2]string{
		"":                      {"vouched", "asks"},
		"browser: {mode: skip}": {"vouched", "vouched"},
	} {
		in, _ := input(t, "servers: {web: {command: x, profile: playwright}}\n"+keys)
		r := reach.Analyse(in, nil)
		for i, tool := range []string{"web.browser_type", "web.browser_click"} {
			if got := guardOf(r, tool+":"+string(reach.ToPosted)+":private"); !strings.HasPrefix(got, want[i]) {
				t.Errorf("with %q, %s is guarded by %q, want %q", keys, tool, got, want[i])
			}
		}
	}
}
