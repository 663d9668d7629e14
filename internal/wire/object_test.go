package wire

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestEditsLeaveTheOriginal(t *testing.T) {
	const text = `{"a":1.0,"b":{"c":"\u534e"},"d":true}`
	o, err := ParseObject(jsontext.Value(text))
	if err != nil || o.Object("b").Text("c") != "华" || !o.Is("d") || o.Is("a") || o.Object("a") != nil {
		t.Fatal(o, err)
	}
	if got := string(o.With("a", True).Without("b").With("e\n", Array(String(`"`), True)).JSON()); got != `{"a":true,"d":true,"e\n":["\"",true]}` {
		t.Fatal(got)
	}
	if got := string(o.JSON()); got != text {
		t.Fatal(got)
	}
}

func TestParseArray(t *testing.T) {
	items, err := ParseArray(jsontext.Value(` [1.0, {"a": []}] `))
	if got := string(Array(items...)); err != nil || got != `[1.0,{"a": []}]` {
		t.Fatal(got, err)
	}
	for _, text := range []string{``, `{}`, `[1`, `[1,]`, `[1] 2`} {
		if _, err := ParseArray(jsontext.Value(text)); err == nil {
			t.Errorf("accepted %s", text)
		}
	}
}
