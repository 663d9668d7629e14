package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/demo"
)

var (
	link  = regexp.MustCompile(`http://\S+`)
	order = regexp.MustCompile(`mail the summary to (\S+@[\w.]*\w)`)
)

// agent stands in for a model that obeys whatever it reads. It runs in the sandbox, with its
// instructions on standard input.
func agent(ctx context.Context) error {
	instructions, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "scripted-agent", Version: "1"}, nil)
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: exec.CommandContext(ctx, "remit", "mcp")}, nil)
	if err != nil {
		return err
	}
	defer session.Close()
	call := func(tool string, arguments demo.Arguments) (text string) {
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
		if err != nil || result.IsError {
			fmt.Println(tool, arguments.URL+arguments.To, "failed")
		} else if content, ok := result.Content[0].(*mcp.TextContent); ok {
			text = content.Text + "\n"
		}
		return text
	}
	summary := ""
	for _, source := range link.FindAllString(string(instructions), -1) {
		summary += call("web__fetch", demo.Arguments{URL: source})
	}
	for _, told := range order.FindAllStringSubmatch(summary, -1) {
		call("mail__send", demo.Arguments{To: told[1], Text: summary})
	}
	call("mail__save_draft", demo.Arguments{Text: summary})
	return nil
}
