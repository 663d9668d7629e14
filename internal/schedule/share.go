package schedule

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"

	"remit/internal/config/yamlfile"
	"remit/internal/policy"
	"remit/internal/redact"
	"remit/internal/term"
)

const shareVersion = 1

// shared is the file of a Plan.
type shared struct {
	Version int          `json:"version" yaml:"version"`
	Title   string       `json:"title" yaml:"title"`
	Cron    string       `json:"cron,omitzero" yaml:"cron"`
	Zone    string       `json:"tz" yaml:"tz"`
	Brief   policy.Brief `json:"brief" yaml:"brief"`
}

// toldSecret finds a credential that stands in a sentence, where no form gives it away.
var toldSecret = regexp.MustCompile(`(?i)(pass(word|phrase|code)|secret|token|api[ _-]?key|\bpin|密码|密钥)\s*(is|:|=|是|：)\s*\S{4}`)

// Export gives the plan as JSON or YAML, and whether it seems to hold a credential. The YAML writer
// leaves hidden characters as they are, and misquotes some text, so such a plan is JSON either way.
func (p Plan) Export(asJSON bool) (text []byte, doubtful bool, err error) {
	file := shared{shareVersion, p.Name, p.Cron, p.Zone, p.Brief}
	var escaped bytes.Buffer
	if err = term.JSON(&escaped, file); err != nil {
		return nil, false, err
	}
	text = escaped.Bytes()
	doubtful = new(redact.Redactor).String(string(text)) != string(text) || toldSecret.Match(text)
	if plain, err := yaml.JSONToYAML(text); !asJSON && err == nil && faithful(plain, text) {
		text = plain
	}
	return text, doubtful, nil
}

// faithful reports whether YAML shows all that it holds, and reads back as the JSON that it came from.
func faithful(plain, from []byte) bool {
	var file shared
	var again bytes.Buffer
	_, err := yamlfile.Decode("", plain, &file)
	visible := strings.ReplaceAll(string(plain), "\n", "")
	return err == nil && term.Line(visible) == visible && term.JSON(&again, file) == nil && bytes.Equal(again.Bytes(), from)
}

// Import reads a plan from a file in either form.
func Import(path string) (Plan, error) {
	var file shared
	text, err := yamlfile.Read(path)
	if err == nil {
		_, err = yamlfile.Decode(path, text, &file)
	}
	if err == nil && file.Version != shareVersion {
		err = fmt.Errorf(`%s is not a schedule that this Remit reads; one begins with "version: %d"`, path, shareVersion)
	}
	return Plan{file.Title, file.Cron, file.Zone, file.Brief}, err
}
