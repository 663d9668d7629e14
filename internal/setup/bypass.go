package setup

import (
	"fmt"
	"slices"

	"remit/internal/clients"
	"remit/internal/config"
	"remit/internal/home"
)

// A Level says how much a finding matters.
type Level string

// The levels. Only a problem fails an examination.
const (
	Fine    Level = "ok"
	Notice  Level = "note"
	Problem Level = "problem"
)

// A Finding is one result of an examination. Unless it is fine, it has a remedy.
type Finding struct {
	Area    string `json:"area"`
	Subject string `json:"subject"`
	Level   Level  `json:"level"`
	Text    string `json:"text"`
	Remedy  string `json:"remedy,omitempty"`
}

// ExamineClients looks for entries that bypass Remit or cannot reach it. The config is nil if it is faulty.
func ExamineClients(h home.Home, places clients.Places, cfg *config.Config, project string) (findings []Finding) {
	p := &Plan{Places: places, home: h}
	for _, c := range clients.All {
		own, projects := c.UserFiles(places), c.ProjectFiles(places, project)
		if !c.Installed(places) && projects == nil {
			continue
		}
		before, routed := len(findings), 0
		report := func(level Level, text, remedy string) {
			findings = append(findings, Finding{"clients", c.Name, level, text, remedy})
		}
		for _, path := range slices.Concat(own, projects) {
			connect, of := "remit connect "+c.Name, ""
			if slices.Contains(projects, path) {
				connect, of = connect+" --project .", project
			}
			f, err := c.Open(places, path, of)
			if err != nil {
				report(Problem, fmt.Sprintf("%s cannot be examined, because %v", places.Short(path), err), "Correct the file.")
				continue
			}
			for _, e := range f.Entries {
				if level, text, remedy := p.examine(e, cfg, connect); level != Fine {
					report(level, fmt.Sprintf("%s in %s %s", label(e, places), places.Short(path), text), remedy)
				} else if !e.Off {
					routed++
				}
			}
		}
		if path := c.HookFile(places); path != "" && routed > 0 {
			examineHooks(c, places, path, report)
		}
		if len(findings) == before && routed > 0 {
			report(Fine, "every entry goes through Remit", "")
		} else if len(findings) == before {
			report(Notice, "it has no servers, and is not connected", fmt.Sprintf(`Run "remit connect %s" to give it Remit's.`, c.Name))
		}
	}
	if findings == nil {
		return []Finding{{"clients", "", Notice, "none was found for this user", `Start your client once, or have it run "remit mcp".`}}
	}
	return findings
}

func examineHooks(c *clients.Client, places clients.Places, path string, report func(level Level, text, remedy string)) {
	remedy := fmt.Sprintf(`Run "remit connect %s".`, c.Name)
	f, err := c.Open(places, path, "")
	if err != nil {
		report(Problem, fmt.Sprintf("%s cannot be examined, because %v", places.Short(path), err), "Correct the file.")
	} else if all, current := f.HookState(); !all {
		report(Notice, "its own shell, file and web tools bypass Remit", remedy)
	} else if !current {
		report(Problem, "its hooks run another copy of Remit, or use another home", remedy)
	}
}

func (p *Plan) examine(e *clients.Entry, cfg *config.Config, connect string) (level Level, text, remedy string) {
	switch {
	case e.Off:
	case e.Route == nil:
		if _, err := e.Server(); err != nil {
			return Problem, "bypasses Remit: " + err.Error(), "Change the entry or switch it off. Until then, only the client's own questions guard it."
		}
		return Problem, "bypasses Remit", fmt.Sprintf("Run %q.", connect)
	case e.Route.Gone():
		return Problem, "runs " + e.Route.Binary + ", which is gone", fmt.Sprintf("Run %q.", connect)
	case e.Route.AdHoc:
	case !p.ours(e):
		return Notice, "goes through another of Remit's homes", `Examine that one with "remit doctor --home FOLDER".`
	case cfg != nil && e.Route.Server != "" && cfg.Servers[e.Route.Server] == nil:
		return Problem, "names the server " + e.Route.Server + ", which remit.yaml lacks", `Bring it back with "remit add", or take the entry out.`
	}
	return Fine, "", ""
}
