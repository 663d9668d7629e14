package pool

import (
	"context"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"remit/internal/config"
	"remit/internal/gate"
	"remit/internal/upstream"
	"remit/internal/upstream/playwright"
)

// A BrowserProxy serves one connection of a task's browser, which must give the password.
type BrowserProxy func(ctx context.Context, conn net.Conn, password, task string, b *gate.Browser)

// BrowserDir is the folder of a home that holds the files of the running browsers.
func BrowserDir(home string) string { return filepath.Join(home, "browsers") }

// govern has a binding start its browser behind the proxy of a task, and where the gate can see its pages.
func (p *Pool) govern(b *upstream.Binding, s *config.Server, task string) (*gate.Browser, *playwright.Launch, error) {
	if err := s.CheckBrowser(); err != nil {
		return nil, nil, err
	}
	ownProfile := s.HasOption("user-data-dir")
	governed := &gate.Browser{Server: s.Name, SignedIn: ownProfile || s.HasOption("storage-state")}
	launch, err := playwright.Prepare(BrowserDir(p.Home), ownProfile, func(ctx context.Context, conn net.Conn, password string) {
		defer conn.Close()
		if p.BrowserProxy != nil {
			p.BrowserProxy(ctx, conn, password, task, governed)
		}
	})
	if err != nil {
		return nil, nil, err
	}
	// Only the entry may set the server's options. One that is merely in the environment could name a profile.
	b.Env = slices.DeleteFunc(b.Env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "PLAYWRIGHT_MCP_") && s.Env[name] == "" || name == "PLAYWRIGHT_DISABLE_FORCED_CHROMIUM_PROXIED_LOOPBACK"
	})
	b.Args, governed.Probe = slices.Concat(b.Args, launch.Args), launch.Probe
	return governed, launch, nil
}

func (i *Instance) close() {
	if i.server.Close(); i.launch != nil {
		i.launch.Close()
	}
}
