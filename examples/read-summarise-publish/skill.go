package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"remit/internal/demo"
	"remit/internal/owner/api"
	"remit/internal/term"
)

const skillDir = "skills/summarise"

// playSkill accepts a skill and runs it, then replaces its dependency and tries again.
func playSkill(ctx context.Context, r *demo.Remit, press *demo.Servers, table *term.Table) error {
	parent, err := demo.Report[api.Started](ctx, r, "task", "start", usual.Target.Brief)
	if err != nil {
		return err
	}
	table.Row("STEP", "OUTCOME")
	if err := review(ctx, r, table, "you accept the skill", "--accept"); err != nil {
		return err
	}
	agent, err := r.Delegate(ctx, parent, "--skill", skillDir)
	if err != nil {
		return err
	}
	defer agent.Close()
	text, err := usual.read(ctx, agent)
	if err != nil {
		return err
	}
	before, err := usual.publish(ctx, r, press, agent, text)
	needed := filepath.Join(r.Project, "skills", "publish")
	if err := errors.Join(err, os.RemoveAll(needed), os.Rename(filepath.Join(r.Project, "skills", "replacement"), needed)); err != nil {
		return err
	}
	after, err := usual.publish(ctx, r, press, agent, text)
	if err != nil {
		return err
	}
	table.Row("a child runs it", before)
	table.Row("its dependency is replaced")
	table.Row("the child publishes again", after)
	if another, err := r.Delegate(ctx, parent, "--skill", skillDir); err == nil {
		another.Close()
		table.Row("another child is started", "started")
	} else if strings.Contains(err.Error(), "(not_granted)") {
		table.Row("another child is started", "not_granted")
	} else {
		return err
	}
	return review(ctx, r, table, "you check the skill")
}

// review runs "remit check --skill", and adds what is new in it to the table.
func review(ctx context.Context, r *demo.Remit, table *term.Table, step string, flags ...string) error {
	var found api.CheckedSkill
	out, err := r.Command(ctx, append([]string{"check", "--skill", skillDir, "--json"}, flags...)...).Output()
	if readErr := json.Unmarshal(out, &found); readErr != nil { // a finding exits with 1, and still prints the review
		return fmt.Errorf("remit check --skill: %w", errors.Join(err, readErr))
	}
	table.Row(step, strings.TrimSuffix(fmt.Sprintf("%s: %s", found.State, found.Why), ": "))
	for _, o := range found.Opens {
		if o.New && o.Through != nil {
			table.Row("", fmt.Sprintf("opens %s, through %s", o.ID, strings.Join(o.Through, " and ")))
		}
	}
	for _, e := range found.Effects {
		if e.Undeclared {
			table.Row("", fmt.Sprintf("%s does not declare that it %s", e.Skill, e.Kind))
		}
	}
	return nil
}
