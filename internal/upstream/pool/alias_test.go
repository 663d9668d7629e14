package pool

import (
	"regexp"
	"strings"
	"testing"
)

func TestAliasesAreValidAndDistinct(t *testing.T) {
	valid, long := regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`), strings.Repeat("x", 70)
	names := []string{"a", "a_", "_a", "a__b", "b", "orders/v2.get", "orders_v2_get", "查询", "删除", long, long + "y"}
	seen := map[string]bool{}
	for _, server := range names {
		for _, name := range names {
			alias := Alias(server, name)
			if !valid.MatchString(alias) || seen[alias] || name != server && strings.HasPrefix(alias, Prefix(name)) {
				t.Errorf("%s of %s is %q", name, server, alias)
			}
			seen[alias] = true
		}
	}
	if got := Alias("files", "read_file"); got != "files__read_file" {
		t.Errorf("got %q", got)
	}
}
