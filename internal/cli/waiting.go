package cli

import (
	"fmt"
	"sync"
	"time"

	"remit/internal/term"
)

// When a wait is first mentioned, and how often after that.
const (
	firstMention = 2 * time.Second
	laterMention = 10 * time.Second
)

// waiting says on standard error that something slow is still going on, until done is called.
func (a *app) waiting(what string) (done func()) {
	began, over := time.Now(), make(chan struct{})
	var telling sync.WaitGroup
	telling.Go(func() {
		for pause := firstMention; ; pause = laterMention {
			select {
			case <-over:
				return
			case <-time.After(pause):
				fmt.Fprintf(a.err, "Still %s (%s)…\n", term.Line(what), roughly(time.Since(began)))
			}
		}
	})
	return func() {
		close(over)
		telling.Wait()
	}
}
