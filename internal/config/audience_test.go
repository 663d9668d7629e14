package config_test

import (
	"strings"
	"testing"

	"remit/internal/config"
	"remit/internal/policy"
)

func TestAudience(t *testing.T) {
	const on = "forward_grant: true, "
	for _, c := range []struct{ keys, audience, fault string }{
		{keys: `command: x`},
		{keys: on + `command: x`, audience: "s"},
		{keys: on + `url: "https://u:${env:P}@Shop.Example:443/Mcp?key=${env:K}#a"`, audience: "https://shop.example/Mcp"},
		{keys: on + `url: "http://[::1]:8080/"`, audience: "http://[::1]:8080"},
		{keys: on + `url: "${env:U}", audience: shop`, audience: "shop"},
		{keys: on + `url: "${env:U}"`, fault: `add "audience"`},
		{keys: on + `url: "https://shop.example/${env:KEY}/mcp"`, fault: `add "audience"`},
		{keys: on + `command: x, audience: ""`, fault: "plain text"},
		{keys: on + `command: x, audience: "${env:A}"`, fault: "plain text"},
		{keys: `command: x, audience: shop`, fault: "forward_grant: true"},
		{keys: `url: "https://shop.example", headers: {Remit-Grant: x}`, fault: "itself"},
	} {
		cfg, err := config.Parse("remit.yaml", []byte("version: 1\nservers: {s: {"+c.keys+"}}"), policy.Places{}, config.Options{})
		if (err != nil) != (c.fault != "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%s: got the error %v, want %q", c.keys, err, c.fault)
		} else if err == nil && cfg.Servers["s"].Audience != c.audience {
			t.Errorf("%s: got %q, want %q", c.keys, cfg.Servers["s"].Audience, c.audience)
		}
	}
}
