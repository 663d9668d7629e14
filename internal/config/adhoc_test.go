package config

import (
	"slices"
	"strings"
	"testing"
)

func TestCommandLines(t *testing.T) {
	c := parse(t, "version: 1\nservers: {memory: {command: x}}")
	for _, want := range []struct{ line, name, profile string }{
		{"npx -y @modelcontextprotocol/server-filesystem@2026.8.31 .", "filesystem", "filesystem"},
		{"cmd /c npx.cmd --yes @modelcontextprotocol/server-filesystem .", "filesystem", "filesystem"},
		{"node /a/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js", "filesystem", "filesystem"},
		{"/a/node_modules/.bin/mcp-server-filesystem .", "filesystem", "filesystem"},
		{"pnpm dlx @modelcontextprotocol/server-memory", "memory-2", "memory"},
		{"uvx --python 3.12 mcp-server-git==2025.1.14 --repository .", "git", "git"},
		{"uv --directory /a run mcp-server-git", "git", "git"},
		{"python3.12 -m mcp_server_fetch", "fetch", "fetch"},
		{"docker run -i --rm -e TOKEN --mount=a ghcr.io/github/github-mcp-server:v1@sha256:ab", "github", "github"},
		{`C:\bin\github-mcp-server.exe stdio`, "github", "github"},
		{"npx -y @other/mcp-server-filesystem", "mcp-server-filesystem", ""},
		{"npx weather@latest mcp-server-git", "weather", ""},
		{"docker run -i registry.test:5000/mcp/git:1", "git", ""},
		{"python3 /a/天气.v2.py", "天气-v2", ""},
		{"./host", "host-2", ""},
		{"...", "server", ""},
	} {
		next, s, err := c.WithCommand(strings.Fields(want.line), nil, "")
		if err != nil {
			t.Fatal(err)
		}
		if s.Name != want.name || s.Profile != want.profile || (next.spec.Servers[s.Name].Profile == nil) != (want.profile == "") {
			t.Errorf("%s gave %q with profile %q", want.line, s.Name, s.Profile)
		}
		if len(c.Servers) != 1 || len(c.spec.Servers) != 1 || next.Servers[s.Name] != s || next.Version == c.Version || next.Policy == c.Policy {
			t.Errorf("%s did not give a config of its own", want.line)
		}
	}
	if _, _, err := c.WithCommand(nil, nil, ""); err == nil {
		t.Error("an empty command was accepted")
	}
}

func TestAdHocServerIsNotExpanded(t *testing.T) {
	argv := []string{"x", "${env:A}", "~/a", "${other}"}
	_, s, err := parse(t, "version: 1").WithCommand(argv, map[string]string{"REMIT_TOKEN": "a", "API_KEY": "${project}"}, places.UserHome)
	if err != nil {
		t.Fatal(err)
	}
	s, err = s.Resolve(vars(t))
	if err != nil || !s.AdHoc || s.Prefix || !slices.Equal(s.Args, argv[1:]) || len(s.Env) != 1 || !slices.Equal(s.Secrets(), []string{"${project}"}) {
		t.Errorf("got %+v, %v", s, err)
	}
}
