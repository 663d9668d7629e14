package config

import (
	"fmt"
	"slices"
	"strings"
)

// browserProfile is the profile whose server Remit starts behind its proxy, and whose pages it looks at.
const browserProfile = "playwright"

// IsBrowser reports whether the server is Playwright's.
func (s *Server) IsBrowser() bool { return s.Profile == browserProfile }

// ownOptions would take a browser from behind Remit's proxy, or out of its sight.
var ownOptions = []string{
	"config", "init-page", "proxy-server", "proxy-bypass", "cdp-endpoint", "endpoint", "extension", "port", "webmcp", "save-session",
}

func optionVariable(option string) string {
	return "PLAYWRIGHT_MCP_" + strings.ToUpper(strings.ReplaceAll(option, "-", "_"))
}

// HasOption reports whether a browser's entry sets one of the server's options, in either way.
func (s *Server) HasOption(option string) bool {
	return s.Env[optionVariable(option)] != "" || slices.ContainsFunc(s.Args, func(arg string) bool { return arg == "--"+option || strings.HasPrefix(arg, "--"+option+"=") })
}

// CheckBrowser says why Remit could not govern a browser that is started in this way.
func (s *Server) CheckBrowser() error {
	for _, option := range ownOptions {
		if s.HasOption(option) {
			return fmt.Errorf("with --%s (or %s), Remit could not govern the browser; remove it", option, optionVariable(option))
		}
	}
	return nil
}

func checkBrowser(s *Server, fail reporter) {
	switch {
	case !s.IsBrowser():
	case s.URL != "":
		fail(`Remit must start a browser itself, to put it behind its proxy; give a "command"`, "url")
	case s.Instance != PerTask:
		fail(`each task has its own browser; remove "instance"`, "instance")
	case s.Sandbox != nil:
		fail(`a browser is behind Remit's proxy already, and has a sandbox of its own; remove "sandbox"`, "sandbox")
	default:
		if err := s.CheckBrowser(); err != nil {
			fail(err.Error())
		}
	}
}
