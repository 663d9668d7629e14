package setup

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"remit/internal/config"
	"remit/internal/home"
)

// adopt gives the name under which the config has a client's server, or else a free name for it.
func (p *Plan) adopt(s *config.Server, entry, client string) (name string, known bool) {
	base := config.NameFor(entry)
	for n := 0; ; n++ {
		switch name = base; {
		case n == 1:
			name += "-" + client
		case n > 1:
			name += fmt.Sprintf("-%s-%d", client, n)
		}
		if have := p.Config.Config.Servers[name]; have != nil && p.same(have, s) {
			return name, true
		} else if p.free(name) {
			return name, false
		}
	}
}

// free reports whether no server has the name in any case, since some file systems ignore case.
func (p *Plan) free(name string) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Keys(p.Config.Config.Servers)), func(other string) bool { return strings.EqualFold(name, other) })
}

// same reports whether the config's entry is what importing s gives, or gave.
func (p *Plan) same(have, s *config.Server) bool {
	have, s = have.Filled(p.secret), s.Filled(p.secret)
	if s.Unpinned() != "" && have.Command != "" {
		have.Args, s.Args = have.Unversioned(), s.Unversioned()
	}
	return have.SameLaunch(s)
}

func (p *Plan) secret(name string) (string, bool) {
	if text, planned := p.keep[name]; planned || !strings.HasPrefix(name, home.SecretsFolder+"/") {
		return text, planned
	}
	text, err := os.ReadFile(filepath.Join(p.home.Dir, name))
	return string(text), err == nil
}

// addServer puts a server in the config with its profile, and its credentials in files of their own.
func (p *Plan) addServer(name string, s *config.Server, note string) (err error) {
	secrets := map[string]string{}
	s = s.WithoutCredentials(func(place, value string) string {
		base := path.Join(home.SecretsFolder, name, strings.ToLower(config.NameFor(place)))
		file := base
		for n := 2; secrets[file] != "" && secrets[file] != value; n++ {
			file = fmt.Sprintf("%s-%d", base, n)
		}
		secrets[file] = value
		return "${file:" + file + "}"
	})
	s.Name = name
	if s.Profile, err = s.KnownProfile(); err != nil {
		return err
	} else if err := p.Config.AddServer(s, note); err != nil {
		return err
	}
	maps.Copy(p.keep, secrets)
	detail := s.Binding()
	if s.Profile != "" {
		detail += ", with the profile " + s.Profile
	}
	p.step(p.home.Config(), name, Added, detail)
	if len(secrets) > 0 {
		p.step(p.home.Config(), name, Saved, "its credentials, in "+p.Places.Short(filepath.Join(p.home.Dir, home.SecretsFolder, name)))
	}
	return nil
}

// saveVariables keeps the values of the variables that a server names. A gateway that starts by
// itself has no client's environment.
func (p *Plan) saveVariables(server string) {
	for _, name := range p.Config.Config.Servers[server].Variables() {
		file, value := path.Join(home.VariablesFolder, name), strings.TrimRight(p.Places.Getenv(name), "\r\n")
		switch saved, known := p.home.SavedVariable(name); {
		case home.InBase(name) || strings.HasPrefix(name, "REMIT_") || p.keep[file] != "":
		case value == "" && !known:
			p.note(`%s needs the variable %s, which is not set here. It cannot start until you run "remit init" where that is set.`, server, name)
		case value != "" && value != saved:
			p.keep[file] = value
			p.step(p.home.Config(), server, Saved, fmt.Sprintf("the value of $%s, in %s", name, p.Places.Short(filepath.Join(p.home.Dir, file))))
			if known {
				p.note(`A server that is running keeps its old variables until "remit down".`)
			}
		}
	}
}
