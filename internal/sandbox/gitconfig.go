package sandbox

import (
	"iter"
	"regexp"
	"strings"
)

// Git's settings are read here, and not by git: the one on PATH could be an agent's.

const maxGitConfig = 16 << 20

var (
	gitLine    = regexp.MustCompile(`(?m)^[ \t]*(?:\[([\w.-]+)(?:[ \t]+"(?:[^"\\\n]|\\.)*")?\][ \t]*)?(?:([\w-]+)[ \t]*=((?:\\\r?\n|.)*))?`)
	gitValue   = regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"|\\.|[^#;"\\])*`)
	gitUnquote = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `"`, "")

	// Comments are searched too, since old tokens are kept there.
	gitSecret = regexp.MustCompile(`(?mi)^((?:[ \t#;]*\[.*?\])?[ \t#;]*)[\w-]*(?:token|pass|password|secret|apikey|extraheader)[ \t]*=(?:\\\r?\n|.)*`)
	gitInline = regexp.MustCompile(`(?i)(password=|bearer +)\w[^\s"';\\]*`)
	userInURL = regexp.MustCompile(`(?i)(https?://)[^/\s"]*@`)
)

// gitEntries gives each key, in lower case and without its subsection, and its value.
func gitEntries(text string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		section := ""
		for _, line := range gitLine.FindAllStringSubmatch(strings.TrimPrefix(text, "\ufeff"), -1) {
			if line[1] != "" {
				section = line[1]
			}
			value := gitValue.FindString(strings.NewReplacer("\\\r\n", "", "\\\n", "").Replace(line[3]))
			if line[2] != "" && !yield(strings.ToLower(section+"."+line[2]), gitUnquote.Replace(strings.TrimSpace(value))) {
				return
			}
		}
	}
}

// withoutCredentials gives git's settings less the tokens and passwords that people keep in them.
func withoutCredentials(text string) string {
	for _, secret := range []*regexp.Regexp{gitSecret, gitInline, userInURL} {
		text = secret.ReplaceAllString(text, "$1")
	}
	return text
}
