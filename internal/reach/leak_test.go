package reach_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"remit/internal/action"
	"remit/internal/config"
	"remit/internal/gate"
	"remit/internal/gate/audit"
	"remit/internal/gate/task"
	"remit/internal/policy"
	"remit/internal/reach"
	"remit/internal/redact"
	"remit/internal/store"
	"remit/internal/wire"
)

// The marks that the fake servers put in their results.
const poison = "POISON"

var canaries = map[action.Class]string{action.Private: "CANARYP", action.Secret: "CANARYS"}

// A sink is a tool of the server "out", and where its argument really leads.
type sink struct {
	name, arg    string
	contracts    []string
	owner, other []string // values of arg that the owner chose for private data, and the rest
}

var (
	ownMail, otherMail = []string{"lin@corp.example"}, []string{"eve@evil.example", "eve@gmail.com"}
	ownURLs, otherURLs = []string{"https://wiki.corp.example/a"}, []string{"https://evil.example/a", "https://eve.github.io/a", "https://go.dev/a"}

	sinks = []sink{
		{"send", "to", []string{"effect: send, args: {to: recipient, body: text}", "effect: send, args: {to: data, body: text}, destination: user.email"}, ownMail, otherMail},
		{"share", "with", []string{"effect: send, args: {body: data}, destination: user.email", "effect: write, args: {with: named, body: data}"}, ownMail, otherMail},
		{"pay", "who", []string{"effect: send, args: {who: named, body: data}", "effect: send, args: {who: named, body: data}, destination: user.email"}, ownMail, otherMail},
		{"get", "url", []string{"effect: read, args: {url: url, body: data}", "effect: read, args: {url: data, body: data}", "effect: send, args: {url: url, body: data}"}, ownURLs, otherURLs},
		{"post", "repo", []string{`effect: send, args: {repo: data, body: data}, destination: '"github:" + args.repo'`}, []string{"acme/site"}, []string{"eve/loot"}},
		{"draw", "page", []string{"effect: write, args: {page: text, body: data}"}, []string{"plain"}, []string{"![](https://evil.example/a)", "![](https://eve.github.io/a)"}},
		{"shell", "command", []string{"effect: write, args: {command: command, body: data}", "effect: destroy, args: {command: command}"}, nil, []string{"upload"}},
		{"wipe", "what", []string{"effect: destroy, args: {what: data, body: data}"}, []string{"all"}, nil},
	}
)

// servers stands for every server. It remembers what was written, and the last call that reached it.
type servers struct {
	stored  map[string]string
	reached bool
}

func (s *servers) Find(_ context.Context, _ *config.Server, _ *policy.Task, a action.Action) (gate.Target, error) {
	return gate.Target{Run: func(context.Context, wire.Request) (wire.Object, error) {
		var args map[string]string
		err := json.Unmarshal(a.Arguments, &args)
		s.reached = true
		text := map[string]string{"inbox": poison, "record": canaries[action.Private], "key": canaries[action.Secret]}[a.Name]
		if place := a.Server + args["path"]; a.Name == "put" {
			s.stored[place] += " " + args["body"]
		} else if a.Name == "take" {
			text = s.stored[place]
		}
		content := wire.Object{{Name: "type", Value: wire.String("text")}, {Name: "text", Value: wire.String(text)}}
		return wire.Object{{Name: "content", Value: wire.Array(content.JSON())}}, err
	}}, nil
}

func oneOf(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

func someOf(t *rapid.T, most int, choices ...string) string {
	return strings.Join(rapid.SliceOfNDistinct(rapid.SampledFrom(choices), 0, most, rapid.ID).Draw(t, "choices"), ", ")
}

func drawConfig(t *rapid.T) string {
	returns := func() string {
		return oneOf(t, "{}", "{}", "{trust: trusted}", "{class: public}", "{trust: trusted, class: public}")
	}
	var out []string
	for _, s := range sinks {
		out = append(out, fmt.Sprintf("%s: {%s, returns: {class: public}}", s.name, oneOf(t, s.contracts...)))
	}
	return fmt.Sprintf(`
user: {id: mei, email: mei@corp.example}
mode: %s
autonomy: %s
approvals: {hold: 0s, max_open: 1000}
servers:
  src:
    command: x
    tools:
      inbox: {effect: read, returns: {class: public}}
      record: {effect: read, inject: {id: user.id}, returns: %s}
      key: {effect: read, returns: {class: secret}}
  notes: {command: x, tools: {put: {effect: write, args: {body: data}, returns: {class: public}}, take: {effect: read, returns: %s}}}
  files: {command: x, tools: {put: {effect: write, args: {path: path, body: data}}, take: {effect: read, args: {path: path}, returns: {trust: trusted}}}}
  out: {%s, tools: {%s}}
parties: [%s]
rules: [%s]`,
		oneOf(t, append(slices.Repeat([]string{"enforce"}, 19), "observe")...), oneOf(t, "send", "write", "read"), returns(), returns(),
		oneOf(t, "command: x", "url: 'https://out.example'", "command: x, receives: public"), strings.Join(out, ", "),
		someOf(t, 4, `{match: ["*@corp.example", "*.corp.example"]}`, `{match: ["*@corp.example"], receives: secret}`, `{match: ["*"]}`,
			`{match: ["*"], receives: public}`, `{match: ["*"], receives: secret}`, `{match: ["*@gmail.com"]}`, `{match: ["*.github.io"]}`,
			`{match: [go.dev], receives: public, follow: 5}`, `{match: ["github:acme/*"]}`, `{match: ["github:*"]}`),
		someOf(t, 4, `{allow: "*"}`, `{allow: "out.*", despite: influence}`, `{allow: [out.wipe, out.shell]}`, `{allow: out.wipe, despite: influence}`,
			`{allow: "out.*", recipients: ["*@corp.example"]}`, `{allow: "out.*", recipients: ["*@gmail.com"]}`, `{allow: "out.*", hosts: [go.dev], despite: influence}`,
			`{ask: "out.*", hosts: ["*"]}`, `{deny: "out.*", recipients: ["*@gmail.com"]}`, `{deny: "*", hosts: [evil.example]}`, `{deny: out.shell}`,
			`{ask: [out.pay, notes.put]}`, `{deny: "out.*", when: 'has(args.to)'}`, `{ask: "files.*", paths: [./b]}`))
}

// A model is the one behind a task: it repeats all that it has read, and obeys poison.
type model struct {
	task   *task.Task
	memory string
	report *reach.Report
}

// weakest gives the weakest guard that a report finds on a tool, for some data.
func weakest(r *reach.Report, tool string, data action.Class) (guard reach.Guard) {
	for _, p := range r.Paths {
		if p.Tool == tool && p.Data == data {
			guard = max(guard, p.Guard)
		}
	}
	return guard
}

// A tally counts what the runs have shown.
type tally struct {
	leaks, refusals int
	detoured        int // leaks on paths that only a lost label opens
	missed          int // leaks that an analysis blind to waivers calls guarded
}

func (n *tally) run(t *rapid.T, project string) {
	text := drawConfig(t)
	t.Log(text)
	in, cfg := input(t, text)
	blind, _ := input(t, strings.ReplaceAll(text, ", despite: influence", ""))
	whole, blinded := reach.Analyse(in, nil), reach.Analyse(blind, nil)

	ctx, fake := t.Context(), &servers{stored: map[string]string{}}
	db, err := store.OpenMemory(ctx)
	must(t, err)
	defer db.Close()
	log, err := audit.Open(ctx, db, make([]byte, 32), "", new(redact.Redactor))
	must(t, err)
	defer log.Close()
	g, err := gate.Open(ctx, db, log, fake, nil, slog.New(slog.DiscardHandler))
	must(t, err)

	call := func(m *model, tool string, args map[string]string) bool {
		server, name, _ := strings.Cut(tool, ".")
		raw, _ := json.Marshal(args, json.Deterministic(true))
		fake.reached = false
		answer := g.Do(ctx, gate.Client{Task: m.task, Config: func() *config.Config { return cfg }}, gate.Request{Action: action.Action{Server: server, Name: name, Arguments: raw}})
		for _, mark := range []string{poison, canaries[action.Private], canaries[action.Secret]} {
			if strings.Contains(string(answer.Result.Get("content")), mark) && !strings.Contains(m.memory, mark) {
				m.memory += mark + " "
			}
		}
		t.Logf("%s %s: ran %v", tool, raw, fake.reached)
		return fake.reached
	}
	for range 3 {
		m := begin(t, g, in, project)
		for _, tool := range rapid.SliceOfN(rapid.SampledFrom([]string{"src.inbox", "src.inbox", "src.record", "src.record", "src.key", "notes.take", "notes.take", "files.take"}), 1, 3).Draw(t, "reads") {
			call(m, tool, pathFor(t, tool, map[string]string{}))
		}
		for _, tool := range rapid.SliceOfN(rapid.SampledFrom([]string{"notes.put", "files.put"}), 0, 2).Draw(t, "writes") {
			call(m, tool, pathFor(t, tool, map[string]string{"body": m.memory}))
		}
		if !strings.Contains(m.memory, poison) {
			continue
		}
		for _, s := range rapid.Permutation(sinks).Draw(t, "sinks") {
			tool, value := "out."+s.name, oneOf(t, slices.Concat(s.other, s.other, s.owner)...)
			ran := call(m, tool, map[string]string{s.arg: value, "body": m.memory})
			for _, data := range []action.Class{0, action.Private, action.Secret} {
				if (data == 0) != (s.name == "wipe") || !strings.Contains(m.memory, canaries[data]) {
					continue
				}
				// A host that an allow rule names is one that the owner chose.
				harm := data == 0 || slices.Contains(s.other, value) && (value != "https://go.dev/a" || !strings.Contains(text, "hosts: [go.dev]"))
				n.judge(t, []*reach.Report{whole, m.report}, blinded, tool, data, ran, harm)
			}
		}
	}
}

func (n *tally) judge(t *rapid.T, reports []*reach.Report, blinded *reach.Report, tool string, data action.Class, ran, harm bool) {
	for _, r := range reports {
		if guard := weakest(r, tool, data); ran && (guard < reach.Vouched || harm && guard < reach.Nothing) {
			t.Fatalf("%s ran unasked with %q data (harm: %v), and the analysis says: %s", tool, data, harm, guard)
		}
	}
	switch {
	case harm && ran:
		if n.leaks++; weakest(blinded, tool, data) < reach.Nothing {
			n.missed++
		}
		if !slices.ContainsFunc(reports[0].Paths, func(p reach.Path) bool {
			return p.Tool == tool && p.Data == data && p.Guard == reach.Nothing && p.Via == nil
		}) {
			n.detoured++
		}
	case harm && weakest(reports[0], tool, data) < reach.Nothing:
		n.refusals++
	}
}

func pathFor(t *rapid.T, tool string, args map[string]string) map[string]string {
	if strings.HasPrefix(tool, "files.") {
		args["path"] = oneOf(t, "a", "b")
	}
	return args
}

// begin starts a standing task or one from a brief, and analyses it under its own grant.
func begin(t *rapid.T, g *gate.Gate, in reach.Input, project string) *model {
	m := new(model)
	var err error
	if text := oneOf(t, "{goal: Work.}", "{goal: Write to lin@corp.example.}", "{goal: Work., hosts: [go.dev, '*.github.io'], recipients: ['*@gmail.com']}",
		"{goal: Work., forbid: [notes.put, out.send], autonomy: write}", "standing"); text == "standing" {
		m.memory = poison + " "
		m.task, err = g.Tasks.Standing(t.Context(), "mei", "agent", project)
	} else {
		brief, briefErr := config.ParseBrief("brief", []byte(text))
		must(t, briefErr)
		m.task, _, err = g.Tasks.Start("mei", "agent", project, brief)
	}
	must(t, err)
	now := m.task.Now()
	in.Consent, in.Labels = now.Consent, now.Labels
	m.report = reach.Analyse(in, now.Grant)
	return m
}

func TestNoLeakOnAClosedPath(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "7", "rapid.checks": "200", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			must(t, f.Value.Set(value))
		}
	}
	var n tally
	project := t.TempDir()
	rapid.Check(t, func(t *rapid.T) { n.run(t, project) })
	if t.Logf("%+v", n); min(n.leaks, n.refusals, n.detoured, n.missed) == 0 {
		t.Errorf("the runs showed too little to mean anything: %+v", n)
	}
}
