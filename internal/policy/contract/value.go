package contract

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"remit/internal/policy/sql"
)

// A builder is a compiled ValueSpec.
type builder struct {
	name      string
	spec      ValueSpec
	exprs     []*Expr
	write     func(values []JSON) (string, error) // nil if the one value is sent as it is
	statement *sql.Template
}

var (
	placeholder = regexp.MustCompile(`(?s)\{\{(.*?)\}\}`)
	plainArg    = regexp.MustCompile(`^\s*args\.(\w+)\s*$`)
)

func mentions(source, name string) bool {
	return regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + `\b`).MatchString(source)
}

func (k compiler) builder(c *Contract, name string) builder {
	spec, at := c.Spec.Call.Args[name], []string{"call", "args", name}
	b := builder{name: name, spec: spec}
	ways := slices.DeleteFunc([]string{spec.CEL, spec.JSON, spec.SQL, spec.URL, spec.Path}, func(text string) bool { return text == "" })
	if spec.Text != nil {
		ways = append(ways, "")
	}
	if len(ways) != 1 {
		k.report(errors.New("write CEL, or exactly one of text, json, sql, url and path"), at...)
		return b
	}
	sources, template := ways, ""
	if spec.CEL == "" && spec.JSON == "" {
		sources = nil
		for _, match := range placeholder.FindAllStringSubmatch(ways[0], -1) {
			sources = append(sources, match[1])
		}
		if template = placeholder.ReplaceAllLiteralString(ways[0], gap); strings.Contains(template, "{{") || strings.Contains(ways[0], gap) {
			k.report(errors.New("a placeholder is CEL between {{ and }}"), at...)
		}
	}
	for _, source := range sources {
		b.exprs = append(b.exprs, k.parse(strings.TrimSpace(source), AnyValue, at...))
		if err := c.checkMentions(source, spec.CEL == ""); err != nil {
			k.report(err, at...)
		}
	}
	switch {
	case spec.Text != nil:
		b.write = func([]JSON) (string, error) { return *spec.Text, nil }
	case spec.JSON != "":
		b.write = func(values []JSON) (string, error) {
			text, err := json.Marshal(values[0])
			return string(text), err
		}
	case spec.SQL != "":
		b.statement = sql.NewTemplate(strings.Split(strings.TrimSpace(template), gap), !c.Effect.Changes())
		b.write = b.statement.Fill
	case spec.URL != "":
		if err := checkURLTemplate(template); err != nil {
			k.report(err, at...)
		}
		b.write = func(values []JSON) (string, error) { return fillURL(template, values) }
	case spec.Path != "":
		b.write = func(values []JSON) (string, error) { return fillPath(template, values) }
	}
	return b
}

// checkMentions finds a misspelt argument, and a secret that would be rewritten.
func (c *Contract) checkMentions(source string, rewritten bool) error {
	if match := plainArg.FindStringSubmatch(source); match != nil {
		if _, known := c.Spec.Params[match[1]]; !known && !slices.Contains(c.Injected(), match[1]) {
			return fmt.Errorf("%s is neither in params nor injected", match[1])
		}
	}
	for name := range c.Spec.Secrets() {
		if rewritten && mentions(source, name) {
			return fmt.Errorf("the secret %s may be passed only by plain CEL: once quoted or escaped, it could not be found and masked in a result", name)
		}
	}
	return nil
}

// A ValueError says that a value cannot stand where a template puts it. The model can mend that.
type ValueError struct{ error }

// build gives the argument, or nil to leave it out.
func (b builder) build(params map[string]ParamSpec, vars *Vars) (_ jsontext.Value, err error) {
	values := make([]JSON, len(b.exprs))
	for i, expr := range b.exprs {
		if name := plainArg.FindStringSubmatch(expr.Source); name != nil && params[name[1]].Optional && vars.Args.(shape)[name[1]] == nil {
			continue
		} else if values[i], err = expr.Decoded(vars); err != nil {
			return nil, fmt.Errorf("%s (%s): %w", b.name, expr.Source, err)
		}
	}
	switch {
	case b.write == nil && values[0] == nil:
		return nil, nil
	case b.write == nil:
		return json.Marshal(values[0])
	case b.fault() != nil:
		return nil, b.fault()
	}
	text, err := b.write(values)
	if err != nil {
		return nil, ValueError{err}
	}
	return jsontext.AppendQuote(nil, text)
}

// fault parses an SQL template. Compile leaves that out, because the parser is slow to load.
func (b builder) fault() error {
	if b.statement == nil || b.statement.Fault() == nil {
		return nil
	}
	return fmt.Errorf("the SQL template of %s cannot be used: %w", b.name, b.statement.Fault())
}
