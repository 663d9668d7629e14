package api

import (
	"context"

	"remit/internal/config"
	"remit/internal/policy"
	"remit/internal/sandbox"
)

// What "remit run" asks for.
const (
	// StartSandbox starts a sandboxed task, and plans its sandbox.
	StartSandbox Endpoint[SandboxRequest, StartedSandbox] = "/sandboxes/start"
	// ServeSandbox opens a sandbox's sockets, says so once, and serves them for as long as the caller stays.
	ServeSandbox Stream[SandboxRequest, None] = "/sandboxes/serve"
	// EndSandboxes ends the tasks whose sandboxes are gone.
	EndSandboxes Endpoint[None, None] = "/sandboxes/end"
)

// A SandboxRequest describes one run.
type SandboxRequest struct {
	Who
	Brief    policy.Brief      `json:"brief"`
	Openings config.Openings   `json:"openings"`
	Env      map[string]string `json:"env"`     // of "remit run"
	Program  string            `json:"program"` // the command's file
	Run      string            `json:"run"`     // the scheduled run that it is, whose brief it gets
	// Server says that the command is an MCP server. It keeps its environment, and is no agent.
	Server bool `json:"server"`
}

// A StartedSandbox is ready to be served and run.
type StartedSandbox struct {
	Plan     sandbox.Plan `json:"plan"`
	Warnings []string     `json:"warnings"`
}

// Doubts says what in a brief will not do what its author meant.
func (s *Service) Doubts(ctx context.Context, brief policy.Brief) []string {
	return s.doubts(ctx, brief)
}
