// Package replay puts recorded calls to the gate, under a policy of the owner's choice. It starts no
// program, and its store is in memory.
package replay

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"

	"remit/internal/config"
	"remit/internal/gate"
	"remit/internal/gate/audit"
	"remit/internal/gate/task"
	"remit/internal/policy"
	"remit/internal/store"
)

const agent = "replay"

// A bench is a gate on an empty store.
type bench struct {
	*gate.Gate
	db     *store.DB
	config *config.Config
}

func openBench(ctx context.Context, cfg *config.Config, runner gate.Runner) (*bench, error) {
	db, err := store.OpenMemory(ctx)
	if err != nil {
		return nil, err
	}
	b := &bench{db: db, config: cfg}
	log, err := audit.Open(ctx, db, []byte(rand.Text()), "", nil)
	if err == nil {
		b.Gate, err = gate.Open(ctx, db, log, runner, nil, slog.New(slog.DiscardHandler))
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return b, nil
}

func (b *bench) client(t *task.Task) gate.Client {
	return gate.Client{Task: t, Config: func() *config.Config { return b.config }}
}

// inert gives a config whose policy runs no checker, since a checker is a program.
func inert(cfg *config.Config, spec policy.Spec) *config.Config {
	c := *cfg
	spec.Checkers = nil
	c.Policy, _ = policy.Compile(spec) // it compiled with more in it
	return &c
}
