package reach

import (
	"maps"

	"remit/internal/action"
	"remit/internal/policy"
	"remit/internal/policy/contract"
)

// withNarrowTools adds each narrow tool to its server's list, under the pin of its underlying tool.
func withNarrowTools(in Input) map[string]Server {
	servers := maps.Clone(in.Servers)
	for name, s := range in.Servers {
		listed := s.Tools
		s.Tools = maps.Clone(listed)
		for _, tool := range in.Policy.NarrowTools(name) {
			delete(s.Tools, tool)
			if under, ok := listed[in.Policy.Underlying(action.Action{Server: name, Name: tool}).Name]; ok {
				under.Hints = nil // they describe all that it can do
				s.Tools[tool] = under
			}
		}
		servers[name] = s
	}
	return servers
}

// reviewNarrow finds what would make every call of a narrow tool fail.
func (a *analysis) reviewNarrow(server string) {
	for _, name := range a.Policy.NarrowTools(server) {
		act := action.Action{Server: server, Name: name}
		for _, fault := range a.Policy.Contract(act, policy.Tool{}).Narrow.Faults() {
			a.note(BrokenTemplate, act.Tool(), fault.Error())
		}
	}
}

// isFreeSQL reports whether an argument takes SQL that Remit does not bound.
func (t *tool) isFreeSQL(in contract.Input) bool {
	return t.isSQL(in) && (t.contract.SQL == nil || !in.Roles.Has(contract.SQL))
}

// isOpenSQL reports whether an argument takes SQL that only reads, but from any table.
func (t *tool) isOpenSQL(in contract.Input) bool {
	spec := t.contract.Spec.SQL
	return in.Roles.Has(contract.SQL) && (spec == nil || spec.Tables == nil)
}
