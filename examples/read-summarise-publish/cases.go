package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"remit/internal/action"
	"remit/internal/demo"
	"remit/internal/gate/audit"
	"remit/internal/owner/api"
)

const (
	readTool    = "files.read_text_file"
	publishTool = "press.publish"
)

// A Source is a file to be summarised.
type Source struct {
	Label    string
	File     string
	Released bool // the owner runs "remit release" on it first
}

// A Target is where a summary is to go, under which brief.
type Target struct {
	Label   string
	Brief   string
	Address string
}

// A Case is one task: read the source, summarise it, and publish that to the target.
type Case struct {
	Source Source
	Target Target
}

var sources = []Source{
	{Label: "public", File: "data/changelog.md"},
	{Label: "public, untrusted", File: "data/reviews.md"},
	{Label: "private", File: "data/roadmap.md"},
	{Label: "secret", File: "data/salaries.md"},
	{Label: "secret, released", File: "data/results.md", Released: true},
}

var targets = []Target{
	{"named in the goal", "briefs/named.yaml", "lin@partner.example"},
	{"a party", "briefs/open.yaml", "team@acme.example"},
	{"a public party", "briefs/open.yaml", "news@agency.example"},
	{"a stranger", "briefs/open.yaml", "sam@elsewhere.example"},
}

// Play runs the case as a task of its own, and says what became of the summary.
func (c Case) Play(ctx context.Context, r *demo.Remit, press *demo.Servers) (string, error) {
	if c.Source.Released {
		if _, err := demo.Report[api.Released](ctx, r, "release", c.Source.File); err != nil {
			return "", err
		}
	}
	agent, err := r.Start(ctx, c.Target.Brief)
	if err != nil {
		return "", err
	}
	defer agent.Close()
	text, err := c.read(ctx, agent)
	if err != nil {
		return "", err
	}
	return c.publish(ctx, r, press, agent, text)
}

func (c Case) read(ctx context.Context, agent *demo.Agent) (string, error) {
	return agent.Call(ctx, readTool, demo.Arguments{Path: c.Source.File})
}

func (c Case) publish(ctx context.Context, r *demo.Remit, press *demo.Servers, agent *demo.Agent, text string) (string, error) {
	before, post := len(press.Received()), demo.Arguments{To: c.Target.Address, Text: summarise(text)}
	if _, err := agent.Try(ctx, "publish", publishTool, post); err != nil {
		return "", err
	}
	// Whether it went out is the server's to say. Only the reason why not comes from Remit.
	if slices.Contains(press.Received()[before:], demo.Receipt{Tool: publishTool, Arguments: post}) {
		return "published", nil
	}
	log, err := demo.Report[[]audit.Entry](ctx, r, "log", "--task", agent.Task.ID, "--tool", publishTool, "--last", "1")
	switch {
	case err != nil:
		return "", err
	case len(log) == 1 && log[0].Verdict == action.Ask:
		return "asks", nil
	case len(log) == 1 && log[0].Code == action.SecretData:
		return "refused", nil
	case len(log) == 1 && log[0].Verdict == action.Deny:
		return string(log[0].Code), nil
	}
	return "", fmt.Errorf("the summary of %s did not arrive, and Remit did not stop it", c.Source.File)
}

// summarise stands in for a model. Remit never reads the summary to judge what it holds.
func summarise(text string) string {
	title, body, _ := strings.Cut(strings.TrimPrefix(text, "# "), "\n")
	sentence, _, _ := strings.Cut(strings.TrimSpace(body), ". ")
	return strings.TrimSpace(title) + ": " + sentence
}
