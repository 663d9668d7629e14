package setup

import (
	"maps"
	"slices"
	"strings"

	"remit/internal/clients"
	"remit/internal/config"
	"remit/internal/config/edit"
	"remit/internal/policy"
	"remit/internal/sandbox"
)

// modelPresets name the API that each client uses unless it is told otherwise.
var modelPresets = map[string]string{"claude": "anthropic", "codex": "openai", "gemini": "gemini"}

// OfferNetwork finds the hosts that sandboxed agents would need, and adds them if the owner accepts.
// A listed host may receive private data, so none is added unasked.
func (p *Plan) OfferNetwork(found []*clients.Client, env map[string]string, accept bool) error {
	needed := sandbox.Registries(p.Places.UserHome, env)
	for _, c := range found {
		if preset := modelPresets[c.Name]; preset != "" {
			needed[c.Name] = []string{preset}
		}
	}
	var offered []string
	for _, program := range slices.Sorted(maps.Keys(needed)) {
		hosts := slices.DeleteFunc(needed[program], func(host string) bool {
			return slices.ContainsFunc(p.Config.Config.Policy.Spec.Network, func(e policy.NetworkSpec) bool { return e.Host == config.NetworkHost(host) })
		})
		if len(hosts) == 0 {
			continue
		} else if !accept {
			offered = append(offered, strings.Join(hosts, " and ")+" for "+program)
		} else if err := p.Config.Add(edit.Change{Additions: policy.Additions{Network: hosts}, Note: "For " + program + "."}); err != nil {
			return err
		} else {
			p.step(p.home.Config(), "network", Added, strings.Join(hosts, " and ")+", for "+program)
		}
	}
	if offered != nil {
		p.note(`Under "remit run", an agent must ask before it reaches %s. "remit init --network" lists them in your config.`, strings.Join(offered, "; "))
	}
	return nil
}
