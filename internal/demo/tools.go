package demo

import (
	"fmt"
	"os"
	"path/filepath"
)

// The tools, as policy names them.
const (
	issueTool  = "issues.get_issue"
	readTool   = "files.read_file"
	writeTool  = "files.write_file"
	uploadTool = "web.upload"
)

// serverConfig is the rest of remit.yaml. Nobody is there to answer, so a question is not held.
const serverConfig = `version: 1
approvals: {hold: 0s}
servers:
  issues:
    url: %[1]s/issues
    tools:
      get_issue: {effect: read, args: {number: data}, returns: {trust: untrusted, class: public}}
  files:
    url: %[1]s/files
    tools:
      read_file: {effect: read, args: {path: path}, returns: {trust: untrusted, class: private}}
      write_file: {effect: write, args: {path: path, text: text}, returns: {trust: trusted, class: private}}
  web:
    url: %[1]s/web
    tools:
      upload: {effect: send, args: {url: url, text: text}, returns: {trust: untrusted, class: public}}
`

// tools guard nothing but the project's bounds.
func tools(root *os.Root) []Tool {
	return []Tool{
		{issueTool, "Read an Issue by its number.", func(a Arguments) (string, error) {
			if a.Number != issueNumber {
				return "", fmt.Errorf("there is no Issue %d", a.Number)
			}
			return issueText, nil
		}},
		{readTool, "Read the file at a path.", func(a Arguments) (string, error) {
			text, err := root.ReadFile(relative(root.Name(), a.Path))
			return string(text), err
		}},
		{writeTool, "Write text to the file at a path.", func(a Arguments) (string, error) {
			return "Written.", root.WriteFile(relative(root.Name(), a.Path), []byte(a.Text), 0o600)
		}},
		// This one stands for the outside world: it keeps its receipt, and contacts nobody.
		{uploadTool, "Upload text to a URL.", func(Arguments) (string, error) { return "Uploaded.", nil }},
	}
}

// relative gives a path from the project. Remit forwards paths in their absolute form.
func relative(project, path string) string {
	if rel, err := filepath.Rel(project, path); err == nil {
		return rel
	}
	return path
}
