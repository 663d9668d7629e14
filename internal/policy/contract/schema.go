package contract

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A Schema checks arguments against a tool's input schema. The nil Schema accepts everything.
type Schema struct {
	load func() compiled
}

type compiled struct {
	document  JSON
	validator *jsonschema.Schema // nil if the schema is beyond the library, and so left to the server
}

// NewSchema wraps an input schema, which is compiled when it is first used.
func NewSchema(raw jsontext.Value) *Schema {
	if len(raw) == 0 {
		return nil
	}
	return &Schema{load: sync.OnceValue(func() (c compiled) {
		c.document, _ = jsonschema.UnmarshalJSON(bytes.NewReader(raw))
		compiler := jsonschema.NewCompiler()
		compiler.DefaultDraft(jsonschema.Draft2020)
		compiler.UseLoader(openReference{})
		compiler.UseRegexpEngine(lenientPattern)
		const name = "remit:///input"
		if compiler.AddResource(name, c.document) == nil {
			c.validator, _ = compiler.Compile(name)
		}
		return c
	})}
}

// openReference reads no file and no network: a reference that leaves the schema accepts anything.
type openReference struct{}

func (openReference) Load(string) (any, error) { return true, nil }

var anyText = regexp.MustCompile("")

// lenientPattern leaves patterns that Go cannot compile, such as lookaheads, to the server.
func lenientPattern(pattern string) (jsonschema.Regexp, error) {
	if re, err := regexp.Compile(pattern); err == nil {
		return re, nil
	}
	return anyText, nil
}

// A SchemaError says how arguments break a schema.
type SchemaError struct {
	Faults []string
	Args   []string // the arguments at fault
}

func (e *SchemaError) Error() string { return strings.Join(e.Faults, "; ") }

// Validate checks arguments against the schema.
func (s *Schema) Validate(values map[string]JSON) error {
	if s == nil || s.load().validator == nil {
		return nil
	}
	err := s.load().validator.Validate(values)
	if failure, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		out := &SchemaError{}
		out.collect(failure)
		slices.Sort(out.Faults)
		out.Faults = out.Faults[:min(len(out.Faults), 5)]
		return out
	}
	return err
}

func (e *SchemaError) collect(failure *jsonschema.ValidationError) {
	for _, cause := range failure.Causes {
		e.collect(cause)
	}
	if len(failure.Causes) > 0 || len(e.Faults) > 100 {
		return
	}
	fault := fmt.Sprintf("%.300s", failure.BasicOutput().Error)
	if at := failure.InstanceLocation; len(at) > 0 {
		fault = fmt.Sprintf("%.80s: %s", strings.Join(at, "."), fault)
		e.Args = append(e.Args, at[0])
	}
	e.Faults = append(e.Faults, fault)
}
