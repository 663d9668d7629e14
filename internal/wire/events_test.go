package wire_test

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"remit/internal/wire"
)

func TestEvents(t *testing.T) {
	half := "data: " + strings.Repeat("x", wire.MaxMessage/2) + "\n"
	r := bufio.NewReader(strings.NewReader("\ufeffevent: endpoint\r\ndata:/post\r\n\r\n" +
		": comment\nretry: 250\nid: 1\ndata:\n\n" +
		"data: {\"id\":7,\n" + half + half + "\n" +
		"event: message\nid: 2\ndata: a\ndata:  b\n\n" +
		"id: 3\ndata: unfinished\n"))
	var events wire.Events
	if e, err := events.Next(r); err != nil || e.Name != "endpoint" || string(e.Data) != "/post" {
		t.Errorf("got %q, %v", e, err)
	}
	_, err := events.Next(r)
	if large, ok := errors.AsType[*wire.TooLargeError](err); !ok || string(large.ID) != "7" {
		t.Errorf("got %#v", err)
	}
	if e, err := events.Next(r); err != nil || e.Name != "" || string(e.Data) != "a\n b" {
		t.Errorf("got %q, %v", e, err)
	}
	if _, err := events.Next(r); !errors.Is(err, io.EOF) || events.LastID != "2" || events.Retry != 250*time.Millisecond {
		t.Errorf("got %v at %+v", err, events)
	}
}
