package config

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"remit/internal/config/yamlfile"
	"remit/internal/policy"
	"remit/internal/policy/scope"
)

// Openings are what a sandbox gets besides its project.
type Openings struct {
	Read  []string `yaml:"read" json:"read,omitempty"`
	Write []string `yaml:"write" json:"write,omitempty"`
	Env   []string `yaml:"env" json:"env,omitempty"` // variables' names, in which * stands for anything
}

// With gives both sets.
func (o Openings) With(more Openings) Openings {
	return Openings{slices.Concat(o.Read, more.Read), slices.Concat(o.Write, more.Write), slices.Concat(o.Env, more.Env)}
}

// Check reports each fault with the keys that lead to it.
func (o Openings) Check(fail func(message string, at ...string)) {
	for key, paths := range map[string][]string{"read": o.Read, "write": o.Write} {
		for i, text := range paths {
			if pattern, err := scope.ParsePathPattern(text); err != nil {
				fail(err.Error(), key, strconv.Itoa(i))
			} else if !pattern.Literal() {
				fail(yamlfile.Quote(text)+" has a wildcard; name a file or a folder", key, strconv.Itoa(i))
			}
		}
	}
	for i, name := range o.Env {
		if !variableName.MatchString(strings.ReplaceAll(name, "*", "_")) {
			fail(`give a variable's name, with no value`, "env", strconv.Itoa(i))
		}
	}
}

// A ServerSandbox confines a server. Its hosts and paths count as a brief's do.
type ServerSandbox struct {
	Openings
	Hosts []string `yaml:"hosts" json:"hosts,omitzero"`
	Paths []string `yaml:"paths" json:"paths,omitzero"`
}

// A sandboxEntry is that as the owner writes it.
type sandboxEntry struct {
	ServerSandbox
	off bool
}

// UnmarshalText reads the short form.
func (s *sandboxEntry) UnmarshalText(text []byte) error {
	if s.off = strings.EqualFold(string(text), "false"); !s.off && !strings.EqualFold(string(text), "true") {
		return errors.New("write true or false, or give keys such as hosts and paths")
	}
	return nil
}

// Brief gives the brief of the task under which the server's connections are judged.
func (s *ServerSandbox) Brief() policy.Brief { return policy.Brief{Hosts: s.Hosts, Paths: s.Paths} }

func (e serverEntry) sandbox() *ServerSandbox {
	if e.Sandbox == nil || e.Sandbox.off {
		return nil
	}
	return &e.Sandbox.ServerSandbox
}

func checkSandbox(e serverEntry, fail reporter) {
	s := e.sandbox()
	if s == nil {
		return
	}
	within := func(message string, at ...string) { fail(message, append([]string{"sandbox"}, at...)...) }
	if e.Instance == Shared {
		within(`a sandbox belongs to one project, so it cannot have "instance: shared"`)
	}
	s.Check(within)
	_, problems := s.Brief().Compile()
	for _, p := range problems {
		within(p.Message, p.At...)
	}
}
