package edit

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"remit/internal/action"
	"remit/internal/config"
	"remit/internal/policy"
	"remit/internal/policy/contract"
)

var places = policy.Places{UserHome: os.TempDir(), Home: filepath.Join(os.TempDir(), "home")}

func party(match string) Change {
	return Change{Additions: policy.Additions{Parties: []policy.PartySpec{{Match: []string{match}}}}}
}

func everything(text string) Change {
	c := party("lin@example.com")
	c.Rules, c.Note = []policy.RuleSpec{{Allow: []string{"shop." + text}, When: `args.to == "a\\b"`, Despite: policy.Influence}}, "A note."
	c.Server, c.Contracts = "shop", []Contract{
		{Tool: "t" + text, Spec: contract.Spec{Effect: action.Send, Args: map[string][]contract.Role{"to": {contract.Recipient}}}, Notes: []string{text}},
		{Tool: "other", Spec: contract.Spec{Effect: action.Read}},
	}
	return c
}

const shop = "version: 1\nservers:\n  shop:\n    command: shop\n"

var layouts = []string{
	shop,
	shop + "    tools: {}\nparties: []\nrules: [] # none yet\n",
	shop + "    tools:\n      a:\n        effect: read\n        key:\n        - args.a\n  # 下一个\n  b: {command: b}\n",
	shop + "rules:\n- deny: '*'\n  paths: [\n    a,\n  ]\n  reason: |\n    Text.\n    # More.\n\n# Who.\nparties:\n    - match: a@b.example\n",
	shop + "rules: [ # mine\n  {deny: '*', paths: [a]} # why\n]\nparties: &all [{match: [a@b.example]}, ]\n",
	"%YAML 1.2\n---\n# Mine.\n" + shop + "...\n",
	"version: 1\nservers:\n  \"shop\": {command: \"商\\u5e97 \\\"{[\", env: {A: 'it''s {'}, tools: {a: {effect: read}}}\n",
	"version: 1\nservers: {a: {command: a}, shop: {command: shop, args: [\"${project}\"]}}\n",
	`{"version": 1, "servers": {"shop": {"command": "shop"}}, "rules": [{"deny": "*", "paths": ["a"]}]}` + "\n",
	"  version: 1\n  servers:\n      shop:\n          command: shop\n",
}

// holds reports whether every byte of part is in whole, in order.
func holds(whole, part string) bool {
	for i := 0; i < len(whole) && part != ""; i++ {
		part = strings.TrimPrefix(part, whole[i:i+1])
	}
	return part == ""
}

func TestEveryLayoutKeepsItsBytes(t *testing.T) {
	for _, layout := range layouts {
		for _, text := range []string{layout, strings.TrimSuffix(layout, "\n"), byteOrderMark + strings.ReplaceAll(layout, "\n", "\r\n")} {
			edited, err := everything("send").apply("remit.yaml", []byte(text), places)
			got := string(edited)
			if err != nil || !holds(got, text) || !strings.Contains(got, "lin@example.com") || got[0] != text[0] ||
				strings.HasSuffix(got, "\n") != strings.HasSuffix(text, "\n") ||
				strings.Contains(text, "\r") && strings.Count(got, "\r\n") != strings.Count(got, "\n") {
				t.Errorf("%q gave %v:\n%s", text, err, got)
			}
		}
	}
}

func TestEntriesGoBelowTheirOwnKind(t *testing.T) {
	const top, bottom = "version: 1\nparties:\n    - match: [a@b.example] # Ann\n", "\n# Rules come next.\nrules: []\n"
	got, err := party("c@d.example").apply("remit.yaml", []byte(top+bottom), places)
	if want := top + "    - {match: [\"c@d.example\"]}\n" + bottom; err != nil || string(got) != want {
		t.Fatalf("got %v:\n%s", err, got)
	}
	if again, err := party("c@d.example").apply("remit.yaml", got, places); err != nil || string(again) != string(got) {
		t.Fatalf("a second time, got %v:\n%s", err, again)
	}
}

func TestAnyTextStaysText(t *testing.T) {
	pieces := []string{`"`, "'", `\`, "\n", "\r", "\t", " #", ": ", "}", "]", "{", ",", "&a", "!", "- ", "\u202e", "\u2028", "\u0085", "\x1b", "中", "😀", "\U000e0041", "“", "x"}
	texts := rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6)
	for seed := range 300 {
		text := strings.Join(texts.Example(seed), "")
		edited, err := everything(text).apply("remit.yaml", []byte(layouts[seed%len(layouts)]), places)
		if err != nil || strings.ContainsAny(string(edited), "\u202e\x1b\U000e0041") {
			t.Fatalf("%q gave %v:\n%s", text, err, edited)
		}
	}
}

func saved(t *testing.T, text string, mode os.FileMode) (path string, inForce *config.Config) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "remit.yaml")
	inForce, err := config.Parse(path, []byte(shop), places, config.Options{})
	if err != nil || os.WriteFile(path, []byte(text), mode) != nil {
		t.Fatal("cannot write the config", err)
	}
	return path, inForce
}

func TestRefusalsLeaveTheFileAlone(t *testing.T) {
	const base = "version: 1\nservers:\n  a: &a\n    command: a\n    tools: &tools {x: {effect: read}}\n"
	for _, c := range []struct {
		text, why string
		mode      os.FileMode
	}{
		{shop + "rules: [", "mend it first", 0o600},
		{shop, "read-only", 0o400},
		{base + "  shop: {command: b, tools: *tools}\n", "alias", 0o600},
		{base + "  shop: {<<: *a}\n", "merge key", 0o600},
		{shop + "    tools: &tools {}\n  b: {command: b, tools: *tools}\n", "shared anchor", 0o600},
		{shop + "    tools: {other: {effect: write}}\n", "duplicate key", 0o600},
		{"\xff\xfev\x00e\x00r\x00s\x00i\x00o\x00n\x00:\x00 \x001\x00", "UTF-8", 0o600},
	} {
		path, inForce := saved(t, c.text, c.mode)
		err := everything("send").Save(path, inForce)
		if text, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), c.why) || string(text) != c.text {
			t.Errorf("want %q, got %v:\n%s", c.why, err, text)
		}
	}
	_, inForce := saved(t, shop, 0o600)
	if err := party("a@b.example").Save(filepath.Join(t.TempDir(), "remit.yaml"), inForce); err == nil {
		t.Error("the default took the place of a file that was removed")
	}
}

func TestConcurrentSavesThroughALink(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no such permissions, and links need a privilege")
	}
	target, inForce := saved(t, shop, 0o640)
	link := filepath.Join(t.TempDir(), "remit.yaml")
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	before, _ := os.Stat(target)
	var saves sync.WaitGroup
	for i := range 12 {
		saves.Go(func() {
			if err := party(fmt.Sprint(i, "@b.example")).Save(link, inForce); err != nil {
				t.Error(err)
			}
		})
	}
	saves.Wait()
	cfg, err := config.Load(target, places)
	after, _ := os.Stat(target)
	if leads, _ := os.Readlink(link); err != nil || len(cfg.Policy.Spec.Parties) != 12 || leads != target || after.Mode() != before.Mode() {
		t.Fatalf("got %v, a link to %q, and mode %v", err, leads, after.Mode())
	}
}
