package server

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"remit/internal/wire"
)

// A session is a legacy client over HTTP.
type session struct {
	client
	id  string
	end context.CancelCauseFunc

	// These are under the Server's lock.
	users    int
	lastUsed time.Time

	streamMu  sync.Mutex
	stream    *outbox // the GET stream, or nil
	endStream context.CancelFunc
	missed    map[string]wire.Message // the latest report of each change while there was none
}

var errSessionEnded = errors.New("the client's session has ended")

func (s *Server) newSession(owner string) *session {
	n := &session{id: rand.Text(), missed: map[string]wire.Message{}}
	n.server, n.owner, n.push = s, owner, n.notify
	n.ctx, n.end = context.WithCancelCause(s.ctx)
	return n
}

// keep makes a session findable, and reports false if its owner's sessions are all in use.
func (s *Server) keep(n *session) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions[n.owner]) >= MaxSessions {
		var oldest *session
		for _, other := range s.sessions[n.owner] {
			if other.users == 0 && (oldest == nil || other.lastUsed.Before(oldest.lastUsed)) {
				oldest = other
			}
		}
		if oldest == nil {
			return false
		}
		oldest.end(errSessionEnded)
		remove(s.sessions, n.owner, oldest.id)
	}
	put(s.sessions, n.owner, n.id, n)
	n.lastUsed = time.Now()
	go n.expire()
	return true
}

// expire ends the session once it has been idle for long, and clears up however it ends.
func (n *session) expire() {
	s := n.server
	for left := SessionIdle; n.ctx.Err() == nil; {
		select {
		case <-n.ctx.Done():
		case <-time.After(left):
		}
		s.mu.Lock()
		if left = SessionIdle; n.users == 0 {
			left -= time.Since(n.lastUsed)
		}
		if left <= 0 {
			n.end(errSessionEnded)
		}
		s.mu.Unlock()
	}
	n.leave()
	s.mu.Lock()
	remove(s.sessions, n.owner, n.id)
	s.mu.Unlock()
}

// useSession gives an owner's session, which stays in use until done is called, or nil.
func (s *Server) useSession(owner, id string) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.sessions[owner][id]
	if n == nil || n.ctx.Err() != nil {
		return nil
	}
	n.users++
	return n
}

func (n *session) done() {
	n.server.mu.Lock()
	defer n.server.mu.Unlock()
	n.users--
	n.lastUsed = time.Now()
}

func (n *session) notify(key, method string, params wire.Object) {
	n.streamMu.Lock()
	defer n.streamMu.Unlock()
	if n.stream != nil {
		n.stream.notify(key, method, params)
	} else {
		n.missed[key] = wire.Message{Method: method, Params: params}
	}
}

// follow sends changes to out until ctx or the session ends. A newer stream takes over, since a
// client that reconnects may do so before its old connection is known to be dead.
func (n *session) follow(ctx context.Context, out *outbox) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	n.streamMu.Lock()
	if n.stream != nil {
		n.endStream()
	}
	n.stream, n.endStream = out, cancel
	for key, m := range n.missed {
		out.notify(key, m.Method, m.Params)
	}
	clear(n.missed)
	n.streamMu.Unlock()

	select {
	case <-ctx.Done():
	case <-n.ctx.Done():
	}
	n.streamMu.Lock()
	defer n.streamMu.Unlock()
	if n.stream == out {
		n.stream = nil
	}
}

// A visitor is one owner's modern HTTP, which has no session. It lasts while a request is open.
type visitor struct {
	client
	users int // under the Server's lock
}

func (s *Server) useVisitor(owner string) *visitor {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.visitors[owner]
	if v == nil {
		v = &visitor{client: client{server: s, owner: owner, ctx: s.ctx}}
		s.visitors[owner] = v
	}
	v.users++
	return v
}

func (v *visitor) done() {
	v.server.mu.Lock()
	defer v.server.mu.Unlock()
	if v.users--; v.users == 0 {
		delete(v.server.visitors, v.owner)
	}
}
