package edit

import (
	"strings"
	"testing"

	"remit/internal/action"
	"remit/internal/policy"
)

func TestATurnChangesOnlyTheToolsOwnWord(t *testing.T) {
	const head = "version: 1\nservers: {shop: {command: shop}}\n"
	places := policy.Places{UserHome: t.TempDir(), Home: t.TempDir()}
	// In each, § is a word that must turn from deny to allow.
	for name, test := range map[string]struct{ rules, fault string }{
		"flow":         {rules: `rules: [{deny: shop.drop}, {reason: "deny \"it\"", §: [shop.save]}, {deny: shop.other}]`},
		"CRLF":         {rules: "rules:\r\n  # deny: shop.save\r\n  - \"§\": shop.save # deny\r\n"},
		"twice":        {rules: "rules:\n  - §: shop.save\n  - §: [shop.save]\n"},
		"with a limit": {rules: "rules:\n  - {deny: shop.save, paths: [./a]}\n  - §: shop.save\n"},
		"in a list":    {"rules: [{deny: [shop.save, shop.drop]}]", "a wider rule would still win"},
		"a pattern":    {"rules: [{§: shop.save}, {ask: '*'}]", "a wider rule would still win"},
	} {
		t.Run(name, func(t *testing.T) {
			text := func(word string) string { return head + strings.ReplaceAll(test.rules, "§", word) }
			got, err := Change{Turn: &Turn{"shop.save", action.Allow}}.apply("remit.yaml", []byte(text("deny")), places)
			if test.fault != "" {
				if err == nil || !strings.Contains(err.Error(), test.fault) {
					t.Fatalf("got %v, want %q", err, test.fault)
				}
			} else if err != nil || string(got) != text("allow") {
				t.Fatalf("got %v and\n%s", err, got)
			}
		})
	}
}
