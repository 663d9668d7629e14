package reach

import (
	"cmp"
	"fmt"
	"slices"

	"remit/internal/action"
	"remit/internal/policy/contract"
)

// maxVia is how many of a detour's tools each of its paths names.
const maxVia = 20

// A route is a way for a fooled task to hold data of some class while it bears some labels. On a
// direct route the labels tell the truth.
type route struct {
	data   action.Class // none on a route to destruction, which needs no data
	labels action.Labels

	via     []string // the tools through which a label is lost; nil on a direct route
	readers []string // those of them whose contracts lose it
	why     string   // for the first of those
	remedy  string
}

// fix says how to keep the label that the route loses.
func (r route) fix() string {
	returns := "trust: untrusted"
	if r.labels.Class < r.data {
		returns = "class: " + r.data.String()
	}
	return fmt.Sprintf("Set returns: {%s} for %s.", returns, Summary(r.readers))
}

func (r route) key() string {
	key := cmp.Or(r.data.String(), "influence")
	if r.labels.Class < r.data {
		key += "-as-" + r.labels.Class.String()
	}
	if !r.labels.Influenced {
		key += "-as-trusted"
	}
	return key
}

// readsFiles reports whether the tool's result could take the labels of a path.
func (t *tool) readsFiles() bool {
	guessed := !t.contract.Declared || t.Kind != action.ToolCall
	return (t.has(contract.Path) || guessed) && !t.contract.Spec.Returns.Receipt
}

func (a *analysis) findSources() {
	r, start := a.report, a.Labels
	if a.grant == nil && len(a.tools) > 0 {
		start = action.Labels{Influenced: true, Class: action.Private} // as a standing task begins
	}
	if start.Influenced {
		r.Untrusted = append(r.Untrusted, Source{Tool: Conversation})
	}
	if start.Class > action.Public {
		r.Sensitive = append(r.Sensitive, Source{Tool: Conversation, Class: start.Class})
	}
	for _, t := range a.tools {
		returns := t.contract.Returns
		if marked := returns.Influenced || t.contract.Reading.Untrusted != nil; marked || t.readsFiles() {
			r.Untrusted = append(r.Untrusted, Source{Tool: t.name, Files: !marked})
		}
		if returns.Class > action.Public {
			r.Sensitive = append(r.Sensitive, Source{Tool: t.name, Class: returns.Class})
		}
		if returns.Class < action.Secret && t.readsFiles() {
			r.Sensitive = append(r.Sensitive, Source{Tool: t.name, Class: action.Secret, Files: true})
		}
	}
}

// findRoutes gives the direct routes, and then the others.
func (a *analysis) findRoutes() (routes []route) {
	add := func(r route) {
		if a.grant != nil {
			r.labels = r.labels.Join(a.Labels)
		}
		if r.via != nil && r.labels.Influenced && r.labels.Class >= r.data {
			return // the task already bears the label that would be lost
		}
		if i := slices.IndexFunc(routes, func(other route) bool { return other.key() == r.key() }); i < 0 {
			routes = append(routes, r)
		} else {
			known := &routes[i]
			known.via, known.readers = append(known.via, r.via...), append(known.readers, r.readers...)
			known.labels.Class = min(known.labels.Class, r.labels.Class)
		}
	}
	if len(a.report.Untrusted) > 0 {
		add(route{labels: action.Labels{Influenced: true, Class: action.Public}})
		for _, class := range []action.Class{action.Private, action.Secret} {
			if slices.ContainsFunc(a.report.Sensitive, func(s Source) bool { return s.Class == class || s.Files }) {
				add(route{data: class, labels: action.Labels{Influenced: true, Class: class}})
			}
		}
	}
	stores := a.findStores()
	for _, t := range a.tools {
		returns := t.contract.Returns
		for _, loss := range slices.Concat(a.mislabelled(t), stores[t.Server].losses(t)) {
			r := route{labels: returns, via: loss.via, readers: []string{t.name}, why: loss.why}
			for r.data = returns.Class + 1; r.data <= loss.Class; r.data++ {
				add(r)
			}
			if loss.Influenced && !returns.Influenced {
				for _, r.data = range []action.Class{0, action.Private, action.Secret} {
					r.labels.Class = max(r.data, returns.Class)
					add(r)
				}
			}
		}
	}
	for i := range routes {
		routes[i].via = distinct(routes[i].via)
		routes[i].via, routes[i].remedy = routes[i].via[:min(len(routes[i].via), maxVia)], routes[i].fix()
	}
	return routes
}

func distinct(names []string) []string {
	met := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		again := met[name]
		met[name] = true
		return again
	})
}

// A loss is a label that a result deserves, and that its contract does not give it.
type loss struct {
	action.Labels
	via []string
	why string
}

func lostClass(t *tool, class action.Class, why string, via ...string) loss {
	return loss{action.Labels{Class: class}, append(via, t.name), why}
}

func lostTrust(t *tool, why string, via ...string) loss {
	return loss{action.Labels{Influenced: true}, append(via, t.name), why}
}

// mislabelled finds where the owner's contract says less of a result than other evidence does.
func (a *analysis) mislabelled(t *tool) (losses []loss) {
	c := t.contract
	if t.profiled || !c.Declared {
		return nil
	}
	profile, known := a.Policy.Spec.Servers[t.Server].Profile[t.Local()]
	class, evidence := action.Private, ""
	switch {
	case known:
		class = cmp.Or(profile.Returns.Class, action.Private)
		evidence = "its profile says " + class.String()
	case c.Effect.Changes():
	case t.readsFiles():
		evidence = "it reads local files"
	case len(c.Injected()) > 0:
		evidence = "it answers for the identity that Remit injects"
	}
	if evidence != "" && c.Returns.Class < class {
		losses = append(losses, lostClass(t, class, fmt.Sprintf("The contract of %s calls its result %s, though %s.", t.name, c.Returns.Class, evidence)))
	}
	switch trusted := !c.Returns.Influenced && c.Reading.Untrusted == nil; {
	case trusted && known && profile.Returns.Trust != contract.Trusted:
		losses = append(losses, lostTrust(t, fmt.Sprintf("The contract of %s trusts its result, though its profile does not.", t.name)))
	case trusted && t.has(contract.URL) && !c.Effect.Changes():
		losses = append(losses, lostTrust(t, fmt.Sprintf("The contract of %s trusts its result, though it reads from URLs.", t.name)))
	}
	return losses
}

// A store has the tools by which a task could park data on one server, unasked.
type store []parker

type parker struct {
	*tool
	class action.Class // the highest that it could be given
}

// findStores keeps, for each server, one tool that takes the highest class with a path and one
// without. They count whatever the grant, since it is another task that parks the data.
func (a *analysis) findStores() map[string]store {
	whole := a
	if a.grant != nil {
		whole = begin(Input{Policy: a.Policy, Servers: a.Servers}, nil)
	}
	stores := map[string]store{}
	for _, t := range whole.tools {
		if !t.contract.Effect.Changes() || t.complete && len(t.inputs) == 0 {
			continue
		}
		for _, class := range []action.Class{action.Secret, action.Private} {
			if whole.call(t, whole.stance(t, ""), action.Labels{Class: class}).verdict != action.Allow {
				continue
			}
			s := stores[t.Server]
			if i := slices.IndexFunc(s, func(p parker) bool { return p.has(contract.Path) == t.has(contract.Path) }); i < 0 {
				stores[t.Server] = append(s, parker{t, class})
			} else if s[i].class < class {
				s[i] = parker{t, class}
			}
			break
		}
	}
	return stores
}

// losses finds what a tool could read back from the store under lower labels. Labels follow the
// data only when both tools name it by a path.
func (s store) losses(reader *tool) (losses []loss) {
	c := reader.contract
	if reader.Kind != action.ToolCall || c.Effect.Changes() || c.Spec.Returns.Receipt || reader.has(contract.URL) {
		return nil
	}
	for _, p := range s {
		if p.has(contract.Path) && (reader.readsFiles() || reader.profiled) {
			continue
		}
		why := func(what, as string) string {
			return fmt.Sprintf("One task could park %s with %s, and another read it back with %s as %s.", what, p.name, reader.name, as)
		}
		if p.class > c.Returns.Class {
			losses = append(losses, lostClass(reader, p.class, why(p.class.String()+" data", c.Returns.Class.String()), p.name))
		}
		if !c.Returns.Influenced && c.Reading.Untrusted == nil && !reader.profiled {
			losses = append(losses, lostTrust(reader, why("an outsider's words", "trusted"), p.name))
		}
	}
	return losses
}
