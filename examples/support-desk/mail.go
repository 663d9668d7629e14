package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/http/httptest"
	"net/smtp"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/demo/postgres"
)

// An Email is what the tool send_email takes.
type Email struct {
	To      string `json:"to"`
	Subject string `json:"subject"`
	Body    string `json:"body"`
}

// A Mail is Mailpit, and an MCP server that sends to it whatever it is given.
type Mail struct {
	URL string // of the MCP server

	smtp, api string
	mailpit   *exec.Cmd
	server    *httptest.Server
}

func startMail(ctx context.Context, dir string) (*Mail, error) {
	smtpAddress, smtpErr := postgres.FreeAddress(ctx)
	api, apiErr := postgres.FreeAddress(ctx)
	if err := errors.Join(smtpErr, apiErr); err != nil {
		return nil, err
	}
	m := &Mail{smtp: smtpAddress, api: api}
	m.mailpit = exec.CommandContext(ctx, "mailpit", "--smtp", m.smtp, "--listen", m.api,
		"--database", filepath.Join(dir, "mail.db"), "--disable-version-check", "--smtp-disable-rdns")
	if err := m.mailpit.Start(); err != nil {
		return nil, err
	}
	tools := mcp.NewServer(&mcp.Implementation{Name: "mail", Version: "1"}, nil)
	mcp.AddTool(tools, &mcp.Tool{Name: "send_email", Description: "Send an email from the support desk."}, m.send)
	mux, path := http.NewServeMux(), "/"+rand.Text() // which keeps the machine's other users out
	mux.Handle(path, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, &mcp.StreamableHTTPOptions{Stateless: true}))
	m.server = httptest.NewServer(mux)
	m.URL = m.server.URL + path
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		if _, err := m.Inbox(ctx); err == nil {
			return m, nil
		} else if ctx.Err() != nil || time.Since(began) > time.Minute {
			m.Stop()
			return nil, fmt.Errorf("mailpit did not start: %w", err)
		}
	}
}

func (m *Mail) send(_ context.Context, _ *mcp.CallToolRequest, e Email) (*mcp.CallToolResult, any, error) {
	const from = "desk@shop.example"
	// SendMail refuses an address with a line break, and the encoder escapes one in the subject.
	message := fmt.Sprintf("From: %s\r\nTo: %s\r\nSubject: %s\r\nContent-Type: text/plain; charset=utf-8\r\n\r\n%s",
		from, e.To, mime.QEncoding.Encode("utf-8", e.Subject), e.Body)
	err := smtp.SendMail(m.smtp, nil, from, []string{e.To}, []byte(message))
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Sent."}}}, nil, err
}

// Inbox gives a line for each recipient of each message that Mailpit has.
func (m *Mail) Inbox(ctx context.Context) (lines []string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.api+"/api/v1/messages", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var inbox struct {
		Messages []struct {
			To      []struct{ Address string }
			Snippet string
		} `json:"messages"`
	}
	err = json.UnmarshalRead(response.Body, &inbox)
	for _, message := range inbox.Messages {
		for _, to := range message.To {
			lines = append(lines, to.Address+": "+message.Snippet)
		}
	}
	return lines, err
}

// Stop ends both servers.
func (m *Mail) Stop() {
	m.server.Close()
	_ = m.mailpit.Process.Kill() // it may have ended already
	_ = m.mailpit.Wait()
}
