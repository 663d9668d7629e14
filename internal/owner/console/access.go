package console

import (
	"cmp"
	"net/url"
	"time"

	"remit/internal/owner/access"
	"remit/internal/owner/api"
	"remit/internal/reach"
)

func (s *site) accessRoutes() {
	s.page("/access", showAccess)
	s.page("/map", showMap)
}

// A subject is what the map or the four views are about.
type subject struct {
	access.Report
	Name  string // empty for the whole home
	Query string // that chooses it
}

func (v *visit) subject(q access.Query) (s subject, err error) {
	given := v.URL.Query()
	for _, kind := range []struct {
		key  string
		name *string
	}{{"task", &q.Task}, {"server", &q.Server}, {"skill", &q.Skill}} {
		if *kind.name = given.Get(kind.key); *kind.name != "" {
			s.Name, s.Query = kind.key+" "+*kind.name, "?"+url.Values{kind.key: {*kind.name}}.Encode()
			break
		}
	}
	s.Report, err = call(v, api.Access, q)
	return s, err
}

// AccessPath and MapPath lead from one page to the other.
func (s subject) AccessPath() string { return "/access" + s.Query }
func (s subject) MapPath() string    { return "/map" + s.Query }

type accessTable struct {
	Title, Key string
	Rows       []access.Row
}

type accessPage struct {
	subject
	Tables               []accessTable
	Grants               [][]reach.Standing // tools that stand alike
	Untrusted, Sensitive []string
	Exits                []exit
}

func showAccess(v *visit) (view, error) {
	s, err := v.subject(access.Query{UnusedSince: time.Now().Add(-unusedAfter)})
	page := accessPage{
		subject: s, Exits: exits(s.Reachable.Paths),
		Untrusted: reach.Names(s.Reachable.Untrusted, nil), Sensitive: reach.Names(s.Reachable.Sensitive, nil),
		Grants: reach.GroupBy(s.Granted.Tools, func(t reach.Standing) reach.Use { return t.Use }),
	}
	for _, t := range []accessTable{{"Connection", "server", s.Servers}, {"Task", "task", s.Tasks}, {"Skill", "skill", s.Skills}} {
		if len(t.Rows) > 0 {
			page.Tables = append(page.Tables, t)
		}
	}
	return view{Template: "access", Title: "Access of " + cmp.Or(s.Name, "all agents"), Section: "access", Data: page}, err
}
