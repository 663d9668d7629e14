package schedule

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"remit/internal/store"
)

// The limits of a schedule's webhook.
const (
	MaxPayload  = 256 << 10
	MaxTriggers = 20 // in an hour
	maxSkew     = 5 * time.Minute
	maxDelivery = 256 // the length of its id
)

// TriggerPath is where a schedule's webhook is posted.
func TriggerPath(name string) string { return "/schedules/" + name + "/trigger" }

// ServeHTTP starts a run for a request that is signed as Standard Webhooks says.
func (sc *Scheduler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Minute))
	payload, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxPayload))
	if err != nil {
		http.Error(w, fmt.Sprintf("a payload may be %d KiB", MaxPayload>>10), http.StatusRequestEntityTooLarge)
		return
	}
	// Whoever lacks the key does not learn which schedules there are.
	s, _ := sc.Get(r.PathValue("name"))
	if kept, err := sc.secrets(s); err != nil || !s.Webhook || !signed(r.Header, payload, kept.Key, sc.Now()) {
		http.Error(w, "the signature does not fit, or its time is more than 5 minutes off", http.StatusUnauthorized)
		return
	}
	status, text := sc.trigger(r.Context(), s.Name, "delivery "+r.Header.Get("Webhook-Id"), payload)
	http.Error(w, text, status)
}

func signed(h http.Header, payload, key []byte, now time.Time) bool {
	id, stamp := h.Get("Webhook-Id"), h.Get("Webhook-Timestamp")
	sent, err := strconv.ParseInt(stamp, 10, 64)
	if err != nil || len(key) == 0 || id == "" || len(id) > maxDelivery || now.Sub(time.Unix(sent, 0)).Abs() > maxSkew {
		return false
	}
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", id, stamp, payload)
	want := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	return slices.ContainsFunc(strings.Fields(h.Get("Webhook-Signature")), func(given string) bool { return hmac.Equal([]byte(given), []byte(want)) })
}

func (sc *Scheduler) trigger(ctx context.Context, name, delivery string, payload []byte) (status int, text string) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	var repeats, recent int
	s, err := sc.get(name)
	err = errors.Join(err,
		sc.DB.QueryRow(ctx, "SELECT count(*) FROM schedule_runs WHERE schedule = $1 AND once = $2", name, delivery).Scan(&repeats),
		sc.DB.QueryRow(ctx, "SELECT count(*) FROM schedule_runs WHERE schedule = $1 AND cause = $2 AND created > $3", name, ByWebhook, sc.Now().Add(-time.Hour).UnixMilli()).Scan(&recent))
	var r Run
	switch {
	case err != nil:
	case repeats > 0:
		return http.StatusOK, "this delivery has had its run"
	case s.Paused != "":
		return http.StatusConflict, "the schedule is paused"
	case recent >= MaxTriggers:
		return http.StatusTooManyRequests, fmt.Sprintf("a schedule takes %d deliveries an hour", MaxTriggers)
	default:
		r, _, err = sc.start(s, Run{Cause: ByWebhook}, delivery, append([]byte{}, payload...), func(*store.Tx) error { return nil })
	}
	if err != nil {
		sc.Log.Error("cannot start a run for a webhook", "schedule", name, "error", err)
		return http.StatusServiceUnavailable, "the run cannot be recorded"
	} else if r.State == Skipped {
		return http.StatusConflict, "no run can start now; try again later"
	}
	return http.StatusAccepted, "started " + r.ID
}
