package config

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"remit/internal/action"
	"remit/internal/config/yamlfile"
	"remit/internal/policy"
	"remit/internal/policy/scope"
)

// A Preset is a model's API, and the variable in which clients look for its key.
type Preset struct{ Host, Variable string }

// Presets are the names that the network list takes in place of a host.
var Presets = map[string]Preset{
	"anthropic":  {"api.anthropic.com:443", "ANTHROPIC_API_KEY"},
	"openai":     {"api.openai.com:443", "OPENAI_API_KEY"},
	"gemini":     {"generativelanguage.googleapis.com:443", "GEMINI_API_KEY"},
	"openrouter": {"openrouter.ai:443", "OPENROUTER_API_KEY"},
	"mistral":    {"api.mistral.ai:443", "MISTRAL_API_KEY"},
	"deepseek":   {"api.deepseek.com:443", "DEEPSEEK_API_KEY"},
}

// NetworkHost gives the host that an entry stands for, which may be a preset's.
func NetworkHost(entry string) string { return cmp.Or(Presets[entry].Host, entry) }

// A networkEntry is an item of the network list as the owner writes it.
type networkEntry struct {
	Host       string          `yaml:"host"`
	Receives   action.Class    `yaml:"receives"`
	Private    bool            `yaml:"private"`
	Credential *HostCredential `yaml:"credential"`
}

// UnmarshalText reads the short form, which is a host or a preset alone.
func (e *networkEntry) UnmarshalText(text []byte) error {
	e.Host = string(text)
	return nil
}

// A HostCredential is one that the proxy puts in place of its placeholder, in requests to one host.
type HostCredential struct {
	Env    string `yaml:"env"`    // the variable that holds the placeholder
	Value  string `yaml:"value"`  // if left out, that variable's value where "remit run" starts
	Header string `yaml:"header"` // if left out, the usual ones

	Host     scope.HostPattern `yaml:"-"`
	Optional bool              `yaml:"-"` // a preset's, which the owner may not have
}

// UnmarshalText reads the short form, which is the variable alone.
func (c *HostCredential) UnmarshalText(text []byte) error {
	c.Env = string(text)
	return nil
}

// Resolve gives the credential's value, or "" if there is none. Own is the environment of "remit run".
func (c HostCredential) Resolve(v Vars, own map[string]string) (value string, err error) {
	if c.Value != "" {
		value, err = expand(c.Value, v.lookup)
	} else if value = own[c.Env]; value == "" {
		value, _ = v.LookupEnv(c.Env)
	}
	if err == nil {
		err = checkValue("headers", value)
	}
	if err != nil {
		return "", fmt.Errorf("the credential for %s: %w", c.Host, err)
	}
	return value, nil
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (c *checker) network(entries []networkEntry) (specs []policy.NetworkSpec, credentials []HostCredential) {
	for i, e := range entries {
		fail := func(message string, at ...string) {
			c.fail(message, append([]string{"network", strconv.Itoa(i)}, at...)...)
		}
		if preset, ok := Presets[e.Host]; ok {
			if e.Host = preset.Host; e.Credential == nil {
				e.Credential = &HostCredential{Env: preset.Variable, Optional: true}
			}
		}
		pattern, err := policy.ParseNetworkHost(e.Host)
		if e.Host != "*" && e.Host != "localhost" && !strings.ContainsAny(e.Host, ".:") {
			fail(fmt.Sprintf("%s is neither a host, such as example.com or db:5432, nor a preset: %s",
				yamlfile.Quote(e.Host), strings.Join(slices.Sorted(maps.Keys(Presets)), ", ")))
			continue
		} else if err != nil {
			fail(err.Error())
			continue
		}
		specs = append(specs, policy.NetworkSpec{Host: e.Host, Receives: e.Receives, Private: e.Private})
		if e.Credential != nil {
			e.Credential.Host = pattern
			credentials = append(credentials, *e.Credential)
			e.Credential.check(fail)
		}
	}
	return specs, credentials
}

func (c HostCredential) check(fail reporter) {
	if host, _ := c.Host.Exact(); host == "" {
		fail("a credential goes to one host; name it without a wildcard", "credential")
	}
	if !variableName.MatchString(c.Env) || strings.HasPrefix(c.Env, "REMIT_") {
		fail(`a credential needs "env", the name of the variable that will hold its placeholder`, "credential")
	}
	if c.Header != "" && !httpguts.ValidHeaderFieldName(c.Header) {
		fail(yamlfile.Quote(c.Header)+" is not a header's name", "credential", "header")
	}
	if _, err := expand(c.Value, func(reference) (string, error) { return "", nil }); err != nil {
		fail(err.Error(), "credential", "value")
	}
}
