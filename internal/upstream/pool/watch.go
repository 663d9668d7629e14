package pool

import (
	"remit/internal/policy"
)

type watcher struct {
	task    *policy.Task
	changed func(resources bool)
}

// Watch calls changed whenever what a task is offered may have changed: its tools and prompts, or
// a server's resources. Changed must not block.
func (p *Pool) Watch(t *policy.Task, changed func(resources bool)) (stop func()) {
	w := &watcher{t, changed}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watchers[w] = true
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.watchers, w)
	}
}

// Announce tells every watcher to look again, as after a change of policy or pins.
func (p *Pool) Announce() { p.announce(place{}, false) }

func (p *Pool) announce(at place, resources bool) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for w := range p.watchers {
		if at.serves(w.task) {
			w.changed(resources)
		}
	}
}
