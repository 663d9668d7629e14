package config

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"remit/internal/config/yamlfile"
	"remit/internal/policy/contract"
	"remit/profiles"
)

// A profile holds the built-in contracts of one well-known server.
type profile struct {
	WrittenAgainst string                   `yaml:"written_against"`
	Run            bool                     `yaml:"run"`       // it was compared with the running server
	Programs       []string                 `yaml:"programs"`  // its packages, images, modules and binaries
	Templates      map[string]contract.Spec `yaml:"templates"` // a place for anchors
	Tools          map[string]contract.Spec `yaml:"tools"`

	text string
}

// builtIn gives a loader for each profile, by name. A profile is parsed when it is first needed.
var builtIn = sync.OnceValue(func() map[string]func() (*profile, error) {
	loaders := map[string]func() (*profile, error){}
	for _, name := range profileName("").Choices() {
		loaders[name] = sync.OnceValues(func() (*profile, error) {
			raw, err := profiles.Files.ReadFile(name + ".yaml")
			if err != nil {
				return nil, err
			}
			p := &profile{}
			doc, err := yamlfile.Decode("profile "+name, raw, p)
			if err != nil {
				return nil, err
			}
			p.text = doc.Text
			return p, nil
		})
	}
	return loaders
})

type profileName string

func (profileName) Choices() []string {
	names, _ := fs.Glob(profiles.Files, "*.yaml") // only a malformed pattern can fail
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".yaml")
	}
	return names
}

func (p *profileName) UnmarshalText(text []byte) error {
	if known := p.Choices(); !slices.Contains(known, string(text)) {
		return fmt.Errorf("unknown profile %s; use one of %s", yamlfile.Quote(string(text)), strings.Join(known, ", "))
	}
	*p = profileName(text)
	return nil
}

// loadProfile gives the profile of that name, or an empty one if there is none.
func loadProfile(name string) (*profile, error) {
	if load, ok := builtIn()[name]; ok {
		return load()
	}
	return &profile{}, nil
}

// profileOf gives the profile that is written for a program and its name, which is "" if none is.
func profileOf(program string) (string, *profile, error) {
	for _, name := range profileName("").Choices() {
		if p, err := loadProfile(name); err != nil || slices.Contains(p.Programs, program) {
			return name, p, err
		}
	}
	return "", &profile{}, nil
}
