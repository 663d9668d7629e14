package config

import (
	"encoding/base64"
	"strings"
	"testing"
)

func TestBadWebhooksAreRefused(t *testing.T) {
	for entry, want := range map[string]string{
		`{url: "http://127.0.0.1/h"}`:                          `needs a "secret"`,
		`{url: "http://127.0.0.1/h", secret: hunter2}`:         "keep the secret out of this file",
		`{url: "file:///h", secret: "${file:key}"}`:            errURL.Error(),
		`{secret: "${file:key}"}`:                              errURL.Error(),
		`{url: "http://127.0.0.1/${project}", format: slack}`:  "cannot use ${project}",
		`{url: "http://127.0.0.1/h", format: carrier-pigeons}`: "slack",
	} {
		_, err := Parse("remit.yaml", []byte("version: 1\nnotify: {webhook: "+entry+"}\n"), places, Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}

func TestAWebhookKeyIsLongBase64(t *testing.T) {
	const key = "thirty-two bytes for the webhook"
	w, encoded := Webhook{URL: "http://127.0.0.1/h", Secret: "${env:KEY}"}, base64.StdEncoding.EncodeToString([]byte(key))
	for secret, good := range map[string]bool{encoded: true, "whsec_" + encoded: true, strings.TrimRight(encoded, "="): true, encoded[:28]: false, key: false} {
		e, err := w.Resolve(Vars{LookupEnv: func(string) (string, bool) { return secret, true }})
		if good && (err != nil || string(e.Key) != key) || !good && (err == nil || strings.Contains(err.Error(), secret)) {
			t.Errorf("%s: got %q, %v", secret, e.Key, err)
		}
	}
}
