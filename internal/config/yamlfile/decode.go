package yamlfile

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A chooser is a string type with a fixed set of values.
type chooser interface{ Choices() []string }

var kindNames = map[kind]string{scalar: "a single value", list: "a list", mapping: "keys with values"}

// decode stores n in v. In messages the value is called what.
func (d *Document) decode(n *node, v reflect.Value, what string) {
	if n.kind == faulty {
		return
	}
	if n.kind == null {
		d.noValue(n, v, what)
		return
	}
	if v.Kind() == reflect.Pointer {
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = v.Elem()
	}
	_, textual := v.Addr().Interface().(encoding.TextUnmarshaler)
	want := scalar
	switch {
	case textual && (n.kind != mapping || v.Kind() != reflect.Struct):
	case v.Kind() == reflect.Slice:
		want = list
	case v.Kind() == reflect.Struct, v.Kind() == reflect.Map:
		want = mapping
	}
	switch {
	case want == list && n.kind == scalar:
		d.decodeList([]*node{n}, v, what)
	case want != n.kind:
		d.misread(n.at, "%s must be %s, not %s%s", what, kindNames[want], kindNames[n.kind], shapeRemedy(want, n.kind))
	case want == list:
		d.decodeList(n.items, v, what)
	case want == scalar:
		if err := setScalar(v, n.text); err != nil {
			d.fail(n.at, "%s: %v", what, err)
		}
	case v.Kind() == reflect.Map:
		d.decodeMap(n, v)
	default:
		d.decodeStruct(n, v)
	}
}

func shapeRemedy(want, got kind) string {
	switch {
	case want == list:
		return `; begin each item with "- "`
	case want == mapping && got == scalar:
		return `; write "key: value", with a space after the colon`
	case want == scalar && got == mapping:
		return `; put text that holds ": " or braces in quotes`
	}
	return ""
}

func (d *Document) noValue(n *node, v reflect.Value, what string) {
	remedy := "give it one or remove it"
	switch {
	case n.text != "":
		remedy = fmt.Sprintf("if you mean the text %s, put it in quotes", n.text)
	case v.Kind() == reflect.Slice:
		remedy = "give it one, write [] for an empty list, or remove it"
	}
	d.misread(n.at, "%s has no value; %s", what, remedy)
}

func (d *Document) decodeList(items []*node, v reflect.Value, what string) {
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		d.decode(item, v.Index(i), "an item of "+what)
	}
}

func (d *Document) decodeEntry(e entry, v reflect.Value) {
	value := *e.value
	if value.kind == null {
		value.at = e.at
	}
	d.decode(&value, v, Quote(e.key))
}

func (d *Document) decodeMap(n *node, v reflect.Value) {
	v.Set(reflect.MakeMapWithSize(v.Type(), len(n.entries)))
	for _, e := range n.entries {
		value := reflect.New(v.Type().Elem()).Elem()
		d.decodeEntry(e, value)
		v.SetMapIndex(reflect.ValueOf(e.key).Convert(v.Type().Key()), value)
	}
}

func (d *Document) decodeStruct(n *node, v reflect.Value) {
	var keys []string
	var fields [][]int
	for _, f := range reflect.VisibleFields(v.Type()) {
		if key, _, _ := strings.Cut(f.Tag.Get("yaml"), ","); key != "" && key != "-" {
			keys, fields = append(keys, key), append(fields, f.Index)
		}
	}
	for _, e := range n.entries {
		if i := slices.Index(keys, e.key); i >= 0 {
			d.decodeEntry(e, v.FieldByIndex(fields[i]))
		} else {
			d.misread(e.at, "unknown key %s; %s", Quote(e.key), suggest(e.key, keys))
		}
	}
}

func setScalar(v reflect.Value, text string) (err error) {
	switch target := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *time.Duration:
		*target, err = ParseDuration(text)
		return err
	case chooser:
		if !slices.Contains(target.Choices(), text) {
			return fmt.Errorf("unknown value %s; %s", Quote(text), suggest(text, target.Choices()))
		}
	}
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
			return errors.New("write true or false")
		}
		v.SetBool(strings.EqualFold(text, "true"))
	case v.CanInt():
		number, err := strconv.ParseInt(text, 10, v.Type().Bits())
		if errors.Is(err, strconv.ErrRange) {
			return errors.New("the number is too large")
		} else if err != nil {
			return errors.New("write a whole number, in digits only")
		}
		v.SetInt(number)
	default:
		return fmt.Errorf("a file cannot give a value of type %s", v.Type())
	}
	return nil
}
