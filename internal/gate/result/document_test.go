package result

import (
	"fmt"
	"strings"
	"testing"

	"remit/internal/policy/contract"
)

func TestYAMLBecomesJSON(t *testing.T) {
	bomb := "a0: &a0 [x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"id: 9007199254740993\ncost: 1.50\nzip: 007\nq: '1'\nok: true\nday: 2024-05-01\nnone:": `{"id":9007199254740993,"cost":1.50,"zip":"007","q":"1","ok":true,"day":"2024-05-01","none":null}`,
		"\ufeff- 名字: 林伟\r\n  note: |\r\n    a\r\n    b\r\n":                                    `[{"名字":"林伟","note":"a\nb\n"}]`,
		"a: &x [1, \"b\tc\"]\nd: *x\ne: !!python/object f":                                     `{"a":[1,"b\tc"],"d":[1,"b\tc"],"e":"f"}`,
		"a: 1\na: 2":                     "repeated",
		"a: 1\n---\nb: 2":                "not one YAML document",
		"":                               "not one YAML document",
		"a: &a [*a]":                     "its own anchor",
		bomb:                             "expand too far",
		strings.Repeat("- ", 500) + "a":  "too deeply",
		strings.Repeat("- a\n", MaxYAML): "more YAML than",
	} {
		got, err := parse(text, contract.YAMLText)
		if err == nil && string(got) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func BenchmarkYAML(b *testing.B) {
	for _, size := range []int{256 << 10, MaxYAML} {
		var text []byte
		for len(text) < size-20 {
			text = fmt.Appendf(text, "k%d: v\n", len(text))
		}
		b.Run(fmt.Sprint(size>>10, "KiB"), func(b *testing.B) {
			b.SetBytes(int64(size))
			for b.Loop() {
				if _, err := parse(string(text), contract.YAMLText); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
