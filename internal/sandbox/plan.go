// Package sandbox confines a program: with bubblewrap on Linux, and with Seatbelt on macOS. The
// gateway surveys the files and makes a Plan, and "remit run" carries it out.
package sandbox

import (
	"errors"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"remit/internal/policy/scope"
)

// Variable is set inside a sandbox. It names the door: the folder with its ways out.
const Variable = "REMIT_SANDBOX"

// What a door holds.
const (
	AgentSocket = "task.sock"
	ProxySocket = "proxy.sock"
	trustFile   = "trust.pem"
	programs    = "bin"
)

// linuxDoor is where the door is mounted. Clients pass few variables on, so none is needed to find it.
const linuxDoor = "/run/remit"

// Door gives the door of the sandbox that this process is in, or "".
func Door() string {
	for _, door := range []string{linuxDoor, os.Getenv(Variable), os.Getenv("REMIT_HOME")} {
		if _, err := os.Lstat(filepath.Join(door, programs, "remit")); door != "" && err == nil {
			if _, err := os.Lstat(filepath.Join(door, marker)); err == nil {
				return door
			}
		}
	}
	return ""
}

const marker = "sandbox"

// A Plan is all that is needed to start one sandbox.
type Plan struct {
	Task   string            `json:"task"`
	Layout *Layout           `json:"layout"`
	Door   string            `json:"door"` // as it is named outside
	Binary string            `json:"binary"`
	Env    map[string]string `json:"env"`
	// Trust is the certificate of the proxy's authority, if any host has a credential.
	Trust []byte `json:"trust"`
	// Ports are those of this machine that the sandbox reaches under their own numbers. With
	// AnyPort, all of localhost is sent to the proxy instead.
	Ports   []uint16 `json:"ports"`
	AnyPort bool     `json:"any_port"`

	placeholders []Placeholder // with those that it shares with other runs
}

// An Exit is how a command ended.
type Exit struct {
	Code   int
	Signal os.Signal // if one ended it
	// Unguarded are the protected paths that were replaced from outside, and so lost their protection.
	Unguarded []string
}

// passed are the variables that describe the user's terminal and tools, and hold no credential.
var passed = scope.Tools(strings.Fields(`USER LOGNAME SHELL TERM TERM_PROGRAM* COLORTERM COLUMNS LINES NO_COLOR FORCE_COLOR CI
	LANG LANGUAGE LC_* TZ EDITOR VISUAL PAGER GIT_AUTHOR_* GIT_COMMITTER_* GOROOT GOFLAGS GOTOOLCHAIN GOPROXY GOPRIVATE GONOSUMDB GOSUMDB
	JAVA_HOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION NVM_DIR RUSTUP_TOOLCHAIN NPM_CONFIG_REGISTRY npm_config_registry
	PIP_INDEX_URL UV_INDEX_URL UV_DEFAULT_INDEX ANTHROPIC_BASE_URL OPENAI_BASE_URL GOOGLE_GEMINI_BASE_URL`))

// Environment gives those of the user's variables that a sandbox gets: the usual ones, and those named.
func Environment(own map[string]string, named scope.Tools) map[string]string {
	env := maps.Clone(own)
	maps.DeleteFunc(env, func(name, value string) bool {
		return strings.HasPrefix(name, "REMIT_") || !named.Match(name) && (!passed.Match(name) || holdsPassword(value))
	})
	return env
}

func holdsPassword(value string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == '|' }), func(part string) bool {
		u, err := url.Parse(part)
		return strings.Contains(part, "://") && (err != nil || u.User != nil)
	})
}

// trustVariables are how programs are told which authorities to trust.
var trustVariables = strings.Fields(`SSL_CERT_FILE NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO CARGO_HTTP_CAINFO`)

var systemTrust = strings.Fields(`/etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem`)

// prepare fills the door and the sandbox's home, and gives the command's environment, less the
// proxy's address. Door and home are their names inside.
func (p *Plan) prepare(door, home string) (env map[string]string, err error) {
	env = map[string]string{}
	maps.Copy(env, p.Env)
	search := append([]string{filepath.Join(door, programs)}, p.Layout.Search...)
	env["PATH"], env["HOME"], env[Variable], env["REMIT_HOME"] = strings.Join(search, string(filepath.ListSeparator)), home, door, door
	if slices.ContainsFunc(p.placeholders, func(held Placeholder) bool { return held.Path == p.Layout.Repository }) {
		env["GOFLAGS"] = strings.TrimSpace(env["GOFLAGS"] + " -buildvcs=false") // Go takes any .git for a repository, and fails on this one
	}
	if len(p.Trust) > 0 {
		var others []byte
		for _, file := range append([]string{os.Getenv("SSL_CERT_FILE")}, systemTrust...) {
			if others, err = os.ReadFile(file); err == nil {
				break
			}
		}
		for _, name := range trustVariables {
			env[name] = filepath.Join(door, trustFile)
		}
		err = os.WriteFile(filepath.Join(p.Door, trustFile), slices.Concat(p.Trust, others), 0o600)
	}
	return env, errors.Join(err, os.WriteFile(filepath.Join(p.Door, marker), nil, 0o600),
		os.Mkdir(filepath.Join(p.Door, programs), 0o700), os.Symlink(p.Binary, filepath.Join(p.Door, programs, "remit")),
		p.Layout.prepareState(home == p.Layout.Home))
}

// proxyVariables send programs to the proxy. Their own servers on localhost are reached directly.
func proxyVariables(address string, anyPort bool) map[string]string {
	vars := map[string]string{"HTTP_PROXY": "http://" + address, "HTTPS_PROXY": "http://" + address, "ALL_PROXY": "socks5h://" + address, "NO_PROXY": "localhost,127.0.0.1,::1"}
	if anyPort {
		vars["NO_PROXY"] = ""
	}
	for name, value := range maps.Clone(vars) {
		vars[strings.ToLower(name)] = value
	}
	return vars
}

func environ(env map[string]string) (entries []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}
