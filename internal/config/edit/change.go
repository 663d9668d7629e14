// Package edit adds entries to remit.yaml, and removes servers. It inserts text or takes out whole
// lines, so every other byte that the owner wrote stays as it was.
package edit

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"remit/internal/config"
	"remit/internal/policy"
	"remit/internal/policy/contract"
	"remit/internal/term"
)

// A Change is what is to be added.
type Change struct {
	policy.Additions
	Note string // the comment above each party and rule

	Turn *Turn // in place of any entries

	Server    string
	Contracts []Contract // for tools of that server
}

// A Contract is a tool's effect and its arguments' roles, with the comment above them.
type Contract struct {
	Tool  string
	Spec  contract.Spec
	Notes []string
}

// An addition is entries for the list or mapping at the end of some keys.
type addition struct {
	path    []string
	list    bool
	entries []entry
}

// An entry is one line in flow style, which fits in a collection of either style.
type entry struct {
	notes []string
	text  string
}

func (c Change) additions() []addition {
	parties, rules := addition{path: []string{"parties"}, list: true}, addition{path: []string{"rules"}, list: true}
	tools := addition{path: []string{"servers", c.Server, "tools"}}
	notes := slices.Collect(strings.Lines(c.Note))
	for _, p := range c.Parties {
		parties.entries = append(parties.entries, entry{notes, braces(listed("match", p.Match), word("receives", p.Receives.String()))})
	}
	for _, r := range c.Rules {
		rules.entries = append(rules.entries, entry{notes, braces(
			listed("deny", r.Deny), listed("ask", r.Ask), listed("allow", r.Allow),
			listed("paths", r.Paths), listed("hosts", r.Hosts), listed("recipients", r.Recipients),
			listed("commands", r.Commands), quoted("when", r.When), word("despite", string(r.Despite)))})
	}
	network := addition{path: []string{"network"}, list: true}
	for _, host := range c.Network {
		network.entries, notes = append(network.entries, entry{notes, quote(host)}), nil
	}
	for _, t := range c.Contracts {
		var args []string
		for _, name := range slices.Sorted(maps.Keys(t.Spec.Args)) {
			var roles []string
			for _, role := range t.Spec.Args[name] {
				roles = append(roles, string(role))
			}
			if len(roles) != 1 {
				roles = []string{"[" + strings.Join(roles, ", ") + "]"}
			}
			args = append(args, word(quote(name), roles[0]))
		}
		tools.entries = append(tools.entries, entry{t.Notes, word(quote(t.Tool), braces(word("effect", t.Spec.Effect.String()), word("args", braces(args...)), listed("key", t.Spec.Key)))})
	}
	return slices.DeleteFunc([]addition{parties, rules, network, tools}, func(a addition) bool { return a.entries == nil })
}

// Lines gives the change as YAML, with each entry as it is written to the file.
func (c Change) Lines() (lines []string) {
	for _, a := range c.additions() {
		lines = append(lines, a.block("", defaultStep)...)
	}
	return lines
}

// block gives the addition in block style, under all of its keys.
func (a addition) block(indent, step string) (lines []string) {
	for _, key := range a.path {
		lines, indent = append(lines, indent+key+":"), indent+step
	}
	for _, e := range a.entries {
		if a.list {
			e.text = "- " + e.text
		}
		lines = append(lines, e.lines(indent)...)
	}
	return lines
}

func (e entry) lines(indent string) (lines []string) {
	for _, note := range e.notes {
		lines = append(lines, indent+"# "+term.Line(note))
	}
	return append(lines, indent+e.text)
}

func braces(pairs ...string) string {
	if pairs = slices.DeleteFunc(pairs, func(pair string) bool { return pair == "" }); len(pairs) == 0 {
		return ""
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// word gives a key with a value that is YAML already, or nothing if there is no value.
func word(key, value string) string {
	if value == "" {
		return ""
	}
	return key + ": " + value
}

func quoted(key, text string) string {
	if text == "" {
		return ""
	}
	return word(key, quote(text))
}

func listed(key string, texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	items := make([]string, len(texts))
	for i, text := range texts {
		items[i] = quote(text)
	}
	return word(key, "["+strings.Join(items, ", ")+"]")
}

// quote makes any text one YAML string, on one line and with nothing invisible. Go's escapes are YAML's too.
func quote(text string) string {
	switch {
	case term.Line(text) != text:
		return strconv.QuoteToASCII(text)
	case strings.ContainsAny(text, `"\`):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return `"` + text + `"`
}

// lacking leaves out the parties and rules that the config has already.
func (c Change) lacking(cfg *config.Config) Change {
	c.Parties, c.Rules = without(c.Parties, cfg.Policy.Spec.Parties), without(c.Rules, unplaced(cfg.Policy.Spec.Rules))
	c.Network = slices.DeleteFunc(slices.Clone(c.Network), func(entry string) bool {
		return slices.Contains(hosts(cfg.Policy.Spec.Network), config.NetworkHost(entry))
	})
	return c
}

func hosts(network []policy.NetworkSpec) (all []string) {
	for _, e := range network {
		all = append(all, e.Host)
	}
	return all
}

// led reports whether the config after differs from the one before by this change and nothing else.
func (c Change) led(before, after *config.Config) bool {
	want, got := before.Policy.Spec, after.Policy.Spec
	var added []string
	for _, entry := range c.Network {
		added = append(added, config.NetworkHost(entry))
	}
	if !grew(want.Parties, got.Parties, c.Parties) || !grew(unplaced(want.Rules), unplaced(got.Rules), c.Rules) ||
		!grew(hosts(want.Network), hosts(got.Network), added) {
		return false
	}
	want.Version, want.Parties, want.Rules, want.Network = got.Version, got.Parties, got.Rules, got.Network
	if len(c.Contracts) > 0 {
		server, tools := want.Servers[c.Server], map[string]contract.Spec{}
		for _, t := range c.Contracts {
			tools[t.Tool] = t.Spec
		}
		maps.Copy(tools, server.Tools) // a contract of the owner's is never replaced
		server.Tools, want.Servers = tools, maps.Clone(want.Servers)
		want.Servers[c.Server] = server
	}
	return reflect.DeepEqual(want, got) && reflect.DeepEqual(before.Servers, after.Servers) && before.Approvals == after.Approvals
}

// grew reports whether a list gained exactly these items, at either end.
func grew[T any](before, after, added []T) bool {
	return slices.EqualFunc(after, slices.Concat(before, added), same) || slices.EqualFunc(after, slices.Concat(added, before), same)
}

func without[T any](items, present []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		return slices.ContainsFunc(present, func(other T) bool { return same(item, other) })
	})
}

func same[T any](a, b T) bool { return reflect.DeepEqual(a, b) }

func unplaced(rules []policy.RuleSpec) []policy.RuleSpec {
	rules = slices.Clone(rules)
	for i := range rules {
		rules[i].Origin = ""
	}
	return rules
}
