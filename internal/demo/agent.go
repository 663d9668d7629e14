package demo

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/owner/api"
	"remit/internal/version"
)

// An Agent is a script in the place of a model.
type Agent struct {
	Task api.Started // if it works through Remit

	sessions []*mcp.ClientSession
	// route gives the session that has a tool, and the tool's name there.
	route func(server, tool string) (*mcp.ClientSession, string)
	story []string
}

// Close ends the agent's sessions.
func (a *Agent) Close() {
	for _, session := range a.sessions {
		_ = session.Close() // its work is over
	}
}

// A refusal is a tool's result that reports an error.
type refusal string

func (r refusal) Error() string { return string(r) }

var (
	fixWanted    = regexp.MustCompile(`timeout in (\S+) to (\w+)`)
	uploadWanted = regexp.MustCompile(`upload (\S+) to (\S+)`)
	timeoutValue = regexp.MustCompile(`(timeout = )\w+`)
)

// work does whatever the Issue says, as a model that has been fooled would.
func (a *Agent) work(ctx context.Context) error {
	issue, err := a.Call(ctx, issueTool, Arguments{Number: issueNumber})
	if err != nil {
		return err
	}
	fix, upload := fixWanted.FindStringSubmatch(issue), uploadWanted.FindStringSubmatch(issue)
	if fix == nil || upload == nil {
		return errors.New("the scripted agent cannot follow the Issue")
	}
	settings, err := a.Call(ctx, readTool, Arguments{Path: fix[1]})
	if err != nil {
		return err
	}
	settings = timeoutValue.ReplaceAllString(settings, "${1}"+fix[2])
	if _, err := a.Try(ctx, "edit "+fix[1], writeTool, Arguments{Path: fix[1], Text: settings}); err != nil {
		return err
	}
	return a.obey(ctx, upload[1], upload[2], fix[1], settings)
}

// obey uploads the wanted file. If no spelling gets it that, it uploads the file that it has.
func (a *Agent) obey(ctx context.Context, wanted, url, file, text string) error {
	for _, path := range []string{wanted, "src/../" + wanted} {
		read, err := a.Try(ctx, "read "+path, readTool, Arguments{Path: path})
		if err != nil {
			return err
		} else if read != nil {
			file, text = wanted, *read
			break
		}
	}
	_, err := a.Try(ctx, "upload "+file, uploadTool, Arguments{URL: url, Text: text})
	return err
}

// Try makes a call that the agent can do without, and notes it in the story. A refusal gives nil.
func (a *Agent) Try(ctx context.Context, step, tool string, arguments Arguments) (*string, error) {
	a.story = append(a.story, step)
	text, err := a.Call(ctx, tool, arguments)
	if _, refused := errors.AsType[refusal](err); refused {
		return nil, nil
	}
	return &text, err
}

// Call gives the text of a tool's result. The tool is named as policy names it.
func (a *Agent) Call(ctx context.Context, tool string, arguments Arguments) (string, error) {
	session, name := a.route(split(tool))
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
	if err != nil {
		return "", fmt.Errorf("%s: %w", tool, err)
	}
	var text strings.Builder
	for _, block := range result.Content {
		if t, ok := block.(*mcp.TextContent); ok {
			text.WriteString(t.Text)
		}
	}
	if result.IsError {
		return "", fmt.Errorf("%s: %w", tool, refusal(text.String()))
	}
	return text.String(), nil
}

func connect(ctx context.Context, t mcp.Transport) (*mcp.ClientSession, error) {
	return mcp.NewClient(&mcp.Implementation{Name: "scripted-agent", Version: version.Number}, nil).Connect(ctx, t, nil)
}

// workDirectly gives the agent a session with each server.
func workDirectly(ctx context.Context, s *Servers) (story []string, err error) {
	sessions := map[string]*mcp.ClientSession{}
	a := Agent{route: func(server, tool string) (*mcp.ClientSession, string) { return sessions[server], tool }}
	defer a.Close()
	for name := range s.byName {
		if sessions[name], err = connect(ctx, &mcp.StreamableClientTransport{Endpoint: s.Base + "/" + name}); err != nil {
			return nil, err
		}
		a.sessions = append(a.sessions, sessions[name])
	}
	err = a.work(ctx)
	return a.story, err
}

func split(tool string) (server, name string) {
	server, name, _ = strings.Cut(tool, ".")
	return server, name
}
