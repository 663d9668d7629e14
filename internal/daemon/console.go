package daemon

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"

	"remit/internal/owner/api"
	"remit/internal/owner/console"
)

// portFile, in the home, holds the port that the console had last.
const portFile = "console.port"

// A consoleDoor is the console and its listener.
type consoleDoor struct {
	*console.Console
	port atomic.Int32 // zero until it listens

	mu     sync.Mutex
	wanted int // console.port, as it was when the listener opened
	close  context.CancelFunc
}

// startConsole listens from the start, so that notifications have a card to link to. A gateway
// whose console cannot listen works on without it.
func (g *gateway) startConsole(ctx context.Context, key []byte) {
	g.console.Console = console.New(api.NewClient(key, func(ctx context.Context) (net.Conn, error) {
		return g.Home.Dial(ctx, g.Home.OwnerSocket())
	}))
	if err := g.listenConsole(ctx); err != nil {
		g.Log.Warn(err.Error())
	}
}

// listenConsole has the console listen where the config says, unless it already does.
func (g *gateway) listenConsole(ctx context.Context) error {
	d, wanted := &g.console, g.config.Load().Console.Port
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.close != nil && (wanted == d.wanted || wanted == g.consolePort()) {
		return nil
	}
	last := filepath.Join(g.Home.Dir, portFile)
	l, err := listenAgain(ctx, wanted, last)
	if err != nil {
		return fmt.Errorf("the console cannot listen; choose another console.port in remit.yaml: %w", err)
	} else if d.close != nil {
		d.close()
	}
	port := l.Addr().(*net.TCPAddr).Port
	g.gate.ConsolePort.Store(int32(port))
	d.port.Store(int32(port))
	_ = os.WriteFile(last, []byte(strconv.Itoa(port)), 0o600) // without it, the next gateway takes another
	ctx, d.close = context.WithCancel(ctx)
	d.wanted = wanted
	g.serveHTTP(ctx, l, d.Handler(port))
	return nil
}

// listenAgain listens at the wanted port. With none it prefers the last, so that links outlive a gateway.
func listenAgain(ctx context.Context, wanted int, last string) (net.Listener, error) {
	text, _ := os.ReadFile(last)
	if port, err := strconv.Atoi(string(text)); err == nil && wanted == 0 {
		if l, err := new(net.ListenConfig).Listen(ctx, "tcp", console.Host(port)); err == nil {
			return l, nil
		}
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", console.Host(wanted))
}

func (g *gateway) consolePort() int { return int(g.console.port.Load()) }

func (g *gateway) consoleURL(path string) string {
	return "http://" + console.Host(g.consolePort()) + path
}

func (g *gateway) openConsole(ctx context.Context, r api.ConsoleRequest) (api.ConsoleLink, error) {
	if err := g.listenConsole(ctx); err != nil {
		return api.ConsoleLink{}, err
	}
	return api.ConsoleLink{URL: g.consoleURL(g.console.SignInPath(r.Project))}, nil
}
