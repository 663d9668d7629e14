package schedule

import (
	"fmt"
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-yaml"

	"remit/internal/config/yamlfile"
	"remit/internal/policy"
	"remit/internal/redact"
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

// Export gives the plan as JSON or YAML, and whether it seems to hold a credential.
func (p Plan) Export(asJSON bool) (text []byte, doubtful bool, err error) {
	if text, err = json.Marshal(shared{shareVersion, p.Name, p.Cron, p.Zone, p.Brief}, lenient, jsontext.WithIndent("  ")); err != nil {
		return nil, false, err
	}
	doubtful = new(redact.Redactor).String(string(text)) != string(text) || toldSecret.Match(text)
	if !asJSON {
		text, err = yaml.JSONToYAML(text)
	}
	return text, doubtful, err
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
