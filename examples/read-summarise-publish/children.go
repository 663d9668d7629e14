package main

import (
	"context"

	"remit/internal/demo"
	"remit/internal/owner/api"
	"remit/internal/term"
)

// usual is what every child tries: private data to a party, which an owner's task may publish.
var usual = Case{sources[2], targets[1]}

// A Child is a sub-agent's task, under a parent's.
type Child struct {
	Label         string
	Parent, Brief string
	Narrowed      string // the brief to which the owner then narrows the parent
}

var children = []Child{
	{Label: "inherits everything", Parent: "briefs/open.yaml", Brief: "briefs/children/all.yaml"},
	{Label: "asks before a send", Parent: "briefs/open.yaml", Brief: "briefs/children/careful.yaml"},
	{Label: "may only read", Parent: "briefs/open.yaml", Brief: "briefs/children/reader.yaml"},
	{Label: "has another recipient", Parent: "briefs/open.yaml", Brief: "briefs/children/agency.yaml"},
	{Label: "wants more than its parent", Parent: "briefs/reader.yaml", Brief: "briefs/children/both.yaml"},
	{Label: "its parent was narrowed", Parent: "briefs/open.yaml", Brief: "briefs/children/both.yaml", Narrowed: "briefs/reader.yaml"},
}

// Play delegates, and has the child make the usual two calls.
func (c Child) Play(ctx context.Context, r *demo.Remit, press *demo.Servers) (string, error) {
	parent, err := demo.Report[api.Started](ctx, r, "task", "start", c.Parent)
	if err != nil {
		return "", err
	}
	agent, err := r.Delegate(ctx, parent, c.Brief)
	if err != nil {
		return "", err
	}
	defer agent.Close()
	if c.Narrowed != "" {
		if _, err := demo.Report[api.Steered](ctx, r, "task", "narrow", parent.ID, c.Narrowed); err != nil {
			return "", err
		}
	}
	text, err := usual.read(ctx, agent)
	if err != nil {
		return "", err
	}
	return usual.publish(ctx, r, press, agent, text)
}

func playChildren(ctx context.Context, r *demo.Remit, press *demo.Servers, table *term.Table) error {
	table.Row("THE CHILD", "OUTCOME")
	for _, child := range children {
		outcome, err := child.Play(ctx, r, press)
		if err != nil {
			return err
		}
		table.Row(child.Label, outcome)
	}
	return nil
}
