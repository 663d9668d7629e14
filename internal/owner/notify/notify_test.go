package notify

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"remit/internal/action"
	"remit/internal/redact"
)

func opened(id, tool string) action.Event {
	return action.Event{Kind: action.ApprovalOpened, ID: id, Task: "t1", Tool: tool}
}

func TestABurstIsOneMessageAndAStuckChannelHoldsUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent := make(chan message, 10)
		n := &Notifier{Options: Options{
			Redactor: new(redact.Redactor), Report: func(string) {},
			Link: func(e action.Event) string { return "http://127.0.0.1/" + e.ID },
		}}
		n.start(
			&channel{send: func(ctx context.Context, _ message) error { <-ctx.Done(); return ctx.Err() }},
			&channel{send: func(_ context.Context, m message) error { sent <- m; return nil }},
		)
		began := time.Now()
		n.Tell(opened("a0", "shop.save"))
		if _, body := (<-sent).text(); body != "Open http://127.0.0.1/a0 or run: remit approvals a0" || time.Since(began) != 0 {
			t.Errorf("got %q after %v", body, time.Since(began))
		}
		for i := range 250 {
			n.Tell(opened(fmt.Sprint("a", i+1), "shop.save"))
		}
		burst := <-sent
		title, body := burst.text()
		if len(burst.Events) != 100 || title != "250 things are waiting for you" || !strings.HasSuffix(body, "/a3 or run: remit approvals a3\nAnd 247 more.") || time.Since(began) != quiet {
			t.Errorf("got %d events after %v:\n%s\n%s", len(burst.Events), time.Since(began), title, body)
		}
		n.Tell(opened("last", "shop.save"))
		n.Close()
		if len(sent) != 1 {
			t.Errorf("%d messages went out on closing", len(sent))
		}
	})
}

func TestOnlyAPlainToolNameIsTold(t *testing.T) {
	for tool, told := range map[string]bool{
		"shop.save_all-2": true, "商店.save": true,
		"shop.<!channel>": false, "shop.approve this now": false, "shop.www.example.com": false, "shop.a\nb": false, "shop." + strings.Repeat("a", 65): false,
	} {
		if line := Describe(opened("a1", tool)); strings.Contains(line, "approval: ") != told {
			t.Errorf("%q: got %q", tool, line)
		}
	}
}

func TestTextIsNeverPartOfAScript(t *testing.T) {
	const title, body = `"; $(title)`, `'; $(body)`
	for _, system := range []string{"linux", "darwin", "windows"} {
		argv, env := popup(system, title, body)
		holding := slices.DeleteFunc(slices.Concat(argv, env), func(s string) bool { return !strings.Contains(s, "$(") })
		for i := range holding {
			holding[i] = strings.TrimPrefix(strings.TrimPrefix(holding[i], "REMIT_TITLE="), "REMIT_BODY=")
		}
		if !slices.Equal(holding, []string{"Remit: " + title, body}) {
			t.Errorf("%s: got %q", system, holding)
		}
	}
}
