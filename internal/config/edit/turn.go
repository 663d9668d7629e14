package edit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"remit/internal/action"
	"remit/internal/config"
	"remit/internal/policy"
)

// A Turn gives one tool a verdict. It changes the word in the rules that are about just that tool,
// and adds such a rule if there is none.
type Turn struct {
	Tool    string
	Verdict action.Verdict
}

func (t Turn) rule(v action.Verdict, reason string) policy.RuleSpec {
	r := policy.RuleSpec{Reason: reason}
	*map[action.Verdict]*[]string{action.Deny: &r.Deny, action.Ask: &r.Ask, action.Allow: &r.Allow}[v] = []string{t.Tool}
	return r
}

func (t Turn) apply(note, name string, text []byte, cfg *config.Config) (_ []byte, err error) {
	found := false
	for i, r := range cfg.Policy.Rules(new(policy.Task)) {
		spec := unplaced(cfg.Policy.Spec.Rules)[i]
		switch own := same(spec, t.rule(r.Verdict, spec.Reason)); {
		case own && r.Verdict != t.Verdict:
			if text, cfg, err = t.reword(name, text, cfg, i, r.Verdict); err != nil {
				return nil, err
			}
			found = true
		case own:
			found = true
		case r.Verdict < t.Verdict && r.Tools.Match(t.Tool) && !r.Conditional && r.Paths == nil && r.Hosts == nil && r.Recipients == nil:
			return nil, fmt.Errorf("a wider rule would still win: %s; change that one by hand", r.Name)
		}
	}
	if found {
		return text, nil
	}
	return Change{Additions: policy.Additions{Rules: []policy.RuleSpec{t.rule(t.Verdict, "")}}, Note: note}.apply(name, text, cfg.Policy.Spec.Places)
}

// reword tries each place where the old word stands from the rule's line on, and takes the one
// that changes this rule and nothing else.
func (t Turn) reword(name string, text []byte, cfg *config.Config, index int, was action.Verdict) ([]byte, *config.Config, error) {
	const tries = 20 // the word can stand in comments and strings before it
	want := unplaced(cfg.Policy.Spec.Rules)
	want[index] = t.rule(t.Verdict, want[index].Reason)
	s, origin, line := newSource(string(text)), cfg.Policy.Spec.Rules[index].Origin, 0
	if _, err := fmt.Sscan(origin[strings.LastIndexByte(origin, ':')+1:], &line); err != nil || line < 1 || line > len(s.starts) {
		return nil, nil, errors.New("the tool's rule cannot be found; change it by hand")
	}
	for at, try := s.starts[line-1], 0; try < tries; try++ {
		next := strings.Index(s.text[at:], was.String())
		if next < 0 {
			break
		}
		start := at + next
		at = start + len(was.String())
		edited := slices.Concat(text[:start], []byte(t.Verdict.String()), text[at:])
		after, err := config.Parse(name, edited, cfg.Policy.Spec.Places, config.Options{})
		if err == nil && same(unplaced(after.Policy.Spec.Rules), want) {
			return edited, after, nil
		}
	}
	return nil, nil, fmt.Errorf("the rule at %s cannot be changed on its own; change it by hand", origin)
}
