package config

import (
	"strings"

	"remit/internal/config/yamlfile"
	"remit/internal/policy"
)

// LoadBrief reads the brief at path. Faults are of type *Error.
func LoadBrief(path string) (policy.Brief, error) {
	text, err := yamlfile.Read(path)
	if err != nil {
		return policy.Brief{}, err
	}
	return ParseBrief(path, text)
}

// ParseBrief reads a brief from text, and calls it name in messages. Faults are of type *Error.
func ParseBrief(name string, text []byte) (policy.Brief, error) {
	var brief policy.Brief
	doc, err := yamlfile.Decode(name, text, &brief)
	if err != nil {
		return policy.Brief{}, err
	}
	if strings.TrimSpace(brief.Goal) == "" {
		return policy.Brief{}, yamlfile.Join(doc.Fault([]string{"goal"}, `a brief needs a "goal" that says what the task is for`))
	}
	return brief, nil
}
