package home

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"
)

const (
	pollEvery = 5 * time.Millisecond
	// lockPatience outlasts another process's look at whether the lock is free.
	lockPatience = 250 * time.Millisecond
)

// ErrRunning means that another gateway has the home.
var ErrRunning = errors.New("a gateway is already running in this home; stop it with `remit down`")

func (h Home) lockFile() string { return h.path("gateway.lock") }

// Lock claims the home for this process until unlock is called or the process ends, or returns
// ErrRunning. Child processes do not inherit the claim.
func (h Home) Lock() (unlock func(), err error) {
	if err := h.Create(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	lock := flock.New(h.lockFile())
	err = poll(ctx, lock.TryLock)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, ErrRunning
	}
	if err != nil {
		return nil, err
	}
	return func() { lock.Close() }, nil
}

// WaitGone returns when no gateway holds the home's lock.
func (h Home) WaitGone(ctx context.Context) error { return poll(ctx, h.free) }

func (h Home) free() (bool, error) {
	lock := flock.New(h.lockFile(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return free, err
}

// poll asks done until it says yes or fails, or ctx ends.
func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}
