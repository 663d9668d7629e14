package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"remit/internal/action"
	"remit/internal/policy/flow"
	"remit/internal/policy/scope"
)

// BriefFollow is how many links a task may follow to the hosts of the owner's brief.
const BriefFollow = 200

// A Consent is what the owner, and nobody else, has said for one task.
type Consent struct {
	words   *flow.Words
	sources []flow.Value
	parties []*flow.Party
	rules   []rule

	hosts       scope.Hosts // of the owner's briefs
	connections []string    // the hosts and ports that were approved
}

var noConsent = new(Consent)

func (t *Task) consent() *Consent { return cmp.Or(t.Consent, noConsent) }

// NewConsent compiles the owner's briefs, and what was remembered from approvals. A brief that an
// agent wrote must never be among them.
func NewConsent(briefs []Brief, remembered Additions) (*Consent, error) {
	var found problems
	c := &Consent{parties: compileParties(remembered.Parties, "the remembered party", &found)}
	for i, spec := range remembered.Rules {
		spec.Origin = "remembered for this task"
		c.rules = append(c.rules, compileRule(spec, i, &found))
	}
	c.connections = remembered.Network
	hosts := &flow.Party{Name: "the hosts of your brief", Receives: action.Public, Follow: BriefFollow}
	recipients := &flow.Party{Name: "the recipients of your brief", Receives: action.Private}
	var goals []string
	for _, b := range briefs {
		s, problems := b.Compile()
		found, goals = append(found, problems...), append(goals, b.Goal)
		c.hosts = append(c.hosts, s.Hosts...)
		for _, host := range s.Hosts {
			hosts.Match = append(hosts.Match, flow.HostPattern(host))
		}
		for _, r := range s.Recipients {
			recipients.Match = append(recipients.Match, flow.RecipientPattern(r))
		}
		for _, u := range parseAll(b.Sources, scope.ParseURL, &found) {
			c.sources = append(c.sources, flow.URLValue(u))
		}
	}
	if err := found.first(); err != nil {
		return nil, err
	}
	c.words, c.parties = flow.NewWords(strings.Join(goals, "\n")), append(c.parties, hosts, recipients)
	return c, nil
}

func compileParties(specs []PartySpec, called string, found *problems) []*flow.Party {
	var parties []*flow.Party
	for i, spec := range specs {
		at := []string{"parties", fmt.Sprint(i)}
		if len(spec.Match) == 0 {
			found.fail(errors.New("a party needs something to match"), at...)
		} else if spec.Follow < 0 {
			found.fail(errors.New("follow must not be negative"), append(at, "follow")...)
		}
		parties = append(parties, &flow.Party{
			Name: called + " " + strings.Join(spec.Match, ", "), Match: parseAll(spec.Match, flow.ParsePattern, found, append(at, "match")...),
			Receives: cmp.Or(spec.Receives, action.Private), Follow: spec.Follow,
		})
	}
	return parties
}

// IsParty reports whether the config lists someone, such as the author of a message.
func (p *Policy) IsParty(v flow.Value) bool {
	return slices.ContainsFunc(p.parties, func(party *flow.Party) bool { return party.Covers(v) })
}
