package upstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"remit/internal/wire"
)

func TestGenerationIsDetected(t *testing.T) {
	t.Parallel()
	for quirk, want := range map[string]struct {
		revision wire.Revision
		starts   int
	}{
		"plain": {wire.Rev20250618, 1}, "slow": {wire.Rev20250618, 1}, "slow sdk": {wire.LatestModern, 1},
		"exits on probe": {wire.Rev20250618, 2}, "hangs on probe": {wire.Rev20250618, 2},
	} {
		t.Run(quirk, func(t *testing.T) {
			t.Parallel()
			s := start(t, mockBinding(t, quirk), Options{})
			short, cancel := context.WithCancel(t.Context())
			cancel()
			_, err := s.Catalogue(short)
			notSent(t, err, "not ready yet")
			awaitJournal(t, s, "started", want.starts) // the start goes on
			catalogue(t, s)
			if got := s.view.Load().conn.revision; got != want.revision || strings.Count(journal(s), "started") != want.starts {
				t.Errorf("got %s after:\n%s", got, journal(s))
			}
		})
	}
}

func TestRestartRereadsTheCatalogue(t *testing.T) {
	t.Parallel()
	var news record
	s := start(t, mockBinding(t, "exits on probe"), news.options())
	setTools(t, s, `[{"name":"a","readOnly":true},{"name":"b"}]`)
	first := catalogue(t, s)
	waiting := inBackground(bounded(t), s, tool("hang", "{}"))
	awaitJournal(t, s, "hang", 1)
	setTools(t, s, `[{"name":"b"},{"readOnly":true,"name":"a"}]`)
	uncertain(t, <-inBackground(bounded(t), s, tool("exit", "{}")), "exit status 1")
	uncertain(t, <-waiting, "exit status 1")
	_, err := s.Call(bounded(t), first, tool("echo", "{}"))
	must(t, err)
	lacks(t, news.String(), "changed")

	setTools(t, s, `[{"name":"a","readOnly":false},{"name":"b"}]`)
	uncertain(t, <-inBackground(bounded(t), s, tool("exit", "{}")))
	if _, err := s.Call(bounded(t), first, tool("batch", "{}")); !errors.Is(err, ErrStale) {
		t.Errorf("got %v", err)
	}
	news.await(t, "changed")
	lacks(t, journal(s), "batch")
	awaitJournal(t, s, `"exit"`, 2)
	awaitJournal(t, s, "server/discover", 1)
}

func TestFailedStartsExplainThemselvesAndBackOff(t *testing.T) {
	t.Parallel()
	var log record
	s := start(t, mockBinding(t, "crash"), Options{
		Log: slog.New(slog.NewTextHandler(&log, nil)), Redact: strings.NewReplacer("canary-value", "***").Replace,
	})
	failures := func() int {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.failures
	}
	eventually(t, "a back-off", func() bool {
		before := failures()
		_, err := s.Call(bounded(t), nil, tool("echo", "{}"))
		notSent(t, err, "exit status 3", "missing API key, tried ***")
		return failures() == before // it was not started again
	})
	contains(t, log.String(), "missing API key")
	lacks(t, log.String(), "canary-value")

	_, err := start(t, Binding{Command: "npx", Env: []string{"PATH=" + t.TempDir()}}, Options{}).Catalogue(bounded(t))
	notSent(t, err, `"npx"`, "env.PATH")
	_, err = start(t, Binding{}, Options{}).Catalogue(bounded(t))
	notSent(t, err, "either a command or a url")
}

func TestBadListsAreReported(t *testing.T) {
	t.Parallel()
	s := start(t, mockBinding(t, "one cursor"), Options{})
	setTools(t, s, `[{"name":"a"},{"name":"b","v":1},{"name":"b","v":2},{"title":"c"},4]`)
	cat := catalogue(t, s)
	if len(cat.Tools) != 1 || cat.Tools[0].Text("name") != "a" {
		t.Errorf("got %s", cat.Tools)
	}
	contains(t, strings.Join(cat.Problems, "\n"), "repeated a cursor", `"a" is listed twice`, "different definitions", "no name", "not an object")
	awaitJournal(t, s, "tools/list", 2)

	s = start(t, mockBinding(t, "plain"), Options{})
	setTools(t, s, "["+strings.Repeat(`{"name":"a"},`, MaxTools)+"{}]")
	_, err := s.Catalogue(bounded(t))
	notSent(t, err, fmt.Sprint("limit of ", MaxTools))
}

func TestEachChangeIsSeenByTheNextCaller(t *testing.T) {
	t.Parallel()
	var news record
	s := start(t, mockBinding(t, "plain"), news.options())
	catalogue(t, s)
	change := func(name string) {
		setTools(t, s, `[{"name":"`+name+`"}]`)
		result(t, s, tool("notify", `{"tools/list_changed":{}}`))
	}
	for _, name := range strings.Fields("a b c d e f g h") {
		change(name)
		if got := catalogue(t, s).Tools[0].Text("name"); got != name {
			t.Fatalf("got %s after %s", got, name)
		}
	}
	change("unasked")
	eventually(t, "a refresh in the background", func() bool { return news.count("changed") == 9 })
}

func TestEchoedChangesCauseNoLoop(t *testing.T) {
	t.Parallel()
	var news record
	s := start(t, mockBinding(t, "echoes"), news.options())
	first, began := catalogue(t, s), time.Now()
	for range 100 {
		_, err := s.Call(bounded(t), first, tool("echo", "{}"))
		must(t, err)
	}
	time.Sleep(10 * mergeTime)
	allowed := 2 + noiseBudget/fruitlessCost + int(time.Since(began)/minRest)
	if lists := strings.Count(journal(s), "tools/list"); lists > allowed || news.String() != "" {
		t.Errorf("%d lists, and news %q", lists, &news)
	}
	setTools(t, s, `[{"name":"new"}]`)
	eventually(t, "a real change is seen", func() bool { return catalogue(t, s) != first })
}

func TestSubscriptionsAreCountedAndSurviveRestarts(t *testing.T) {
	t.Parallel()
	var news record
	s := start(t, mockBinding(t, "plain"), news.options())
	first, err := s.Subscribe(bounded(t), "file:///a")
	must(t, err)
	second, err := s.Subscribe(bounded(t), "file:///a")
	must(t, err)
	awaitJournal(t, s, "resources/subscribe", 1)
	first()
	first()
	result(t, s, tool("notify", `{"resources/list_changed":{},"resources/list_changed":{},"resources/updated":{"uri":"file:///a"}}`))
	news.await(t, resourcesChanged)
	contains(t, news.String(), resourceUpdated+`{"uri":"file:///a"}`)

	uncertain(t, <-inBackground(bounded(t), s, tool("exit", "{}")))
	awaitJournal(t, s, "resources/subscribe", 2)
	lacks(t, journal(s), "unsubscribe")
	second()
	awaitJournal(t, s, "resources/unsubscribe", 1)
}
