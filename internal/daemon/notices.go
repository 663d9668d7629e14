package daemon

import (
	"context"
	"iter"
	"log/slog"
	"slices"
	"sync"
)

// maxNotices bounds what a misbehaving server can make the gateway remember.
const maxNotices = 100

// notices carries problems to the owner: to the gateway's log, and to each "remit mcp", whose
// standard error is where a client shows why a server is missing.
type notices struct {
	log *slog.Logger

	mu        sync.Mutex
	kept      []string
	listeners map[chan string]bool
}

// tell passes on a problem that is known elsewhere for as long as it lasts.
func (n *notices) tell(problem string) {
	n.log.Warn(problem)
	n.mu.Lock()
	defer n.mu.Unlock()
	for listener := range n.listeners {
		select {
		case listener <- problem:
		default:
		}
	}
}

// keep tells of a problem once, and remembers it until the config changes.
func (n *notices) keep(problem string) {
	n.mu.Lock()
	isNew := len(n.kept) < maxNotices && !slices.Contains(n.kept, problem)
	if isNew {
		n.kept = append(n.kept, problem)
	}
	n.mu.Unlock()
	if isNew {
		n.tell(problem)
	}
}

func (n *notices) standing() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.kept)
}

func (n *notices) forget() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.kept = nil
}

// follow gives the problems that stand now, and then each new one until ctx ends.
func (n *notices) follow(ctx context.Context, current func() []string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		listener := make(chan string, maxNotices)
		n.mu.Lock()
		if n.listeners == nil {
			n.listeners = map[chan string]bool{}
		}
		n.listeners[listener] = true
		n.mu.Unlock()
		defer func() {
			n.mu.Lock()
			defer n.mu.Unlock()
			delete(n.listeners, listener)
		}()
		standing := current()
		for _, problem := range standing {
			if !yield(problem, nil) {
				return
			}
		}
		for {
			select {
			case problem := <-listener:
				if at := slices.Index(standing, problem); at >= 0 { // it may have arisen just as the listener came
					standing = slices.Delete(standing, at, at+1)
				} else if !yield(problem, nil) {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}
}
