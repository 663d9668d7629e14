// Package postgres runs a throwaway PostgreSQL on loopback, for examples and tests.
package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
)

// Programs are what must be on PATH.
var Programs = []string{"initdb", "pg_ctl", "psql"}

// A Database is a running server.
type Database struct {
	Address string

	dir, password string
}

// Start makes a cluster in a new folder under dir, and starts it.
func Start(ctx context.Context, dir string) (*Database, error) {
	address, err := FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	d := &Database{Address: address, dir: filepath.Join(dir, "postgres"), password: rand.Text()}
	passwordFile := filepath.Join(dir, "postgres-password")
	if err := os.WriteFile(passwordFile, []byte(d.password), 0o600); err != nil {
		return nil, err
	} else if err := d.admin(ctx, "initdb", "-U", "postgres", "-A", "scram-sha-256", "--pwfile", passwordFile, "-E", "UTF8", "--no-locale", "--no-sync"); err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	options := fmt.Sprintf(`-h %s -p %s -k "" -F -c log_statement=all -c logging_collector=on -c log_destination=jsonlog -c log_filename=server`, host, port)
	if err := d.admin(ctx, "pg_ctl", "start", "-w", "-l", filepath.Join(dir, "postgres.log"), "-o", options); err != nil {
		return nil, errors.Join(err, d.Stop())
	}
	return d, nil
}

// FreeAddress gives a loopback address on which nothing listens.
func FreeAddress(ctx context.Context) (string, error) {
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return l.Addr().String(), l.Close()
}

// admin runs one of the server's programs. They refuse to run as root, so root becomes nobody in a
// user namespace, where it still owns its files.
func (d *Database) admin(ctx context.Context, program string, args ...string) error {
	command := append([]string{program, "-D", d.dir}, args...)
	if os.Geteuid() == 0 {
		command = append([]string{"unshare", "--map-user=65534", "--map-group=65534"}, command...)
	}
	if out, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, out)
	}
	return nil
}

// Stop ends the server.
func (d *Database) Stop() error {
	return d.admin(context.Background(), "pg_ctl", "stop", "-m", "immediate")
}

// Query runs statements as the superuser, and gives a line for each row.
func (d *Database) Query(ctx context.Context, statements string) (string, error) {
	cmd := exec.CommandContext(ctx, "psql", "-XqAt", "-F", " ", "-c", statements, "postgres://postgres@"+d.Address+"/postgres")
	cmd.Env = append(os.Environ(), "PGPASSWORD="+d.password, "PGCLIENTENCODING=UTF8")
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("psql: %w\n%s", err, out)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// Statements gives all that the server's log shows an account to have run.
func (d *Database) Statements(account string) (statements []string, err error) {
	text, err := os.ReadFile(filepath.Join(d.dir, "log", "server.json"))
	for line := range strings.Lines(string(text)) {
		var entry struct {
			User    string `json:"user"`
			Message string `json:"message"`
		}
		if !strings.HasSuffix(line, "\n") {
			break // it is still being written
		} else if err := json.Unmarshal([]byte(line), &entry); err != nil {
			return nil, err
		}
		if kind, statement, _ := strings.Cut(entry.Message, ": "); entry.User == account && (kind == "statement" || strings.HasPrefix(kind, "execute ")) {
			statements = append(statements, statement)
		}
	}
	return statements, err
}
