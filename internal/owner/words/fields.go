package words

import (
	"fmt"
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/wire"
)

// Fields gives each value in a call's arguments as text, under a name such as "edits[0].file".
func Fields(arguments jsontext.Value) iter.Seq2[string, string] {
	return func(yield func(name, text string) bool) {
		if members, _ := wire.ParseObject(arguments); len(members) > 0 {
			walk("", arguments, yield)
		}
	}
}

func walk(name string, v jsontext.Value, yield func(name, text string) bool) bool {
	members, _ := wire.ParseObject(v)
	items, _ := wire.ParseArray(v)
	for _, m := range members {
		if !walk(strings.TrimPrefix(name+"."+m.Name, "."), m.Value, yield) {
			return false
		}
	}
	for i, item := range items {
		if !walk(fmt.Sprintf("%s[%d]", name, i), item, yield) {
			return false
		}
	}
	switch {
	case len(members)+len(items) > 0:
		return true
	case v.Kind() == '"' && len(v) > 2:
		return yield(name, wire.Text(v))
	}
	return yield(name, string(v))
}
