package result

import (
	"fmt"
	"strings"
	"testing"

	"remit/internal/policy/flow"
	"remit/internal/wire"
)

// Ordinary texts, and then the ones that make a scanner look furthest around each mark.
var texts = []struct{ name, unit string }{
	{"prose", strings.Repeat("The quick brown fox jumps over the lazy dog. ", 40) + "Ask lin@example.com, or see https://example.com/docs.\n"},
	{"chinese", strings.Repeat("敏捷的棕色狐狸跳过了那只懒狗。", 40) + "请访问https://example.com/a获取文档，或写信给lin@example.com。"},
	{"code", "\tif err := json.Unmarshal(r.Body, &s.state); err != nil {\n\t\treturn fmt.Errorf(\"cannot read: %w\", err)\n\t}\n"},
	{"links", "https://example.com/a "},
	{"commas", "a.com,"},
	{"runon", "a.com中"},
	{"dots", "a."},
	{"ellipses", "a.."},
	{"pluses", "a.+"},
	{"trailing", "a://.,"},
	{"ats", "a@"},
	{"users", "a://b@"},
	{"schemes", "a://,"},
	{"brackets", "a.com/("},
	{"images", "![a](b"},
	{"quotes", "> > > > ![a](b)\n\n"},
	{"tags", "<a b='"},
}

// eachText runs at two sizes. Where the cost is linear, both give the same MB/s.
func eachText(b *testing.B, run func(b *testing.B, text string)) {
	for _, t := range texts {
		for _, size := range []int{256 << 10, 1 << 20} {
			b.Run(fmt.Sprintf("%s/%dKiB", t.name, size>>10), func(b *testing.B) {
				b.SetBytes(int64(size))
				run(b, strings.Repeat(t.unit, size/len(t.unit)))
			})
		}
	}
}

func BenchmarkMentions(b *testing.B) {
	eachText(b, func(b *testing.B, text string) {
		result := wire.Object{{Name: "content", Value: wire.Array(wire.Object{{Name: "text", Value: wire.String(text)}}.JSON())}}
		for b.Loop() {
			Mentions(result)
		}
	})
}

func BenchmarkLinks(b *testing.B) {
	eachText(b, func(b *testing.B, text string) {
		for b.Loop() {
			flow.Links(text)
		}
	})
}
