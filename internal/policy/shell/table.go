package shell

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"remit/internal/action"
)

//go:embed commands.yaml
var tableText string

// An entry says what a command does. The table's head explains each key.
type entry struct {
	Effect   action.Effect
	Operands []role
	Last     role
	Alone    role
	Default  string
	Flags    map[string]role
	With     map[string]entry
	Folders  string
	Names    string
	Service  string
	Outsider string

	Opaque, Quiet, Strict, Long, Blind, Bundled bool
}

// unknown is the entry of a command that the table lacks.
var unknown = &entry{Opaque: true, Operands: []role{"guess"}}

// table holds the entries by their words. A command that only leads to others has a nil one.
var table = sync.OnceValue(func() map[string]*entry {
	var written map[string]*entry
	decoder := yaml.NewDecoder(strings.NewReader(tableText))
	decoder.KnownFields(true)
	if err := decoder.Decode(&written); err != nil {
		panic(fmt.Sprint("commands.yaml: ", err))
	}
	entries := map[string]*entry{}
	for key, e := range written {
		names := []string{""}
		for word := range strings.FieldsSeq(key) {
			var longer []string
			for _, name := range names {
				if _, known := entries[name]; !known && name != "" {
					entries[name] = nil
				}
				for choice := range strings.SplitSeq(word, "|") {
					longer = append(longer, strings.TrimSpace(name+" "+choice))
				}
			}
			names = longer
		}
		for _, name := range names {
			if entries[name] != nil {
				panic("commands.yaml: " + name + " stands twice")
			}
			entries[name] = e
		}
	}
	return entries
})

func among(group, flag string) bool { return slices.Contains(strings.Fields(group), flag) }

// valued gives the role of a flag's value, or "" if it takes none.
func (e *entry) valued(flag string) role {
	for group, r := range e.Flags {
		if among(group, flag) {
			return r
		}
	}
	return ""
}

// given gives the entry as it is with these flags, and the flags with all that mean the same.
func (e entry) given(flags []string) (entry, []string) {
	var effect action.Effect
	var folders string
	with, all := e.With, flags
	for _, group := range slices.Sorted(maps.Keys(with)) {
		if !slices.ContainsFunc(flags, func(flag string) bool { return among(group, flag) }) {
			continue
		}
		other := with[group]
		if all = slices.Concat(all, strings.Fields(group)); other.Operands != nil {
			e.Operands = other.Operands
		}
		effect, e.Opaque = max(effect, other.Effect), e.Opaque || other.Opaque
		folders, e.Names, e.Outsider = max(folders, other.Folders), max(e.Names, other.Names), cmp.Or(other.Outsider, e.Outsider)
	}
	e.Effect, e.Folders = cmp.Or(effect, e.Effect), cmp.Or(folders, e.Folders)
	return e, all
}

// role gives that of the operand at a position.
func (e *entry) role(i, count int) role {
	switch {
	case e.Last != "" && i == count-1 && count > 1:
		return e.Last
	case e.Alone != "" && count == 1:
		return e.Alone
	case len(e.Operands) > 0:
		return e.Operands[min(i, len(e.Operands)-1)]
	case e.Opaque:
		return "guess"
	}
	return "data"
}
