package words

import (
	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/action"
	"remit/internal/wire"
)

// FieldName gives what the owner is told a form's field is called.
func FieldName(v action.FormValue) string {
	if v.Hidden {
		return v.Name + " (hidden)"
	}
	return v.Name
}

// Unclaimed gives a browser call's arguments without what the model says of its element, which
// would stand beside what Remit found as if it were as good.
func Unclaimed(arguments jsontext.Value) jsontext.Value {
	members, err := wire.ParseObject(arguments)
	if err != nil {
		return arguments
	}
	if fields, err := wire.ParseArray(members.Get("fields")); err == nil && len(fields) > 0 {
		for i, raw := range fields {
			field, _ := wire.ParseObject(raw) // policy has read them
			fields[i] = field.Without("element", "name").JSON()
		}
		members = members.With("fields", wire.Array(fields...))
	}
	return members.Without("element", "startElement", "endElement").JSON()
}
