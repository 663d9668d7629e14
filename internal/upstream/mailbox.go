package upstream

import "sync"

// maxMail is how many notifications wait for one slow receiver. Beyond it the oldest are dropped.
const maxMail = 4096

// A mailbox runs callbacks in order, off the reader that all calls share. It has a goroutine only
// while it has mail.
type mailbox struct {
	mu      sync.Mutex
	queue   []func()
	running bool
	closed  bool
	runner  sync.WaitGroup
}

func (m *mailbox) post(callback func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return
	}
	m.queue = append(m.queue[max(0, len(m.queue)-maxMail+1):], callback)
	if !m.running {
		m.running = true
		m.runner.Go(m.run)
	}
}

func (m *mailbox) run() {
	for {
		m.mu.Lock()
		if m.running = len(m.queue) > 0; !m.running {
			m.queue = nil
			m.mu.Unlock()
			return
		}
		callback := m.queue[0]
		m.queue = m.queue[1:]
		m.mu.Unlock()
		callback()
	}
}

// close refuses further mail, and returns when what is queued has been delivered or discarded.
func (m *mailbox) close(discard bool) {
	m.mu.Lock()
	if m.closed = true; discard {
		m.queue = nil
	}
	m.mu.Unlock()
	m.runner.Wait()
}
