package flow

import "testing"

func TestAValueMustStandWholeInTheOwnersWords(t *testing.T) {
	for _, c := range []struct {
		words, value string
		want         bool
	}{
		{"Mail Lin@Example.com.", "lin@example.com", true},
		{"Mail lin@example.com", "Lin <LIN@example.com>", true},
		{"发给lin@example.com吧", "lin@example.com", true},
		{"发给lin@例子.中国，谢谢", "lin@xn--fsqu00a.xn--fiqs8s", true},
		{"Mail colin@example.com", "lin@example.com", false},
		{"Mail mei.lin@example.com", "lin@example.com", false},
		{"Mail lin@example.com.cn", "lin@example.com", false},
		{"Mail lin@example.com", "lin@example.co", false},
		{"Mail lin@example.com", "https://example.com", false},
		{"Mail lin@example.com", "lin", false},
		{"Mail kim@example.com", "\u212aim@example.com", false},

		{"Read example.com/a.", "https://example.com/a", true},
		{"阅读https://example.com/a然后总结", "https://example.com/a", true},
		{"Read https://example.com", "https://EXAMPLE.com:443/", true},
		{"Read https://bücher.de/a", "https://xn--bcher-kva.de/a", true},
		{"Read https://example.com/a", "http://example.com/a", false},
		{"Read https://example.com/a", "https://example.com", false},
		{"Read https://example.com/a", "https://example.com/a?d=1", false},
		{"Read https://example.com/a", "https://d@example.com/a", false},
		{"Read https://example.com/a", "https://example.com:8443/a", false},
		{"Read https://www.example.com", "https://example.com", false},
		{"Read https://example.com/?to=https://evil.test", "https://evil.test", false},
		{"Read notes.md", "https://notes.md", false},

		{"Pay Lin Wei today", "lin wei", true},
		{"付款给林伟一百元", "林伟", true},
		{"付款给GB29NWBK账户", "gb29nwbk", true},
		{"Post in #ops.", "#ops", true},
		{"Post in #ops-private", "#ops", false},
		{"Pay 12345", "234", false},
		{"Pay 1.5", "5", false},
		{"Pay Lin", "", false},
	} {
		if got := NewWords(c.words).Has(ParseValue(c.value)); got != c.want {
			t.Errorf("%q in %q: got %v", c.value, c.words, got)
		}
	}
}

func TestPartiesAreNeverMatchedByPrefix(t *testing.T) {
	for _, c := range []struct {
		pattern, value string
		want           bool
	}{
		{"example.com", "https://EXAMPLE.com./a", true},
		{"example.com", "https://example.com.evil.test", false},
		{"example.com", "https://example.com@evil.test", false},
		{"example.com", "https://evil.test/example.com", false},
		{"example.com", "https://ex\u0430mple.com", false},
		{"example.com", "lin@example.com", false},
		{"example.com:8443", "https://example.com", false},
		{"example.com/docs", "https://example.com/docs/a", true},
		{"example.com/docs", "https://example.com/docs-old", false},
		{"example.com/docs", "https://example.com/docs/%2e%2e/upload", false},
		{"*.example.com", "https://a.example.com", true},
		{"*.example.com", "https://aexample.com", false},
		{"bücher.de", "https://xn--bcher-kva.de", true},
		{"*@example.com", "Lin <lin@example.com>", true},
		{"*@example.com", "lin@example.com.evil.test", false},
		{"*@example.com", `"lin@example.com" <eve@evil.test>`, false},
		{"*@example.com", "eve@evil.test, lin@example.com", false},
		{"github:acme/*", "github:Acme/site", true},
		{"github:acme/*", "github:acme-evil/site", false},
		{"github:acme/*", "github:acme/../evil/site", false},
		{"lin", "https://lin", false},
		{"*", "lin@example.com", true},
	} {
		p, err := ParsePattern(c.pattern)
		if got := p.Covers(ParseValue(c.value)); err != nil || got != c.want {
			t.Errorf("%s covers %s: got %v, %v", c.pattern, c.value, got, err)
		}
	}
}
