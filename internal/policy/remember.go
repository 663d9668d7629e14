package policy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"remit/internal/action"
	"remit/internal/policy/contract"
	"remit/internal/policy/flow"
)

// Additions are parties and rules that come from approvals.
type Additions struct {
	Parties []PartySpec `json:"parties,omitempty"`
	Rules   []RuleSpec  `json:"rules,omitempty"`
}

// With gives both sets.
func (a Additions) With(more Additions) Additions {
	return Additions{slices.Concat(a.Parties, more.Parties), slices.Concat(a.Rules, more.Rules)}
}

// maxRemembered is the most values that one approval can add. More could not be read at a glance.
const maxRemembered = 20

// Remember gives the narrowest parties and rule that would have let through a call that asks, or
// says why there are none. It is sure of them, because it decides again with them in place.
func (p *Policy) Remember(t *Task, c *Call, f Facts, d action.Decision) (Additions, error) {
	if c.Contract.Effect == action.Destroy {
		return Additions{}, errors.New("what cannot be undone is asked about every time")
	} else if max(t.Labels.Class, d.Class) == action.Secret {
		return Additions{}, errors.New("the task holds secret data")
	}
	var add Additions
	var match []string
	for _, target := range c.destinations {
		if slices.ContainsFunc(d.Causes, func(cause action.Cause) bool { return cause.Subject == target.Key }) {
			match = append(match, narrowest(target.Value))
		}
	}
	if slices.Sort(match); len(match) > 0 {
		add.Parties = []PartySpec{{Match: slices.Compact(match)}}
	}
	has := func(code action.Code) bool {
		return slices.ContainsFunc(d.Causes, func(cause action.Cause) bool { return cause.Code == code })
	}
	exact := slices.Clone(match)
	if has(action.AboveAutonomy) || has(action.NotNamed) {
		rule, err := c.narrowestRule(f, has(action.NotNamed))
		if err != nil {
			return Additions{}, err
		}
		add.Rules, exact = []RuleSpec{rule}, slices.Concat(exact, rule.Allow, rule.Paths, rule.Hosts, rule.Recipients)
	}
	if len(exact) > 2*maxRemembered || slices.ContainsFunc(exact, func(text string) bool { return strings.ContainsAny(text, "*?[{\n$") || len(text) > 300 }) {
		return Additions{}, errors.New("its values cannot be written as a short, exact list")
	}
	return add, p.confirm(t, c, f, add)
}

func (p *Policy) confirm(t *Task, c *Call, f Facts, add Additions) error {
	extra, err := NewConsent(nil, add)
	if err != nil {
		return fmt.Errorf("its values cannot be written as a party or a rule: %w", err)
	}
	trial, own := *t, *t.consent()
	own.parties, own.rules = slices.Concat(own.parties, extra.parties), slices.Concat(own.rules, extra.rules)
	trial.Consent = &own
	if again := p.Decide(&trial, c, f); again.Verdict != action.Allow {
		return errors.New("no party or rule would let it through: " + again.Causes[0].Text)
	}
	return nil
}

// narrowest gives the party entry for one value. An entry cannot hold a URL's query.
func narrowest(v flow.Value) string {
	if v.URL == nil {
		return strings.TrimSpace(v.Text)
	}
	if v.URL.Scheme == "https" || !strings.ContainsAny(v.URL.Authority(), ".:") && v.URL.Scheme != "" {
		return v.URL.Scheme + "://" + v.URL.Authority() + strings.TrimSuffix(v.URL.Path, "/")
	}
	return v.URL.Authority() + strings.TrimSuffix(v.URL.Path, "/")
}

func (c *Call) narrowestRule(f Facts, despite bool) (RuleSpec, error) {
	rule := RuleSpec{Allow: []string{c.Tool}}
	for _, path := range f.Paths[:len(c.Paths)] {
		rule.Paths = append(rule.Paths, path.Written)
	}
	for _, u := range c.URLs {
		rule.Hosts = append(rule.Hosts, narrowest(flow.URLValue(u)))
	}
	for _, r := range c.Recipients {
		rule.Recipients = append(rule.Recipients, string(r))
	}
	var conditions []string
	for _, n := range c.named {
		text, ok := c.args.Values[n.Arg].(string)
		if !ok && despite {
			return rule, fmt.Errorf("%s is not a single text, so no exact rule can name it", n.Arg)
		} else if ok {
			conditions = append(conditions, fmt.Sprintf("args[?%s].orValue(\"\") == %s", strconv.Quote(n.Arg), strconv.Quote(text)))
		}
	}
	if despite {
		// The waiver must not reach a named argument that this call left out.
		for arg, roles := range c.Contract.Spec.Args {
			arg, _, _ = strings.Cut(strings.ReplaceAll(arg, "[*]", ""), ".")
			if slices.Contains(roles, contract.Named) && !slices.ContainsFunc(c.named, func(n flow.Target) bool { return n.Arg == arg }) {
				conditions = append(conditions, fmt.Sprintf("args[?%s].orValue(null) in [null, \"\"]", strconv.Quote(arg)))
			}
		}
		rule.Despite = Influence
	}
	slices.Sort(conditions)
	rule.When = strings.Join(slices.Compact(conditions), " && ")
	return rule, nil
}
