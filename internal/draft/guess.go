package draft

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"remit/internal/action"
	"remit/internal/policy/contract"
	"remit/internal/upstream/pool"
	"remit/internal/wire"
)

// maxDepth is how far into nested objects roles are looked for.
const maxDepth = 4

var claims = map[action.Effect]string{
	action.Read:    "the server says that it only reads",
	action.Write:   "the server says that it destroys nothing and reaches no outsider",
	action.Send:    "the server says that it destroys nothing, but it may reach outsiders",
	action.Destroy: "the server does not rule out that it destroys",
}

// verbs can raise an effect. Those that are also nouns, as in get_post, count only as a name's first word.
var verbs = []struct {
	effect          action.Effect
	anywhere, first string
}{
	{action.Destroy, "delete remove destroy erase purge wipe truncate revoke kill exec execute eval", "drop reset run clear"},
	{action.Send, "send publish upload invite notify pay", "post share reply forward email transfer push"},
	{action.Write, "write create modify rename insert save", "update edit set add put move"},
}

// roleWords gives the role of a text argument by the last word of its name.
var roleWords = map[contract.Role]string{
	contract.Path:      "path paths filepath filename file files dir directory folder",
	contract.URL:       "url urls href webhook",
	contract.Recipient: "cc bcc recipient recipients",
	contract.Text:      "text body content contents message subject title comment description",
	contract.Command:   "command cmd",
	contract.SQL:       "sql",
	contract.Named:     "payee iban assignee grantee",
}

var roleFormats = map[string]contract.Role{"uri": contract.URL, "url": contract.URL, "email": contract.Recipient}

const (
	// counters are the numbers that name nobody. Any other could be an account or a phone.
	counters = "limit count offset page size depth head tail length timeout"
	// elsewhere are arguments that show a tool's paths not to be on this machine.
	elsewhere = "repo repository bucket"
)

var wordPattern = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

func words(name string) []string {
	return strings.Fields(strings.ToLower(strings.Join(wordPattern.FindAllString(name, -1), " ")))
}

func among(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

// guess begins with what the annotations claim. Names can only raise that, and descriptions are not read.
func guess(it *pool.Item) Guess {
	g := Guess{Tool: it.Name, Pin: it.Pin, Effect: action.Destroy, Why: "the server gives no hint, so the worst is assumed", Args: map[string]contract.Role{}}
	if it.Tool.Hints != nil {
		g.Effect = it.Tool.Hints.Effect()
		g.Why = claims[g.Effect]
	}
	claimed := g.Why
	raise := func(effect action.Effect, why string) {
		if effect > g.Effect {
			g.Effect, g.Why = effect, claimed+"; yet "+why
		}
	}
	if it.Definition.Object("annotations").Is("destructiveHint") {
		raise(action.Destroy, "it also says that it destroys")
	}
	for i, word := range words(it.Name) {
		for _, v := range verbs {
			if among(v.anywhere, word) || i == 0 && among(v.first, word) {
				raise(v.effect, fmt.Sprintf("its name says %q", word))
			}
		}
	}
	g.readProperties("", it.Definition.Object("inputSchema"), 1)
	for _, role := range g.Args {
		if role == contract.Command || role == contract.SQL {
			raise(action.Destroy, "it takes a command or SQL")
		}
	}
	return g
}

func (g *Guess) readProperties(prefix string, schema wire.Object, depth int) {
	properties := schema.Object("properties")
	local := !slices.ContainsFunc(properties, func(m wire.Member) bool { return among(elsewhere, m.Name) })
	for _, m := range properties {
		name := prefix + m.Name
		property, _ := wire.ParseObject(m.Value) // a schema that is no object says nothing
		step := "."
		if items := property.Object("items"); items != nil {
			property, step = items, "[*]."
		}
		role := g.roleOf(m.Name, property)
		switch {
		case m.Name == "" || !writable(name) || strings.ContainsAny(m.Name, ".[]*"): // it would be read as a selector
			g.Unclear = append(g.Unclear, name)
		case len(property.Object("properties")) > 0 && depth < maxDepth:
			g.readProperties(name+step, property, depth+1)
		case role == "" || role == contract.Path && !local:
			g.Unclear = append(g.Unclear, name)
		default:
			g.Args[name] = role
		}
	}
}

// roleOf gives "" unless the name and the schema leave one reading.
func (g *Guess) roleOf(name string, property wire.Object) contract.Role {
	kind, last := property.Text("type"), ""
	if all := words(name); len(all) > 0 {
		last = all[len(all)-1]
	}
	switch {
	case kind == "boolean", (kind == "integer" || kind == "number") && among(counters, last):
		return contract.Data
	case kind != "string" || property.Get("enum") != nil:
		return ""
	case roleFormats[property.Text("format")] != "":
		return roleFormats[property.Text("format")]
	case name == "to" && g.Effect == action.Send: // elsewhere it is as often a date or a place
		return contract.Recipient
	}
	for role, list := range roleWords {
		if among(list, last) {
			return role
		}
	}
	return ""
}
