// Package skill reads what a skill's folder requests, sets that against the policy, and keeps the
// owner's acceptance for as long as the folder and its dependencies stay as they were.
package skill

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"remit/internal/action"
	"remit/internal/config/yamlfile"
	"remit/internal/policy"
)

// ManifestName is the file that makes a folder a skill.
const ManifestName = "remit-skill.yaml"

// A Manifest is what a skill's author says of it.
type Manifest struct {
	Name         string   `yaml:"name"`
	Goal         string   `yaml:"goal"`
	Requests     Requests `yaml:"requests"`
	Effects      Effects  `yaml:"effects"`
	Dependencies []string `yaml:"dependencies"` // folders, from the skill's own
}

// Requests are the keys of a brief that limit a task. Unlike a brief's, a list that is left out holds nothing.
type Requests struct {
	Tools      []string      `yaml:"tools"`
	Paths      []string      `yaml:"paths"`
	Hosts      []string      `yaml:"hosts"`
	Recipients []string      `yaml:"recipients"`
	Forbid     []string      `yaml:"forbid"`
	Autonomy   action.Effect `yaml:"autonomy"`
	Stop       policy.Stop   `yaml:"stop"`
}

// Effects are declared in the author's words, and limit nothing.
type Effects struct {
	Inputs   []string `yaml:"inputs"`
	Reads    []string `yaml:"reads"`
	Writes   []string `yaml:"writes"`
	Emits    []string `yaml:"emits"`
	External []string `yaml:"external"`
}

// maxManifest is the size of the largest manifest, which is that of the largest delegated brief.
const maxManifest = 64 << 10

// A counted class of all letters takes milliseconds to compile, which every hook would pay.
var nameForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._-]{0,63}$`) })

func parseManifest(path string, text []byte) (m Manifest, doc *yamlfile.Document, err error) {
	if doc, err = yamlfile.Decode(path, text, &m); err != nil {
		return m, nil, err
	}
	var faults []yamlfile.Fault
	fail := func(message string, at ...string) { faults = append(faults, doc.Fault(at, message)) }
	if !nameForm().MatchString(m.Name) {
		fail(`a skill needs a "name" of up to 64 letters, digits, dots, dashes and underscores`, "name")
	}
	if strings.TrimSpace(m.Goal) == "" {
		fail(`a skill needs a "goal" that says what it is for`, "goal")
	}
	_, problems := briefOf(&Part{Manifest: m}).Compile()
	for _, p := range problems {
		if !p.Warning {
			fail(p.Message, append([]string{"requests"}, p.At...)...)
		}
	}
	for i, folder := range m.Dependencies {
		if strings.TrimSpace(folder) == "" {
			fail("a dependency is the path of another skill's folder", "dependencies", strconv.Itoa(i))
		}
	}
	if len(m.Dependencies) > MaxDependencies {
		fail(fmt.Sprintf("a skill may have %d dependencies in all", MaxDependencies), "dependencies")
	}
	return m, doc, yamlfile.Join(faults...)
}

// briefOf gives the brief under which the first part runs together with the others. No list is nil,
// so nothing is inherited. What any part forbids, or wants asked about, holds for all.
func briefOf(parts ...*Part) policy.Brief {
	b := policy.Brief{Goal: parts[0].Goal, Stop: parts[0].Requests.Stop, Tools: []string{}, Paths: []string{}, Hosts: []string{}, Recipients: []string{}}
	for _, part := range parts {
		r := part.Requests
		b.Tools, b.Paths, b.Hosts = union(b.Tools, r.Tools), union(b.Paths, r.Paths), union(b.Hosts, r.Hosts)
		b.Recipients, b.Forbid = union(b.Recipients, r.Recipients), union(b.Forbid, r.Forbid)
		if r.Autonomy != 0 && (b.Autonomy == 0 || r.Autonomy < b.Autonomy) {
			b.Autonomy = r.Autonomy
		}
	}
	return b
}

// union keeps repeats within more, so that a fault in one manifest keeps its place in the list.
func union(list, more []string) []string {
	known := make(map[string]bool, len(list))
	for _, item := range list {
		known[item] = true
	}
	return append(list, slices.DeleteFunc(slices.Clone(more), func(item string) bool { return known[item] })...)
}
