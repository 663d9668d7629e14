package setup

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"remit/internal/clients"
	"remit/internal/config"
	"remit/internal/home"
	"remit/internal/owner/api"
)

// Remove takes a server out of the config and out of the clients that reach it through Remit. The
// credentials that the home keeps for it go too, unless another entry uses them.
func (p *Plan) Remove(name string) error {
	s := p.Config.Config.Servers[name]
	if s == nil {
		return api.UnknownServer(p.Config.Config, name)
	}
	launch := s.Filled(p.secret)
	if err := p.Config.RemoveServer(name); err != nil {
		return api.UsageError{Err: err}
	}
	p.step(p.home.Config(), name, Removed, s.Binding())
	p.removing = true
	p.discardCredentials(s)
	for _, c := range clients.All {
		connected, err := c.Connected(p.Places)
		if err != nil {
			return err
		}
		others := slices.DeleteFunc(c.UserFiles(p.Places), func(path string) bool { return slices.Contains(connected, path) })
		files := append(p.read(c, connected, ""), p.glance(c, others, "")...)
		for _, f := range files {
			for _, e := range f.Entries {
				if p.ours(e) && e.Route.Server == name {
					f.Drop(e)
					p.step(f.Path, label(e, p.Places), Removed, "")
				} else if own, err := e.Server(); err == nil && p.same(launch, own) {
					p.step(f.Path, label(e, p.Places), Left, "it reaches the same server directly, with its own credentials")
				}
			}
		}
		p.settle(files)
	}
	return nil
}

func (p *Plan) discardCredentials(s *config.Server) {
	var kept []string
	for _, file := range s.Files() {
		if strings.HasPrefix(path.Clean(file), home.SecretsFolder+"/") {
			kept = append(kept, path.Clean(file))
		} else {
			p.note("%s read %s, which is your own file and stays.", s.Name, file)
		}
	}
	for _, name := range s.Variables() {
		kept = append(kept, path.Join(home.VariablesFolder, name))
	}
	for _, file := range kept {
		reference := strings.Replace(file, home.VariablesFolder+"/", "env:", 1) + "}"
		if _, err := os.Stat(filepath.Join(p.home.Dir, file)); err == nil && !p.Config.Mentions(reference) {
			p.discard = append(p.discard, file)
			p.step(p.home.Config(), s.Name, Removed, "the credential "+p.Places.Short(filepath.Join(p.home.Dir, file)))
		}
	}
	if p.discard != nil {
		p.note("A key stays valid until you revoke it where it was issued.")
	}
}
