package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"remit/internal/testenv"
)

const (
	webhookKey  = "thirty-two bytes for the webhook"
	webhookPath = "/hooks/T0PSECRETPATH"
	agentsWords = "words-of-the-agent"
)

type delivery struct {
	header http.Header
	body   doc
}

// signed checks a delivery as a receiver would.
func (d delivery) signed() bool {
	sent, err := strconv.ParseInt(d.header.Get("Webhook-Timestamp"), 10, 64)
	mac := hmac.New(sha256.New, []byte(webhookKey))
	fmt.Fprint(mac, d.header.Get("Webhook-Id")+"."+d.header.Get("Webhook-Timestamp")+"."+string(d.body))
	return err == nil && time.Since(time.Unix(sent, 0)).Abs() < 5*time.Minute &&
		d.header.Get("Webhook-Signature") == "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// receiver serves a webhook, whose address and key it saves in the home. It answers with the
// statuses in turn, and then with 200.
func (w *world) receiver(statuses ...int) <-chan delivery {
	deliveries := make(chan delivery, 100)
	var count atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		deliveries <- delivery{r.Header, doc(body)}
		if n := int(count.Add(1)); n <= len(statuses) {
			answer.Header().Set("Location", "/elsewhere")
			answer.WriteHeader(statuses[n-1])
		}
	}))
	w.t.Cleanup(server.Close)
	w.write(filepath.Join(w.home, "hook.url"), server.URL+webhookPath+"\n")
	w.write(filepath.Join(w.home, "hook.key"), base64.StdEncoding.EncodeToString([]byte(webhookKey))+"\n")
	return deliveries
}

const signedWebhook = `webhook: {url: "${file:hook.url}", secret: "${file:hook.key}"}`

// notifying asks about every shop.save, with these settings for notify.
func (w *world) notifying(settings string) {
	w.config(fmt.Sprintf(askingConfig, shortHold) + "notify: {" + settings + "}")
}

func TestAWebhookIsSignedAndCarriesNoContent(t *testing.T) {
	w, shop := asking(t, shortHold, tool{})
	deliveries := w.receiver(http.StatusServiceUnavailable)
	w.notifying(signedWebhook)
	c := w.mcp()
	id := c.call("shop__save", `{"file":"`+agentsWords+`"}`).pending()
	refused, taken := receive(t, "a webhook", deliveries), receive(t, "its second attempt", deliveries)
	equal(t, refused.signed() && taken.signed(), true)
	equal(t, taken.header.Get("Webhook-Id"), refused.header.Get("Webhook-Id"))
	equal(t, taken.body.at("data.events").each("kind", "id", "tool", "command"), []string{"approval.opened " + id + " shop.save remit approvals " + id})
	lacks(t, string(taken.body), agentsWords, w.project)
	equal(t, w.approvalState(id), "pending")
	shop.wantCalls()
}

func TestEachKindOfEventIsToldOnceWithACommandThatWorks(t *testing.T) {
	w := newWorld(t)
	w.mock("shop", script{Tools: []tool{{Name: "save"}, {Name: "post", Block: true}}})
	deliveries := w.receiver()
	w.config(`approvals: {hold: 100ms}
servers:
  shop: {@shop, timeout: 2s, tools: {save: {effect: destroy}, post: {effect: write}}}
notify: {` + signedWebhook + `}`)
	_, token := w.task("goal: " + agentsWords)
	c := w.mcpAs(token)
	id := c.call("shop__save", `{"n":1}`).pending()
	equal(t, c.call("shop__save", `{"n":1}`).pending(), id)
	c.call("remit_plan", `{"calls":[{"tool":"shop__save","arguments":{"n":2}},{"tool":"shop__save","arguments":{"n":3}}]}`)
	c.call("remit_request", `{"reason":"`+agentsWords+`"}`).ok()
	c.call("shop__post", `{}`).is("unconfirmed", "answer_lost")

	var kinds []string
	for len(kinds) < 4 {
		d := receive(t, fmt.Sprint("more than ", kinds), deliveries)
		lacks(t, string(d.body), agentsWords, token)
		for _, event := range d.body.at("data.events").items() {
			kinds = append(kinds, event.str("kind"))
			path := strings.TrimPrefix(event.str("link"), w.consoleOrigin())
			contains(t, w.signIn().get(path).is(http.StatusOK).body, event.str("id"))
			(&visitor{w: w}).get(path).is(http.StatusUnauthorized)
			contains(t, string(w.json(strings.Fields(event.str("command"))[1:]...)), event.str("id"))
		}
	}
	equal(t, kinds, []string{"approval.opened", "plan.opened", "task.requested", "write.unconfirmed"})
}

func (w *world) wayTo(id string) string {
	return "Open " + w.consoleOrigin() + "/cards/" + id + " or run: remit approvals " + id
}

func TestAFailedWebhookIsReportedAndNotRedirected(t *testing.T) {
	w, _ := asking(t, shortHold, tool{})
	deliveries := w.receiver(http.StatusTemporaryRedirect)
	w.notifying(`webhook: {url: "${file:hook.url}", format: slack}`)
	id := w.mcp().call("shop__save", `{}`).pending()
	equal(t, receive(t, "a webhook", deliveries).body, `{"text":"*Remit* A call needs your approval: shop.save\n`+doc(w.wayTo(id))+`","unfurl_links":false}`)
	warnings := func() string { return w.remit("approvals").ok().stderr }
	eventually(t, "a warning", func() bool { return strings.Contains(warnings(), "redirects are not followed") })
	equal(t, len(deliveries), 0)
	lacks(t, w.gatewayLog()+warnings(), webhookPath)

	w.notifying(`webhook: {url: "${file:hook.url}", secret: "${file:missing.key}"}`)
	contains(t, warnings(), "no webhook can be sent", "missing.key")
	w.notifying("")
	lacks(t, warnings(), "webhook")
}

func TestTheDesktopIsToldOnlyWhereItIsWanted(t *testing.T) {
	if runtime.GOOS != "linux" {
		testenv.Skip(t, "needs Linux")
	}
	const session = "\nDISPLAY=:stand-in\nDBUS_SESSION_BUS_ADDRESS=unix:path=stand-in"
	for name, test := range map[string]struct {
		settings, env string
		shown         bool
	}{
		"in a session": {"", session, true},
		"without one":  {"", "", false},
		"turned on":    {"desktop: true", "", true},
		"turned off":   {"desktop: false", session, false},
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := asking(t, shortHold, tool{})
			// The gateway's PATH holds the stand-in alone, so a real desktop cannot be reached.
			standIn := w.write(filepath.Join(w.dir, "bin", "notify-send"), "#!/bin/sh\nprintf '%s\\n' \"$@\" >>\"$0.shown\"\n")
			must(t, os.Chmod(standIn, 0o700))
			w.write(filepath.Join(w.home, "environment"), "HOME="+w.user+"\nPATH="+filepath.Dir(standIn)+"\n"+noRaceSleep+test.env)
			w.notifying(test.settings)
			id := w.mcp().call("shop__save", `{"file":"`+agentsWords+`"}`).pending()
			w.remit("down").ok() // which delivers what is queued
			want := ""
			if test.shown {
				want = "--app-name=Remit\n--\nRemit: A call needs your approval: shop.save\n" + w.wayTo(id) + "\n"
			}
			equal(t, w.read(standIn+".shown"), want)
		})
	}
}
