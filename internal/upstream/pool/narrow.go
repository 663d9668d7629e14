package pool

import (
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/action"
	"remit/internal/policy"
	"remit/internal/policy/contract"
	"remit/internal/upstream/pin"
	"remit/internal/wire"
)

// A publication is an Offer under one policy.
type publication struct {
	policy *policy.Policy
	offer  *Offer
}

// Published gives the offer with the narrow tools that a policy adds to its server. A narrow tool
// takes the place of a tool of the same name, and is held whenever its underlying tool is.
func (o *Offer) Published(server string, p *policy.Policy) *Offer {
	if o == nil || len(p.NarrowTools(server)) == 0 {
		return o
	} else if last := o.published.Load(); last != nil && last.policy == p {
		return last.offer
	}
	names := p.NarrowTools(server)
	wider := &Offer{catalogue: o.catalogue, items: maps.Clone(o.items), byName: maps.Clone(o.byName), byAlias: maps.Clone(o.byAlias)}
	tools := slices.DeleteFunc(slices.Clone(o.items[pin.Tool]), func(it *Item) bool { return slices.Contains(names, it.Name) })
	for _, name := range names {
		c := p.Contract(action.Action{Server: server, Name: name}, policy.Tool{})
		if it := narrowItem(server, name, c, o.Named(pin.Tool, c.Narrow.Tool)); it != nil {
			tools = append(tools, it)
			wider.byName[pin.Ref{Kind: pin.Tool, Name: name}], wider.byAlias[pin.Ref{Kind: pin.Tool, Name: it.Alias}] = it, it
		}
	}
	wider.items[pin.Tool] = tools
	o.published.Store(&publication{p, wider})
	return wider
}

// narrowItem has no word of the server's in its definition.
func narrowItem(server, name string, c *contract.Contract, under *Item) *Item {
	if under == nil {
		return nil
	}
	hints := wire.Object{
		{Name: "readOnlyHint", Value: jsontext.Value(strconv.FormatBool(!c.Effect.Changes()))},
		{Name: "destructiveHint", Value: jsontext.Value(strconv.FormatBool(c.Effect == action.Destroy))},
	}
	return &Item{
		Name: name, Alias: Alias(server, name), Pin: under.Pin, Tool: under.Tool,
		Definition: wire.Object{
			{Name: "name", Value: wire.String(name)}, {Name: "description", Value: wire.String(c.Spec.Description)},
			{Name: "inputSchema", Value: c.Narrow.InputSchema}, {Name: "annotations", Value: hints.JSON()},
		},
		Headers:  func() []wire.ParamHeader { return nil },
		reworded: narrowItem(server, name, c, under.reworded),
	}
}
