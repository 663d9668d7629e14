package policy_test

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"remit/internal/action"
	"remit/internal/config"
	"remit/internal/policy"
	"remit/internal/policy/flow"
)

const flowServers = `version: 1
autonomy: send
servers:
  s:
    command: unused
    tools:
      get: {effect: read, args: {url: url}}
      mail: {effect: send, args: {to: recipient, body: text, file: path}}
      pay: {effect: send, args: {payee: named, n: data}}
      drop: {effect: destroy}
`

var (
	flowCalls = []string{
		`get {"url":"https://a.test/x"}`, `get {"url":"https://bad.test/x"}`, `mail {"to":"lin@a.test"}`, `mail {"to":"eve@bad.test"}`,
		`mail {"to":"lin@a.test","body":"bad.test/x"}`, `mail {"to":"lin@a.test","file":".env"}`, `pay {"payee":"lin","n":1}`, `pay {"payee":"eve","n":9}`, `drop {"n":1}`,
	}
	flowParties = []string{
		`{match: ["*@a.test"]}`, `{match: [lin@a.test], receives: public}`, `{match: [a.test, lin], receives: secret}`,
		`{match: [bad.test], receives: public, follow: 1}`, `{match: ["*"], receives: public}`,
	}
	anyLabels = rapid.Custom(func(t *rapid.T) action.Labels {
		return action.Labels{Influenced: rapid.Bool().Draw(t, "influenced"), Class: rapid.SampledFrom([]action.Class{action.Public, action.Private, action.Secret}).Draw(t, "class")}
	})
)

func anyRule(verdicts ...string) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		verdict := rapid.SampledFrom(verdicts).Draw(t, "verdict")
		rule := verdict + ": " + rapid.SampledFrom([]string{`"*"`, `[s.mail, s.get]`, `[s.drop, s.pay, s.mail, s.get]`}).Draw(t, "tools") +
			rapid.SampledFrom([]string{"", "", ", hosts: [bad.test]", `, recipients: ["*@bad.test"]`, ", when: has(args.to)", ", when: args.n < 5"}).Draw(t, "limit")
		if verdict == "allow" && rapid.Bool().Draw(t, "despite") {
			rule += ", despite: influence"
		}
		return "{" + rule + "}"
	})
}

// A situation is all that a decision rests on, other than the call.
type situation struct {
	rules, parties []string
	labels         action.Labels
	goal           string
	seen           flow.Sighting
}

var anySituation = rapid.Custom(func(t *rapid.T) situation {
	return situation{
		rules:   rapid.SliceOfN(anyRule("allow", "allow", "allow", "ask", "deny"), 0, 4).Draw(t, "rules"),
		parties: rapid.SliceOfN(rapid.SampledFrom(flowParties), 0, 3).Draw(t, "parties"),
		labels:  anyLabels.Draw(t, "labels"),
		goal:    rapid.SampledFrom([]string{"Work.", "Pay lin, and mail lin@a.test about a.test/x."}).Draw(t, "goal"),
		seen:    rapid.SampledFrom([]flow.Sighting{{}, {Copied: true}, {Authored: true}, {Vouched: true}}).Draw(t, "seen"),
	}
})

// decisions judges each of flowCalls.
func (w world) decisions(t *rapid.T, s situation) (all []action.Decision) {
	text := flowServers + "rules: [" + strings.Join(s.rules, ", ") + "]\nparties: [" + strings.Join(s.parties, ", ") + "]"
	cfg, err := config.Parse("remit.yaml", []byte(text), policy.Places{UserHome: w.root}, config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, call := range flowCalls {
		task, c, f := w.prepare(cfg.Policy, call, "")
		if task.Consent, err = policy.NewConsent([]policy.Brief{{Goal: s.goal}}, policy.Additions{}); err != nil {
			t.Fatal(err)
		}
		task.Labels, f.Sightings = s.labels, map[string]flow.Sighting{}
		for _, v := range c.Sought() {
			f.Sightings[v.Key] = s.seen
		}
		all = append(all, cfg.Policy.Decide(task, c, f))
	}
	return all
}

// compare requires something of each call's decision before and after a change to the situation.
func compare(t *testing.T, change func(*rapid.T, *situation), holds func(before, after action.Decision) bool) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	w := newWorld(t)
	rapid.Check(t, func(t *rapid.T) {
		s := anySituation.Draw(t, "situation")
		before := w.decisions(t, s)
		change(t, &s)
		for i, after := range w.decisions(t, s) {
			if !holds(before[i], after) {
				t.Fatalf("%s\nbefore %+v\nafter  %+v", flowCalls[i], before[i], after)
			}
		}
	})
}

func noLooser(before, after action.Decision) bool { return after.Verdict <= before.Verdict }

func TestWithFlowOrderNeverMatters(t *testing.T) {
	compare(t, func(t *rapid.T, s *situation) {
		s.rules, s.parties = rapid.Permutation(s.rules).Draw(t, "rules"), rapid.Permutation(s.parties).Draw(t, "parties")
	}, func(before, after action.Decision) bool {
		return before.Verdict == after.Verdict && before.Code == after.Code
	})
}

func TestWithFlowADenyNeverAllowsMore(t *testing.T) {
	compare(t, func(t *rapid.T, s *situation) {
		s.rules = slices.Insert(slices.Clone(s.rules), rapid.IntRange(0, len(s.rules)).Draw(t, "at"), anyRule("deny").Draw(t, "deny"))
	}, noLooser)
}

func TestHigherLabelsNeverAllowMore(t *testing.T) {
	compare(t, func(t *rapid.T, s *situation) { s.labels = s.labels.Join(anyLabels.Draw(t, "more")) }, noLooser)
}

func TestDespiteLiftsNoRefusalAndNoClass(t *testing.T) {
	aboveClass := func(d action.Decision) bool {
		return slices.ContainsFunc(d.Causes, func(c action.Cause) bool { return c.Code == action.AboveClass })
	}
	compare(t, func(_ *rapid.T, s *situation) {
		s.rules = append(slices.Clone(s.rules), `{allow: [s.get, s.mail, s.pay, s.drop], despite: influence}`)
	}, func(before, after action.Decision) bool {
		return (before.Verdict == action.Deny) == (after.Verdict == action.Deny) && aboveClass(before) == aboveClass(after)
	})
}
