package term

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

func check(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLine(t *testing.T) {
	for in, want := range map[string]string{
		"a\x1b[2J\r\n\t\x7f\xff":          `a\x1b[2J\r\n\t\x7f\xff`,
		"\u202eexe\u2066\u009b\u2028":     "<U+202E>exe<U+2066><U+009B><U+2028>",
		"a\u200bb\u200dc\ufe0f\u00a0":     "a<U+200B>b<U+200D>c<U+FE0F><U+00A0>",
		"\U000e0041\u3164\U000e0100":      "<U+E0041><U+3164><U+E0100>",
		"😀\ufe0f\ufe0f\u200d":             "😀\ufe0f<U+FE0F><U+200D>",
		"e" + strings.Repeat("\u0301", 5): "e\u0301\u0301\u0301\u0301<U+0301>",
	} {
		check(t, Line(in), want)
	}
	for _, s := range []string{"登录超时，\u3000请重试", "👍🏽 ❤\ufe0f 👩\u200d💻 1\ufe0f\u20e3 🇨🇳", "café नमस्ते \ufffd"} {
		check(t, Line(s), s)
	}
}

func TestBlockIndentsEveryLine(t *testing.T) {
	check(t, Block("a\r\n\n\tb\rApproved\u0085\n", "| "), "| a\n| \n|     b\\rApproved<U+0085>")
}

func TestJSONEscapesAndKeepsMeaning(t *testing.T) {
	const text = "中\u202e\x1b\x7f\U000e0041\n"
	var out strings.Builder
	if err := JSON(&out, map[string]any{"n": jsontext.Value("9007199254740995.10"), "s": text}); err != nil {
		t.Fatal(err)
	}
	check(t, out.String(), "{\n  \"n\": 9007199254740995.10,\n  "+`"s": "中\u202e\u001b\u007f\udb40\udc41\n"`+"\n}\n")
	var back struct {
		S string `json:"s"`
	}
	if err := json.Unmarshal([]byte(out.String()), &back); err != nil {
		t.Fatal(err)
	}
	check(t, back.S, text)

	line, err := CompactJSON(jsontext.Value("[1,\n\t\"\u200b\"]"))
	if err != nil {
		t.Fatal(err)
	}
	check(t, string(line), `[1,"\u200b"]`)
}

func TestTableAlignsByDisplayWidth(t *testing.T) {
	var table Table
	table.Row("ID", "TOOL", "NOTE")
	table.Row("订单", "a\nb", "")
	table.Row("e\u0301", "", "x")
	var out strings.Builder
	if err := table.Print(&out); err != nil {
		t.Fatal(err)
	}
	check(t, out.String(), "ID    TOOL  NOTE\n订单  a\\nb\ne\u0301           x\n")
}

func TestStyleIsPlainOffATerminal(t *testing.T) {
	check(t, StyleFor(new(strings.Builder)).Red("no"), "no")
	check(t, Style{on: true}.Red("no"), "\x1b[31mno\x1b[0m")
}
