package playwright

import (
	"bufio"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/policy/browser"
)

const (
	answerTime = 15 * time.Second
	maxAnswer  = 32 << 20
)

// A Probe puts questions to the script that Remit has the server load.
type Probe struct {
	secret string

	mu    sync.Mutex // for one question at a time
	conn  net.Conn   // nil until the server has opened a tab
	lines *bufio.Scanner
	asked int
}

// greet takes the connection of a server that has opened its first tab.
func (p *Probe) greet(ctx context.Context, conn net.Conn) {
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	given := make([]byte, len(p.secret)+1)
	_ = conn.SetDeadline(time.Now().Add(answerTime))
	if _, err := io.ReadFull(conn, given); err != nil || subtle.ConstantTimeCompare(given, []byte(p.secret+"\n")) != 1 {
		_ = conn.Close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conn != nil {
		_ = p.conn.Close()
	}
	_ = conn.SetDeadline(time.Time{})
	p.conn, p.lines = conn, nil
	_, _ = io.WriteString(conn, "\n") // if this fails, so does the server's call
}

// Attached reports whether the server has loaded the script.
func (p *Probe) Attached() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.conn != nil
}

// ask gives the zero value while the server has no browser.
func ask[T any](p *Probe, what string, query browser.Query) (value T, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conn == nil {
		return value, nil
	} else if p.lines == nil {
		p.lines = bufio.NewScanner(p.conn)
		p.lines.Buffer(nil, maxAnswer)
	}
	p.asked++
	question, _ := json.Marshal(struct { // policy has read the targets strictly
		ID    int           `json:"id"`
		Ask   string        `json:"ask"`
		Query browser.Query `json:"query"`
	}{p.asked, what, query})
	_ = p.conn.SetDeadline(time.Now().Add(answerTime))
	_, _ = p.conn.Write(append(question, '\n')) // a failure shows in the answer
	for p.lines.Scan() {
		var answer struct {
			ID    int            `json:"id"`
			Value jsontext.Value `json:"value"`
			Error string         `json:"error"`
		}
		if json.Unmarshal(p.lines.Bytes(), &answer) != nil || answer.ID != p.asked {
			continue // what is left of one that came too late
		} else if answer.Error != "" {
			return value, errors.New(answer.Error)
		}
		return value, json.Unmarshal(answer.Value, &value)
	}
	err, p.lines = p.lines.Err(), nil
	if slow, ok := errors.AsType[net.Error](err); ok && slow.Timeout() || errors.Is(err, bufio.ErrTooLong) {
		return value, fmt.Errorf("the page is too slow or too large: %w", err)
	}
	_ = p.conn.Close() // the server has ended, and its browser with it
	p.conn = nil
	return value, nil
}

// Look gives the current tab, and the elements that the query names.
func (p *Probe) Look(q browser.Query) (browser.Sight, error) { return ask[browser.Sight](p, "look", q) }

// Screenshot gives a JPEG of the current tab, with the query's first target outlined.
func (p *Probe) Screenshot(q browser.Query) ([]byte, error) { return ask[[]byte](p, "screenshot", q) }

// HandOver begins to note what is typed in the browser.
func (p *Probe) HandOver() error {
	_, err := ask[jsontext.Value](p, "handOver", browser.Query{})
	return err
}

// TakeBack empties the fields that were typed in since HandOver, and gives all that has been.
func (p *Probe) TakeBack() ([]string, error) { return ask[[]string](p, "takeBack", browser.Query{}) }
