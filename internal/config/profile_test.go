package config

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/testenv"
)

func TestProfilesCompile(t *testing.T) {
	for _, name := range profileName("").Choices() {
		if c := parse(t, withServer("command: x, profile: "+name)); len(c.Warnings) > 0 {
			t.Errorf("%s: %q", name, c.Warnings)
		}
		p, err := loadProfile(name)
		if err != nil || p.WrittenAgainst == "" || len(p.Programs) == 0 || len(p.Tools) == 0 {
			t.Fatalf("%s is incomplete: %v", name, err)
		}
		for tool, spec := range p.Tools {
			if spec.Effect == 0 || spec.Returns.Trust == "" || spec.Returns.Class == 0 {
				t.Errorf("%s.%s leaves its effect or its result undeclared", name, tool)
			}
		}
	}
}

func TestProfilesCoverTheRealServers(t *testing.T) {
	testenv.Offline(t, []string{"mcp-server-filesystem", "mcp-server-memory", "playwright-mcp"}, compareWithRealServers)
}

func compareWithRealServers(t *testing.T) {
	for _, name := range []string{"filesystem", "memory", "playwright"} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			dir := t.TempDir()
			server := exec.CommandContext(ctx, "mcp-server-"+name, dir)
			if name == browserProfile {
				server = exec.CommandContext(ctx, "playwright-mcp")
			}
			server.Env = append(os.Environ(), "HOME="+dir)
			session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(ctx, &mcp.CommandTransport{Command: server}, nil)
			if err != nil {
				t.Fatal(err)
			}
			defer session.Close()
			p, err := loadProfile(name)
			if err != nil {
				t.Fatal(err)
			}
			unseen := maps.Clone(p.Tools)
			for tool, err := range session.Tools(ctx, nil) {
				if err != nil {
					t.Fatal(err)
				}
				spec, ok := unseen[tool.Name]
				delete(unseen, tool.Name)
				offered := slices.Sorted(slices.Values(arguments(tool.InputSchema, "")))
				if declared := slices.Sorted(maps.Keys(spec.Args)); !ok || !slices.Equal(declared, offered) {
					t.Errorf("%s takes %q; the profile has %q (listed: %t)", tool.Name, offered, declared, ok)
				}
				if name != browserProfile && tool.Annotations != nil && tool.Annotations.ReadOnlyHint == spec.Effect.Changes() {
					t.Errorf("the server disagrees that %s is a %s", tool.Name, spec.Effect)
				}
			}
			if len(unseen) > 0 {
				t.Errorf("the server has no %q", slices.Sorted(maps.Keys(unseen)))
			}
		})
	}
}

// arguments names the innermost values of a schema as a contract does.
func arguments(schema any, at string) (names []string) {
	object, _ := schema.(map[string]any)
	if items, _ := object["items"].(map[string]any); items["properties"] != nil {
		return arguments(items, at+"[*]")
	}
	properties, _ := object["properties"].(map[string]any)
	if at != "" {
		if len(properties) == 0 {
			return []string{at}
		}
		at += "."
	}
	for name, property := range properties {
		names = append(names, arguments(property, at+name)...)
	}
	return names
}
