package config

import (
	"strings"
	"testing"

	"remit/internal/policy"
)

func TestABrowserThatCouldNotBeGovernedIsRefused(t *testing.T) {
	for entry, want := range map[string]string{
		`url: "http://127.0.0.1:1/mcp"`:                         "must start a browser itself",
		`command: x, instance: shared`:                          "its own browser",
		`command: x, sandbox: true`:                             `remove "sandbox"`,
		`command: x, args: [--extension]`:                       "--extension",
		`command: x, args: ["--proxy-bypass=*"]`:                "--proxy-bypass",
		`command: x, env: {PLAYWRIGHT_MCP_CDP_ENDPOINT: "a:1"}`: "--cdp-endpoint",
	} {
		_, err := Parse("remit.yaml", []byte("version: 1\nservers: {web: {profile: playwright, "+entry+"}}"), policy.Places{}, Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
	for option, want := range map[string]string{"--headless": "playwright", "--extension": ""} {
		if got, err := (&Server{Command: "npx", Args: []string{"-y", "@playwright/mcp@latest", option}}).KnownProfile(); got != want || err != nil {
			t.Errorf("with %s, the profile is %q (%v), want %q", option, got, err, want)
		}
	}
}
