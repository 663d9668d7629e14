package wire

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"
)

// The HTTP headers of MCP.
const (
	HeaderVersion = "Mcp-Protocol-Version"
	HeaderSession = "Mcp-Session-Id"
	HeaderMethod  = "Mcp-Method"
	HeaderName    = "Mcp-Name"
	HeaderParam   = "Mcp-Param-"
)

const wrapOpen, wrapClose = "=?base64?", "?="

// EncodeHeader gives s as a header value, wrapped if it could not travel as it is.
func EncodeHeader(s string) string {
	plain := s == strings.TrimSpace(s) && !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' })
	if plain && (!strings.HasPrefix(s, wrapOpen) || !strings.HasSuffix(s, wrapClose)) {
		return s
	}
	return wrapOpen + base64.StdEncoding.EncodeToString([]byte(s)) + wrapClose
}

// DecodeHeader undoes EncodeHeader.
func DecodeHeader(value string) (string, error) {
	inner, opened := strings.CutPrefix(value, wrapOpen)
	inner, closed := strings.CutSuffix(inner, wrapClose)
	if !opened || !closed {
		return value, nil
	}
	text, err := base64.StdEncoding.Strict().DecodeString(inner)
	return string(text), err
}

// NameParam gives the parameter that the Mcp-Name header repeats for a method, or "".
func NameParam(method string) string {
	switch method {
	case "tools/call", "prompts/get":
		return "name"
	case "resources/read":
		return "uri"
	}
	return ""
}

// A ParamHeader is an argument that modern HTTP repeats in a header.
type ParamHeader struct {
	Header string   // with its Mcp-Param- prefix
	Path   []string // from the arguments to the value
}

// ParamHeaders finds the x-mcp-header marks in an input schema, or the first that breaks the rules.
func ParamHeaders(schema jsontext.Value) ([]ParamHeader, error) {
	const mark = "x-mcp-header"
	var found []ParamHeader
	var walk func(schema Object, path []string) error
	walk = func(schema Object, path []string) error {
		if schema.Get(mark) != nil {
			name := HeaderParam + schema.Text(mark)
			switch {
			case name == HeaderParam || !httpguts.ValidHeaderFieldName(name):
				return fmt.Errorf("%s %s is not a header name", mark, schema.Get(mark))
			case !slices.Contains([]string{"string", "boolean", "integer"}, schema.Text("type")):
				return fmt.Errorf("%s is not on a string, boolean or integer", name)
			case slices.ContainsFunc(found, func(h ParamHeader) bool { return strings.EqualFold(h.Header, name) }):
				return fmt.Errorf("%s is used twice", name)
			}
			found = append(found, ParamHeader{name, path})
		}
		if len(path) > 32 {
			return errors.New("the schema is nested too deeply")
		}
		for _, property := range schema.Object("properties") {
			if !strings.Contains(string(property.Value), mark) {
				continue
			}
			child, _ := ParseObject(property.Value)
			if err := walk(child, append(slices.Clone(path), property.Name)); err != nil {
				return err
			}
		}
		return nil
	}
	root, _ := ParseObject(schema)
	return found, walk(root, nil)
}

// Value gives the header's text, before encoding, or false if the argument is absent or null.
func (h ParamHeader) Value(arguments jsontext.Value) (string, bool) {
	v := arguments
	for _, name := range h.Path {
		o, _ := ParseObject(v)
		v = o.Get(name)
	}
	switch v.Kind() {
	case '"':
		return Text(v), true
	case 't', 'f':
		return string(v), true
	case '0':
		if n, err := strconv.ParseFloat(string(v), 64); err == nil && n == math.Trunc(n) && math.Abs(n) < 1<<53 {
			return strconv.FormatInt(int64(n), 10), true
		}
	}
	return "", false
}
