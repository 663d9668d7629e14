// Package notify tells the owner, on the desktop and by webhook, that something is waiting. A
// notification says where to look. It holds nothing that an agent wrote, and can answer nothing.
package notify

import (
	"context"
	"slices"
	"sync"
	"time"

	"remit/internal/action"
	"remit/internal/config"
	"remit/internal/redact"
)

const (
	maxQueued = 100             // events for one channel; the rest are only counted
	quiet     = 3 * time.Second // after a notification; what comes meanwhile goes out as one
	timeout   = 10 * time.Second
	lastCall  = 2 * time.Second // how long Close waits for what is still queued
)

// Options are what a Notifier needs of the gateway.
type Options struct {
	Config   func() config.Notify // the settings in force
	Vars     config.Vars
	Redactor *redact.Redactor
	Report   func(problem string)
	// Link gives the address of an event's card, or "" while no console is open. The address must
	// sign nobody in.
	Link func(action.Event) string
}

// A Notifier delivers events in the background. Each channel has a queue of its own, so that a
// slow one holds up no other.
type Notifier struct {
	Options
	channels []*channel
	closing  chan struct{}
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

type channel struct {
	name string
	send func(context.Context, message) error // does nothing if the channel is off
	wake chan struct{}

	mu      sync.Mutex
	queued  message
	sending bool
	problem string // with the latest delivery
}

// Start makes a Notifier, which runs until Close.
func Start(o Options) *Notifier {
	n := &Notifier{Options: o}
	n.start(&channel{name: "desktop", send: n.desktop}, &channel{name: "webhook", send: n.webhook})
	return n
}

func (n *Notifier) start(channels ...*channel) {
	ctx, cancel := context.WithCancel(context.Background())
	n.channels, n.closing, n.cancel = channels, make(chan struct{}), cancel
	for _, c := range channels {
		c.wake = make(chan struct{}, 1)
		n.running.Go(func() { n.serve(ctx, c) })
	}
}

// Tell queues an event. It never waits and never fails.
func (n *Notifier) Tell(e action.Event) {
	it := newItem(e, time.Now())
	it.Link = n.Link(e)
	for _, c := range n.channels {
		c.mu.Lock()
		if len(c.queued.Events) < maxQueued {
			c.queued.Events = append(c.queued.Events, it)
		} else {
			c.queued.More++
		}
		c.mu.Unlock()
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

func (n *Notifier) serve(ctx context.Context, c *channel) {
	for {
		select {
		case <-c.wake:
		case <-n.closing:
			n.deliver(ctx, c)
			return
		}
		n.deliver(ctx, c)
		select {
		case <-time.After(quiet):
		case <-n.closing:
		}
	}
}

func (n *Notifier) deliver(ctx context.Context, c *channel) {
	c.mu.Lock()
	m := c.queued
	c.queued, c.sending = message{}, len(m.Events) > 0
	c.mu.Unlock()
	if len(m.Events) == 0 {
		return
	}
	problem := ""
	if err := c.send(ctx, m); err != nil {
		problem = n.Redactor.String("the last " + c.name + " notification was not delivered: " + err.Error())
	}
	c.mu.Lock()
	isNew := problem != "" && problem != c.problem
	c.sending, c.problem = false, problem
	c.mu.Unlock()
	if isNew {
		n.Report(problem)
	}
}

// Busy reports whether a notification has yet to be delivered.
func (n *Notifier) Busy() bool {
	return slices.ContainsFunc(n.channels, func(c *channel) bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.sending || len(c.queued.Events) > 0
	})
}

// Problems gives what keeps notifications from the owner at this moment. It also has the webhook's
// credentials hidden from here on.
func (n *Notifier) Problems() (problems []string) {
	if w := n.Config().Webhook; w != nil {
		if _, err := n.endpoint(w); err != nil {
			return []string{"no webhook can be sent: " + err.Error()}
		}
	}
	for _, c := range n.channels {
		c.mu.Lock()
		if c.problem != "" {
			problems = append(problems, c.problem)
		}
		c.mu.Unlock()
	}
	return problems
}

// Forget drops the problems of earlier deliveries, which new settings may have mended.
func (n *Notifier) Forget() {
	for _, c := range n.channels {
		c.mu.Lock()
		c.problem = ""
		c.mu.Unlock()
	}
}

// Close gives what is queued a last, short chance.
func (n *Notifier) Close() {
	defer n.cancel()
	defer time.AfterFunc(lastCall, n.cancel).Stop()
	close(n.closing)
	n.running.Wait()
}
