package home

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
)

// maxSocketPath is the longest socket path that every system takes.
const maxSocketPath = 103

// ErrNotRunning means that no gateway listens on a socket.
var ErrNotRunning = errors.New("the gateway is not running")

// OwnerSocket is the path of the socket for the owner's commands.
func (h Home) OwnerSocket() string { return h.socket("owner.sock") }

// AgentSocket is the path of the socket for agents.
func (h Home) AgentSocket() string { return h.socket("agent.sock") }

func (h Home) socket(name string) string {
	if path := h.path(name); len(path) <= maxSocketPath {
		return path
	}
	sum := sha256.Sum256([]byte(h.Dir))
	return filepath.Join(shortDir(), fmt.Sprintf("%x-%s", sum[:12], name))
}

// checkSocketDir refuses a directory outside the home in which another user could have put a socket.
func (h Home) checkSocketDir(socket string) error {
	dir := filepath.Dir(socket)
	if dir == h.Dir {
		return nil
	}
	info, err := os.Lstat(dir)
	if err == nil && (!info.IsDir() || !private(info)) {
		return fmt.Errorf("%s must be a directory of yours with mode 0700; remove it, or use a home with a shorter path", dir)
	}
	return err
}

// Listen listens on socket for this user alone, clearing one that a dead gateway left.
// The caller holds the home's lock.
func (h Home) Listen(socket string) (net.Listener, error) {
	if err := os.MkdirAll(filepath.Dir(socket), 0o700); err != nil {
		return nil, err
	}
	conn, err := h.Dial(context.Background(), socket)
	if err == nil {
		conn.Close()
		return nil, ErrRunning
	}
	if !errors.Is(err, ErrNotRunning) {
		return nil, err
	}
	if err := os.Remove(socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(socket, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// Dial connects to one of the home's sockets, or returns ErrNotRunning.
func (h Home) Dial(ctx context.Context, socket string) (conn net.Conn, err error) {
	if err = h.checkSocketDir(socket); err == nil {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	if errors.Is(err, fs.ErrNotExist) || nobodyListens(err) {
		return nil, ErrNotRunning
	}
	return conn, err
}
