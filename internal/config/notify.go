package config

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
)

// Notify says where the owner hears that something is waiting.
type Notify struct {
	Desktop *bool    `yaml:"desktop"` // nil: wherever there is a desktop session
	Webhook *Webhook `yaml:"webhook"`
}

// A Webhook is the entry for one, with its references as they were written.
type Webhook struct {
	URL    string        `yaml:"url"`
	Secret string        `yaml:"secret"`
	Format WebhookFormat `yaml:"format"`
}

// A WebhookFormat is the form of a webhook's body. It is JSON unless it is Slack.
type WebhookFormat string

// Slack is the format of Slack's incoming webhooks.
const Slack WebhookFormat = "slack"

// Choices lists the values that a file may give.
func (WebhookFormat) Choices() []string { return []string{"json", string(Slack)} }

// minWebhookKey is the fewest bytes that Standard Webhooks allows a key.
const minWebhookKey = 24

const secretRemedy = `make one with "openssl rand -base64 32"`

func (c *checker) notify(n Notify) {
	w := n.Webhook
	if w == nil {
		return
	}
	// literal checks a value's references, and reports whether it has none.
	literal := func(key, text string) bool {
		plain := true
		_, err := expand(text, func(r reference) (string, error) {
			if plain = false; r.source == fromProject {
				return "", errors.New("a webhook serves every project, so it cannot use ${project}")
			}
			return "", nil
		})
		if err != nil {
			c.fail(err.Error(), "notify", "webhook", key)
		}
		return plain && err == nil
	}
	if literal("url", w.URL) && checkValue("url", w.URL) != nil {
		c.fail(errURL.Error(), "notify", "webhook", "url")
	}
	switch {
	case w.Secret == "" && w.Format != Slack: // Slack checks no signature
		c.fail(`a webhook needs a "secret" to sign with, such as ${file:webhook.key}; `+secretRemedy, "notify", "webhook")
	case w.Secret != "" && literal("secret", w.Secret):
		c.fail(`keep the secret out of this file; write it as a reference, such as ${file:webhook.key}`, "notify", "webhook", "secret")
	}
}

// An Endpoint is a webhook with its references resolved.
type Endpoint struct {
	URL     string
	Key     []byte   // nil if nothing is signed
	Secrets []string // what must stay out of logs
}

// Resolve reads what the webhook refers to. Errors name the key, and never a value.
func (w *Webhook) Resolve(v Vars) (Endpoint, error) {
	address, err := expand(w.URL, v.lookup)
	if err == nil {
		err = checkValue("url", address)
	}
	if err != nil {
		return Endpoint{}, fmt.Errorf("notify.webhook.url: %w", err)
	}
	e := Endpoint{URL: address, Secrets: append((&Server{URL: address}).Secrets(), address)}
	if w.Secret == "" {
		return e, nil
	}
	secret, err := expand(w.Secret, v.lookup)
	if err != nil {
		return e, fmt.Errorf("notify.webhook.secret: %w", err)
	}
	secret = strings.TrimPrefix(secret, "whsec_")
	if e.Key, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(secret, "=")); err != nil || len(e.Key) < minWebhookKey {
		return e, fmt.Errorf("notify.webhook.secret: it must be at least %d bytes in base64, with or without whsec_ in front; %s", minWebhookKey, secretRemedy)
	}
	e.Secrets = append(e.Secrets, secret)
	return e, nil
}
