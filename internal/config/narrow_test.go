package config

import (
	"strings"
	"testing"

	"remit/internal/policy"
)

func TestFaultsInNarrowTools(t *testing.T) {
	call := func(args string) string {
		return "description: d, params: {a: string}, call: {tool: run, args: {" + args + "}}"
	}
	param := func(spec string) string { return "description: d, params: {a: " + spec + "}, call: {tool: run}" }
	for contract, want := range map[string]string{
		call(`q: "'SELECT ' + args.a"`):                               "write a template",
		call(`q: args.a`):                                             "has the role sql",
		call(`url: "'https://h/' + args.a"`):                          "write a template",
		call(`q: {sql: "SELECT {{args.b}}"}`):                         "neither in params nor injected",
		call(`q: {sql: "SELECT {{args.a"}`):                           "between {{ and }}",
		call(`q: {sql: "SELECT 1", text: ""}`):                        "exactly one of",
		call(`u: {url: "https://{{args.a}}/"}`):                       "a fixed host",
		call(`u: {url: "https://h.example{{args.a}}"}`):               "a fixed host",
		call(`u: {url: "//{{args.a}}"}`):                              "a fixed host",
		call(`u: {url: "/x?{{args.a}}=1"}`):                           "a fixed name",
		call(`u: {url: "/%2{{args.a}}"}`):                             "finish an escape",
		call(`u: {url: "/{{args.k}}"}`) + `, inject: {k: "${env:K}"}`: "only by plain CEL",
		call(``) + ", inject: {a: user.id}":                           "is injected",
		param(`text`):                                                 "unknown type",
		param(`{pattern: "(?=x)"}`):                                   "error parsing regexp",
		param(`{type: integer, max: ten}`):                            "not a number",
		param(`{max: -1}`):                                            "whole number",
		param(`{type: boolean, enum: [a]}`):                           "does not apply",
		"description: d, call: {tool: other}":                         "needs a contract of its own",
		"description: d, call: {tool: mine}":                          "is a narrow tool",
		"call: {tool: run}":                                           "needs a description",
		"params: {a: string}":                                         "needs a call",
		"sql: {max_limit: 5}":                                         "no argument has the role sql",
		"args: {q: sql}, sql: {dialect: MySQL}":                       `"MySQL" is not supported`,
	} {
		text := "version: 1\nservers:\n  s:\n    command: x\n    tools:\n      run: {hidden: true, args: {q: sql}}\n      mine: {effect: read, " + contract + "}\n"
		_, err := Parse("remit.yaml", []byte(text), policy.Places{UserHome: t.TempDir(), Home: t.TempDir()}, Options{})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "remit.yaml:7:") {
			t.Errorf("%s\n\tgave %v\n\twant %q on line 7", contract, err, want)
		}
	}
}
