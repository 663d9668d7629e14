package config

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"remit/internal/action"
	"remit/internal/policy"
	"remit/internal/policy/scope"
)

var places = policy.Places{UserHome: absolute("/home/mei"), Home: absolute("/home/mei/.remit"), Binary: absolute("/bin/remit")}

func absolute(path string) string {
	return filepath.VolumeName(os.TempDir()) + filepath.FromSlash(path)
}

func parse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse("remit.yaml", []byte(text), places, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// withServer gives a file whose one server, s, has the keys given.
func withServer(keys string) string { return "version: 1\nservers:\n  s: {" + keys + "}\n" }

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestExample(t *testing.T) {
	c, err := Load(filepath.Join("testdata", "remit.yaml"), places)
	if err != nil {
		t.Fatal(err)
	}
	files := c.Servers["files"]
	if c.Default || c.Policy == nil || c.User.ID != "mei" || c.Approvals != defaultApprovals ||
		!files.Prefix || files.Instance != PerProject || files.Args[2] != "${project}" {
		t.Errorf("got %+v with %+v", c, files)
	}
	shop := c.spec.Servers["shop"]
	if !shop.Remote || shop.Tools["create_refund"].Checks[0].Lookup.Tool != "get_order" || c.spec.Servers["files"].Profile == nil {
		t.Errorf("policy was given %+v", c.spec.Servers)
	}
	if origin := c.spec.Rules[1].Origin; origin != "remit.yaml:40" {
		t.Errorf("the second rule is from %s", origin)
	}
}

func TestServerKeys(t *testing.T) {
	c := parse(t, withServer("command: x, prefix: false, timeout: 2m, sampling: true, elicitation: true, on_change: keep, annotations: trust, instance: task"))
	s, spec := c.Servers["s"], c.spec.Servers["s"]
	if s.Prefix || s.Timeout != 2*time.Minute || !s.Sampling || !s.Elicitation || !s.KeepOnChange || s.Instance != PerTask ||
		!spec.TrustAnnotations || !spec.Sampling || !spec.Elicitation || spec.Remote {
		t.Errorf("got %+v and %+v", s, spec)
	}
	if parse(t, "version: 1\nservers: {文件_2: {command: x}}").Servers["文件_2"] == nil {
		t.Error("a Chinese name was lost")
	}
	if _, err := Parse("f", []byte(withServer("profile: git")), places, Options{Unbound: true}); err != nil {
		t.Errorf("an unbound server: %v", err)
	}
}

func TestWarningsHaveTheirPlace(t *testing.T) {
	c := parse(t, withServer("command: x, profile: git")+"rules:\n  - deny: s.git_psuh\n")
	if len(c.Warnings) != 1 || !strings.HasPrefix(c.Warnings[0], "remit.yaml:5:5: ") {
		t.Errorf("got %q", c.Warnings)
	}
}

func TestVersionFollowsTheCleanedText(t *testing.T) {
	plain := parse(t, "version: 1\n").Version
	if len(plain) != 12 || parse(t, "\ufeffversion: 1\r\n").Version != plain || parse(t, "version: 1\nautonomy: read\n").Version == plain {
		t.Errorf("version %q does not follow the text", plain)
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"":                                             `1:1: the key "version" is missing`,
		"version: 2":                                   "1:1: this Remit reads version 1",
		"version: 1\nrule: []":                         `2:1: unknown key "rule"; did you mean "rules"?`,
		"version: 1\nautonomy: destroy":                "use read, compute, write or send",
		"version: 1\napprovals: {expire: 0}":           `2:13: "expire" must be more`,
		"version: 1\napprovals: {max_open: 0}":         "at least 1",
		"version: 1\nservers: {a.b: {}}":               "only letters",
		"version: 1\nservers: {host: {}}":              "Remit's own",
		"version: 1\nrules:\n- deny: '*'\n  when: 1 +": "remit.yaml:4:3: ",

		"version: 1\nnetwork: [antropic]":                                    "2:11: \"antropic\" is neither a host",
		"version: 1\nnetwork: [a.test/docs]":                                 "has no path",
		"version: 1\nnetwork: [{host: '*.a.test', credential: KEY}]":         "without a wildcard",
		"version: 1\nnetwork: [{host: a.test, credential: {value: canary}}]": `needs "env"`,
		"version: 1\nsandbox: {read: ['~/*.txt']}":                           "has a wildcard",
		"version: 1\nsandbox: {env: [A=canary]}":                             "with no value",
		withServer("command: x, instance: shared, sandbox: true"):            "belongs to one project",
		withServer("command: x, sandbox: {hosts: ['a*b']}"):                  "a host pattern looks like",
		withServer("url: 'http://a.test', sandbox: true"):                    "only for a server with a command",

		withServer(""): `3:3: server "s" needs a "command" or a "url"`,
		withServer("command: x, url: 'http://a.test'"):     "not both",
		withServer("command: ''"):                          "is empty",
		withServer("command: x, headers: {A: b}"):          "only for a server with a url",
		withServer("url: 'http://a.test', cwd: x"):         "only for a server with a command",
		withServer("url: 'ftp://a.test?key=canary'"):       "http:// or https://",
		withServer("url: 'http://a b/?key=canary'"):        "http:// or https://",
		withServer("command: x, timeout: 0"):               "more than 0",
		withServer("command: x, profile: web"):             "use one of fetch, filesystem, git, github, memory",
		withServer("command: x, sandbox: maybe"):           `write true or false`,
		withServer("command: x, env: {remit_token: a}"):    "REMIT_TOKEN",
		withServer("command: x, env: {A=canary: a}"):       "not a variable's name",
		withServer("command: x, args: [a, '${canary}']"):   "3:29: unknown ${…} form",
		withServer("command: '${env:A'"):                   "unknown ${…} form",
		withServer("command: '${env:A:-canary}'"):          "unknown ${…} form",
		withServer("command: x, instance: shared, cwd: a"): `a relative "cwd"`,

		withServer("command: x, instance: shared, env: {A: '${project}'}"): "cannot use ${project}",
		withServer(`url: 'http://a.test', headers: {A: "canary\nB: c"}`):   "line breaks",
		withServer("url: 'http://a.test', headers: {A canary: c}"):         "not a header's name",
		withServer("url: 'http://a.test', headers: {A: b, a: c}"):          "given twice",
		withServer("url: 'http://a.test', headers: {Host: b}"):             "itself",
	} {
		_, err := Parse("remit.yaml", []byte(text), places, Options{})
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%q gave %v; want %s", text, err, want)
		}
	}
}

func TestOnlyAMissingFileGivesTheDefault(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "remit.yaml")
	c, err := Load(path, places)
	if err != nil || !c.Default || c.User.ID == "" || len(c.Warnings) > 0 || len(c.spec.Rules) != 1 {
		t.Fatalf("got %+v, %v", c, err)
	}
	if _, err := Load(dir, places); err == nil {
		t.Error("a folder was read as a config")
	}
	if os.Symlink("gone", path) == nil {
		if _, err := Load(path, places); err == nil {
			t.Error("a broken link gave the default")
		}
	}
}

func TestTheDefaultDeniesCredentialFiles(t *testing.T) {
	c, err := Load(filepath.Join(t.TempDir(), "remit.yaml"), places)
	if err != nil {
		t.Fatal(err)
	}
	c, s, err := c.WithCommand([]string{"mcp-server-filesystem"}, nil, "")
	if err != nil {
		t.Fatal(err)
	}
	task := &policy.Task{Project: absolute("/src/app")}
	for path, want := range map[string]action.Code{
		"/src/app/.env": action.DeniedByRule, "/src/app/a/.env.production": action.DeniedByRule,
		"/home/mei/.ssh/config": action.DeniedByRule, "/home/mei/.aws/credentials": action.DeniedByRule,
		"/src/app/.env.example": action.WithinAutonomy, "/src/app/id_rsa.pub": action.WithinAutonomy,
	} {
		path = absolute(path)
		read := action.Action{Server: s.Name, Name: "read_text_file", Arguments: []byte(`{"path":` + strconv.Quote(path) + `}`)}
		facts := policy.Facts{Paths: []scope.Path{scope.NewPath(path, path)}}
		if d := c.Policy.Decide(task, c.Policy.Prepare(task, read, policy.Tool{}), facts); d.Code != want {
			t.Errorf("%s: got %+v; want %s", path, d, want)
		}
	}
}

func TestBrief(t *testing.T) {
	path := filepath.Join(t.TempDir(), "brief.yaml")
	write(t, path, "\ufeffgoal: 汇总订单\r\n")
	if brief, err := LoadBrief(path); err != nil || brief.Goal != "汇总订单" {
		t.Errorf("got %+v, %v", brief, err)
	}
	for _, text := range []string{"", "goal:", "goal: ' '", "goal: a\ngaol: b"} {
		if _, err := ParseBrief("b", []byte(text)); err == nil || !strings.Contains(err.Error(), `"goal"`) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
