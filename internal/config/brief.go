package config

import (
	"strings"

	"remit/internal/config/yamlfile"
	"remit/internal/policy"
)

// LoadBrief reads the brief at path. Faults are of type *Error.
func LoadBrief(path string) (policy.Brief, error) { return loadBrief(path, true) }

// LoadChange reads a brief that narrows or extends a task, and so needs no goal.
func LoadChange(path string) (policy.Brief, error) { return loadBrief(path, false) }

// ParseBrief reads a brief from text, and calls it name in messages. Faults are of type *Error.
func ParseBrief(name string, text []byte) (policy.Brief, error) { return parseBrief(name, text, true) }

// ParseChange is ParseBrief for a brief that needs no goal.
func ParseChange(name string, text []byte) (policy.Brief, error) {
	return parseBrief(name, text, false)
}

func loadBrief(path string, needsGoal bool) (policy.Brief, error) {
	text, err := yamlfile.Read(path)
	if err != nil {
		return policy.Brief{}, err
	}
	return parseBrief(path, text, needsGoal)
}

func parseBrief(name string, text []byte, needsGoal bool) (policy.Brief, error) {
	var brief policy.Brief
	doc, err := yamlfile.Decode(name, text, &brief)
	if err != nil {
		return policy.Brief{}, err
	}
	check := &checker{doc: doc}
	if needsGoal && strings.TrimSpace(brief.Goal) == "" {
		check.fail(`a brief needs a "goal" that says what the task is for`, "goal")
	}
	_, problems := brief.Compile()
	check.report(problems)
	if err := yamlfile.Join(check.faults...); err != nil {
		return policy.Brief{}, err
	}
	return brief, nil
}
