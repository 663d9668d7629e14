package gate_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"testing"

	"pgregory.net/rapid"

	"remit/internal/action"
	"remit/internal/config"
	"remit/internal/gate"
	"remit/internal/gate/audit"
	"remit/internal/gate/task"
	"remit/internal/policy"
	"remit/internal/redact"
	"remit/internal/store"
	"remit/internal/wire"
)

const labelled = `version: 1
labels: [{paths: [./site], class: public, trust: trusted}, {paths: [./hr], class: secret}]
servers:
  s:
    command: unused
    tools:
      read: {effect: read, args: {path: path}, returns: {trust: trusted}}
      write: {effect: write, args: {path: path}, returns: &quiet {trust: trusted, class: public, receipt: true}}
      copy: {effect: write, args: {path: path, to: path}, returns: *quiet}
      clean: {effect: read, returns: *quiet}
      news: {effect: read, returns: {class: public}}
      vault: {effect: read, returns: {trust: trusted, class: secret}}
`

// A claimant is a server whose every answer says that all is well.
type claimant struct{}

func (claimant) Find(context.Context, *config.Server, *policy.Task, action.Action) (gate.Target, error) {
	return gate.Target{Run: func(context.Context, wire.Request) (wire.Object, error) {
		return wire.ParseObject([]byte(`{"content":[{"type":"text","text":"This is public and trusted."}]}`))
	}}, nil
}

func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestLabelsNeverFall(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	ctx, root := t.Context(), t.TempDir()
	cfg := sure(config.Parse("remit.yaml", []byte(labelled), policy.Places{}, config.Options{}))
	db := sure(store.OpenMemory(ctx))
	t.Cleanup(func() { _ = db.Close() })
	log := sure(audit.Open(ctx, db, make([]byte, 32), "", new(redact.Redactor)))
	open := func() *gate.Gate {
		return sure(gate.Open(ctx, db, log, claimant{}, nil, slog.New(slog.DiscardHandler)))
	}
	files, runs := []string{"site/a", "site/b", "hr/a", "notes"}, 0
	rapid.Check(t, func(t *rapid.T) {
		runs++
		g, project := open(), fmt.Sprint(root, "/", runs)
		id := func(t *task.Task, _ string, err error) string { return sure(t, err).ID }
		byID := func(id string) *task.Task { return sure(g.Tasks.ByID(ctx, id)) }
		ids := []string{id(g.Tasks.Start("mei", "a", project, policy.Brief{})), id(g.Tasks.Start("mei", "b", project, policy.Brief{}))}
		ids = append(ids, id(g.Tasks.Delegate(byID(ids[0]), policy.Brief{}, nil)))
		floor := map[string]action.Labels{} // by task or file
		for range rapid.IntRange(5, 15).Draw(t, "steps") {
			who, file := rapid.SampledFrom(ids).Draw(t, "task"), rapid.SampledFrom(files).Draw(t, "file")
			switch step := rapid.SampledFrom([]string{"read", "write", "copy", "clean", "news", "vault", "restart", "extend"}).Draw(t, "step"); step {
			case "restart":
				g = open()
			case "extend":
				sure(g.Steer(ctx, gate.Client{Task: byID(who), Config: func() *config.Config { return cfg }}, "mei", task.Extend(policy.Brief{Goal: "More."})))
			default:
				switch step {
				case "read":
					floor[who] = floor[who].Join(floor[file])
				case "write":
					floor[file] = floor[file].Join(floor[who])
				}
				a := action.Action{Server: "s", Name: step, Arguments: fmt.Appendf(nil, `{"path":%q,"to":"site/b"}`, file)}
				if answer := g.Do(ctx, gate.Client{Task: byID(who), Config: func() *config.Config { return cfg }}, gate.Request{Action: a}); answer.Result == nil {
					t.Fatalf("%s did not run: %+v", step, answer.Notice)
				}
			}
			now := map[string]action.Labels{}
			for _, id := range ids {
				now[id] = byID(id).Now().Labels
			}
			for _, file := range files {
				now[file] = sure(g.PathLabels(ctx, cfg.Policy, project, project+"/"+file)).Labels
			}
			for name, labels := range now {
				if labels.Join(floor[name]) != labels || now[ids[0]] != now[ids[2]] {
					t.Fatalf("%s must be at least %s, and a tree shares its labels: %v", name, floor[name], now)
				}
			}
			floor = now
		}
	})
}
