package setup

import (
	"maps"
	"slices"

	"remit/internal/clients"
)

// Import brings in the servers of every installed client, and gives those clients. It changes none of their files.
func (p *Plan) Import(project string, pin Pinner) (found []*clients.Client) {
	if p.Config.Changed() {
		p.step(p.home.Config(), "defaults", Added, "reads and writes run, anything else asks, and credential files are refused")
	}
	for _, c := range clients.All {
		if !c.Installed(p.Places) {
			continue
		}
		found = append(found, c)
		for _, f := range p.read(c, c.UserFiles(p.Places), "") {
			for _, e := range f.Entries {
				if e.Route != nil {
					continue
				} else if _, err := p.bringIn(f, e, pin); err != nil {
					p.step(f.Path, label(e, p.Places), Left, err.Error())
				}
			}
		}
		p.MentionProject(c, project)
	}
	for _, name := range p.Names() {
		p.saveVariables(name)
	}
	return found
}

// Names lists the servers of the planned config.
func (p *Plan) Names() []string { return slices.Sorted(maps.Keys(p.Config.Config.Servers)) }
