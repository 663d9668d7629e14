package demo

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"remit/internal/term"
)

// An Example plays its story with one remit, in a folder that is removed afterwards, and gives what to print.
type Example func(ctx context.Context, program, dir string) (report string, err error)

// Main is the main function of an example that needs these programs.
func (play Example) Main(needs ...string) {
	program := flag.String("remit", "", "the remit `binary` (default: build one from this checkout)")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	report, err := play.run(ctx, *program, needs)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, term.Block(err.Error(), ""))
		os.Exit(1)
	}
	fmt.Print(report)
}

func (play Example) run(ctx context.Context, program string, needs []string) (report string, err error) {
	for _, name := range needs {
		if _, err := exec.LookPath(name); err != nil {
			return "", fmt.Errorf("this example needs %s on PATH; its README says how to install it", name)
		}
	}
	dir, err := os.MkdirTemp("", "remit-")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if program, err = Binary(ctx, program, dir); err != nil {
		return "", err
	}
	return play(ctx, program, dir)
}
