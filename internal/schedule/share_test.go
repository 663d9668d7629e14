package schedule

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"remit/internal/policy"
)

func TestAnExportHidesNothingAndReadsBack(t *testing.T) {
	for _, goal := range []string{"Go.", "a\x1b[2Jb", "a\u009bb\u202e\x7f", "tag\U000e0041", " lead\n\ttab \n\n", "a\r\nb", "- x: #y", "1e3", "读\n这些\n"} {
		for _, asJSON := range []bool{false, true} {
			text, _, err := Plan{"s", "* * * * *", "UTC", policy.Brief{Goal: goal}}.Export(asJSON)
			must(t, err)
			file := filepath.Join(t.TempDir(), "shared")
			must(t, os.WriteFile(file, text, 0o600))
			back, err := Import(file)
			if err != nil || back.Brief.Goal != goal || strings.ContainsAny(string(text), "\x1b\u009b\u202e\x7f\r\U000e0041") {
				t.Errorf("%q became %q, and then %q (%v)", goal, text, back.Brief.Goal, err)
			} else if goal == "Go." && strings.HasPrefix(string(text), "{") != asJSON {
				t.Errorf("it has the wrong form: %s", text)
			}
		}
	}
}
