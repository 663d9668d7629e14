package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"remit/internal/wire"
)

const (
	resourcesChanged = "notifications/resources/list_changed"
	resourceUpdated  = "notifications/resources/updated"

	// MaxWatches is how many of one server's resources can be subscribed to.
	MaxWatches = 1024
	// watchTime bounds the wait for a server to take or drop a subscription.
	watchTime = 30 * time.Second
)

// watches is a server's subscriptions to resources, and the pacing of news about their list.
type watches struct {
	mu       sync.Mutex
	byURI    map[string]*watch
	due      bool // a list_changed is about to be passed on
	notified time.Time
}

// A watch is the one upstream subscription that all subscribers of a URI share.
type watch struct {
	users int           // guarded by watches.mu
	turn  chan struct{} // held while the server is told; guards the rest
	conn  *conn         // where it is subscribed, or nil
	stop  func()
}

func (ws *watches) any() bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return len(ws.byURI) > 0
}

// Subscribe has updates of a resource sent to Options.Notify until every subscriber has cancelled.
// While there is a subscription, a server that is lost is started again and told of it.
func (s *Server) Subscribe(ctx context.Context, uri string) (cancel func(), err error) {
	ws := &s.watches
	ws.mu.Lock()
	w := ws.byURI[uri]
	if w == nil && len(ws.byURI) >= MaxWatches {
		ws.mu.Unlock()
		return nil, s.explain(&NotSentError{Err: fmt.Errorf("the limit of %d subscriptions is reached; unsubscribe from some", MaxWatches)})
	} else if w == nil {
		w = &watch{turn: make(chan struct{}, 1)}
		ws.byURI[uri] = w
	}
	w.users++
	ws.mu.Unlock()

	cancel = sync.OnceFunc(func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		if w.users--; w.users == 0 {
			go s.unwatch(uri, w)
		}
	})
	if err := s.use(ctx, func(v *view) error { return s.watchOn(ctx, v.conn, uri, w) }); err != nil {
		cancel()
		return nil, err
	}
	return cancel, nil
}

func (s *Server) isWanted(w *watch) bool {
	s.watches.mu.Lock()
	defer s.watches.mu.Unlock()
	return w.users > 0
}

// watchOn subscribes on c, unless that is done or no longer wanted.
func (s *Server) watchOn(ctx context.Context, c *conn, uri string, w *watch) error {
	ctx, cancel := context.WithTimeout(ctx, watchTime)
	defer cancel()
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-ctx.Done():
		return &NotSentError{Err: reason(ctx)}
	}
	if w.conn == c || !s.isWanted(w) {
		return nil
	}
	stop, err := c.subscribe(ctx, uri)
	if err == nil {
		w.conn, w.stop = c, stop
	}
	return err
}

// unwatch ends a subscription, unless a new subscriber has come meanwhile.
func (s *Server) unwatch(uri string, w *watch) {
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	if w.conn != nil && !s.isWanted(w) {
		w.stop()
		w.conn = nil
	}
	s.watches.mu.Lock()
	defer s.watches.mu.Unlock()
	if w.users == 0 && w.conn == nil && s.watches.byURI[uri] == w {
		delete(s.watches.byURI, uri)
	}
}

// rewatch carries the subscriptions over to a new conn.
func (s *Server) rewatch(c *conn) {
	s.watches.mu.Lock()
	all := maps.Clone(s.watches.byURI)
	s.watches.mu.Unlock()
	for uri, w := range all {
		if err := s.watchOn(c.ctx, c, uri, w); err != nil && c.ctx.Err() == nil {
			s.Noise("subscription", []byte(err.Error()))
		}
	}
}

// subscribe asks the server for updates of one resource, in the way of its generation.
func (c *conn) subscribe(ctx context.Context, uri string) (stop func(), err error) {
	if !c.revision.Modern() {
		params := wire.Object{{Name: "uri", Value: wire.String(uri)}}
		_, err := c.ask(ctx, "resources/subscribe", params)
		return func() {
			ctx, cancel := context.WithTimeout(c.ctx, watchTime)
			defer cancel()
			_, _ = c.ask(ctx, "resources/unsubscribe", params) // at worst, updates keep coming
		}, err
	}
	const key = "resourceSubscriptions"
	held, stop := context.WithCancel(c.ctx)
	first := &exchange{outcome: make(chan outcome, 1)}
	go keepOpen(held, func() error {
		err := c.listen(held, wire.Object{{Name: key, Value: wire.Array(wire.String(uri))}}, func(accepted wire.Object) {
			first.settle(outcome{result: accepted})
		})
		first.settle(outcome{err: err})
		return err
	})
	select {
	case o := <-first.outcome:
		if lists(o.result.Get(key), uri) {
			return stop, nil
		}
		err = cmp.Or(o.err, errors.New("the server did not accept the subscription"))
	case <-ctx.Done():
		err = reason(ctx)
	}
	stop()
	return nil, err
}

// resourcesChanged passes the news on, once for a burst and at most once in minRest.
func (s *Server) resourcesChanged() {
	ws := &s.watches
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.due {
		return
	}
	ws.due = true
	time.AfterFunc(max(mergeTime, time.Until(ws.notified.Add(minRest))), func() {
		ws.mu.Lock()
		ws.due, ws.notified = false, time.Now()
		ws.mu.Unlock()
		s.notify(resourcesChanged, nil)
	})
}

func (s *Server) notify(method string, params wire.Object) {
	if s.options.Notify != nil && s.ctx.Err() == nil {
		s.mail.post(func() { s.options.Notify(method, params) })
	}
}
