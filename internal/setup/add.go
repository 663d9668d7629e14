package setup

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"remit/internal/clients"
	"remit/internal/config"
)

// An Introduction says what a server is, before any of it runs. It holds no credential.
type Introduction struct {
	RunBy   string   `json:"run_by"`
	Binding string   `json:"binding"`           // its command line or URL
	Gets    []string `json:"gets,omitempty"`    // the names of its variables or headers
	Folders []string `json:"folders,omitempty"` // that its arguments name
}

// Add puts a server in the config. Files that its command names are taken from dir.
func (p *Plan) Add(name string, s *config.Server, dir string, pin Pinner) (Introduction, error) {
	if err := config.CheckName(name); err != nil {
		return Introduction{}, err
	} else if !p.free(name) {
		return Introduction{}, fmt.Errorf(`remit.yaml has a server %q already; choose another name, or run "remit remove %[1]s" first`, name)
	}
	// A server starts in each task's project, which must not get to supply the program.
	if strings.ContainsAny(s.Command, `/\`) {
		s.Command = anchored(s.Command, dir)
	}
	for i, arg := range s.Args {
		s.Args[i] = anchored(arg, dir)
	}
	p.pin(name, s, pin)
	if err := p.addServer(name, s, `From "remit add".`); err != nil {
		return Introduction{}, err
	}
	p.saveVariables(name)
	return p.introduce(p.Config.Config.Servers[name]), nil
}

// anchored gives the full path of a word that names a file in dir, and any other word as it is.
func anchored(word, dir string) string {
	if info, err := os.Stat(filepath.Join(dir, word)); err == nil && info.Mode().IsRegular() && !filepath.IsAbs(word) {
		return config.Literal(filepath.Join(dir, word))
	}
	return word
}

func (p *Plan) introduce(s *config.Server) Introduction {
	in := Introduction{Binding: s.Binding(), Gets: slices.Sorted(maps.Keys(s.Env))}
	if s.URL != "" {
		host := "its address"
		if address, err := url.Parse(in.Binding); err == nil && address.Host != "" {
			host = address.Host
		}
		in.RunBy, in.Gets = "whoever controls "+host+", who sees the arguments of every call", slices.Sorted(maps.Keys(s.Headers))
		return in
	}
	in.RunBy = "you: " + s.Program() + " runs on this machine with all your rights, so add it only if you trust its publisher"
	for _, arg := range s.Args {
		info, err := os.Stat(strings.Replace(arg, "~", p.Places.UserHome, 1))
		if arg == "." || strings.HasPrefix(arg, "${project}") {
			in.Folders = append(in.Folders, arg+" (each task's own project)")
		} else if err == nil && info.IsDir() {
			in.Folders = append(in.Folders, arg)
		}
	}
	return in
}

// Lacking lists the connected clients that would not be offered a new server, since their entries each name one.
func (p *Plan) Lacking() (lacking []*clients.Client) {
	for _, c := range clients.All {
		var some, all bool
		for _, f := range p.glance(c, c.UserFiles(p.Places), "") {
			for _, e := range f.Entries {
				some, all = some || p.ours(e), all || p.ours(e) && e.Route.Server == ""
			}
		}
		if some && !all {
			lacking = append(lacking, c)
		}
	}
	return lacking
}
