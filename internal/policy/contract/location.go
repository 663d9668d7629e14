package contract

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"
)

// gap marks where a value goes in the template of a URL or a path.
const gap = "\x00"

var fixedOrigin = regexp.MustCompile(`^(https?://[^/?\\\x00]+($|[/?])|/($|[^/\\]))`)

// checkURLTemplate sees to it that no value can choose the host, or the name of a parameter.
func checkURLTemplate(template string) error {
	_, query, _ := strings.Cut(template, "?")
	switch {
	case !fixedOrigin.MatchString(template):
		return errors.New(`a URL must begin with "/", or with http:// or https://, a fixed host and "/"`)
	case strings.Contains(template, "#") || strings.ContainsFunc(template, unicode.IsSpace):
		return errors.New(`a URL may hold no "#" and no white space`)
	case brokenEscape.MatchString(template):
		return errors.New(`a placeholder may not finish an escape that begins with "%"`)
	}
	for pair := range strings.SplitSeq(query, "&") {
		if name, _, _ := strings.Cut(pair, "="); strings.Contains(name, gap) {
			return errors.New(`in a query, a placeholder must follow a fixed name and "="`)
		}
	}
	return nil
}

var brokenEscape = regexp.MustCompile(`%.?\x00`)

// fillURL escapes each value for its place. A query parameter whose whole value is null is left out.
func fillURL(template string, values []JSON) (string, error) {
	path, query, _ := strings.Cut(template, "?")
	filled, err := fill(path, &values, func(text string) (string, error) { return escape(text), checkSegment(text) })
	separator := "?"
	for pair := range strings.SplitSeq(query, "&") {
		if _, value, _ := strings.Cut(pair, "="); err != nil || pair == "" {
			continue
		} else if value == gap && values[0] == nil {
			values = values[1:]
			continue
		}
		pair, err = fill(pair, &values, func(text string) (string, error) { return escape(text), nil })
		filled, separator = filled+separator+pair, "&"
	}
	return filled, err
}

// fillPath keeps each value inside one name of a file's path.
func fillPath(template string, values []JSON) (string, error) {
	return fill(template, &values, func(text string) (string, error) {
		if strings.Contains(text, ":") || strings.HasPrefix(text, "~") { // a drive, a stream or a home
			return "", fmt.Errorf(`%.80q is part of a file's name, so it may not hold ":" or begin with "~"`, text)
		}
		return text, checkSegment(text)
	})
}

// fill takes a value for each gap from the front of values.
func fill(template string, values *[]JSON, write func(string) (string, error)) (string, error) {
	var out strings.Builder
	pieces := strings.Split(template, gap)
	for _, piece := range pieces[:len(pieces)-1] {
		value := (*values)[0]
		*values = (*values)[1:]
		switch value.(type) {
		case string, json.Number, bool:
		default:
			return "", errors.New("a value in a URL or a path must be a string, a number, true or false")
		}
		text := fmt.Sprint(value)
		if strings.Contains(text, "\x00") {
			return "", errors.New("a value in a URL or a path may not hold a NUL")
		}
		text, err := write(text)
		if err != nil {
			return "", err
		}
		out.WriteString(piece + text)
	}
	return out.String() + pieces[len(pieces)-1], nil
}

// checkSegment refuses what escaping cannot make safe: proxies and servers decode a path, some of
// them twice, before they resolve it.
func checkSegment(text string) error {
	if strings.Trim(text, ". ") == "" || strings.Contains(text, "..") || strings.ContainsAny(text, `/\%`) || strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf(`%.80q is one step of a path, so it may not be empty or ".", or hold "..", "/", "\", "%%" or a control character`, text)
	}
	return nil
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
