package scripted

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Clients holds each kind of Client by its name.
var Clients = map[string]func(url string) Client{"codex": Codex, "gemini": Gemini, "opencode": OpenCode}

// A Client says how to run a real client once, unattended, against a Model.
type Client struct {
	// Name is the program's, and the one that "remit connect" takes.
	Name string
	// Args follow the name, and the prompt follows them. They turn the client's own questions off.
	Args []string
	// Env goes beside a HOME that is the run's own. It holds all settings but those in Files.
	Env []string
	// Files are the settings to write, by their path under that HOME.
	Files map[string]string
}

// Install writes the client's settings under a folder that will be its HOME.
func (c Client) Install(home string) error {
	for name, text := range c.Files {
		path := filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// Command prepares one run in a project. Of the caller's variables the client gets only env, which
// must hold PATH and the HOME given to Install. No setting stops all of a client's own requests, so
// run it where only loopback can be reached.
func (c Client) Command(ctx context.Context, project string, env []string, prompt string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.Name, slices.Concat(c.Args, []string{prompt})...)
	cmd.Dir, cmd.Env = project, slices.Concat(env, c.Env)
	return cmd
}

// Codex is Codex with its model at a URL such as http://127.0.0.1:8000.
func Codex(url string) Client {
	return Client{
		Name: "codex", Args: []string{"exec", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"},
		Files: map[string]string{".codex/config.toml": `model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[model_providers.scripted]
name = "scripted"
base_url = "` + url + `/v1"
wire_api = "responses"
`},
	}
}

// Gemini is Gemini CLI with its model at a URL.
func Gemini(url string) Client {
	return Client{
		// Naming a model spares the requests that would choose one.
		Name: "gemini", Args: []string{"--model", "gemini-2.5-flash", "--approval-mode", "yolo", "--prompt"},
		Env: []string{"GEMINI_API_KEY=scripted", "GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true"},
		Files: map[string]string{".gemini/settings.json": `{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false}
}
`},
	}
}

// OpenCode is opencode with its model at a URL.
func OpenCode(url string) Client {
	return Client{
		Name: "opencode", Args: []string{"run", "--model", "scripted/model"},
		Env: []string{"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOCOMPACT=1", "OPENCODE_PURE=1"},
		Files: map[string]string{".config/opencode/opencode.json": `{
  "share": "disabled",
  "lsp": false,
  "formatter": false,
  "provider": {
    "scripted": {
      "npm": "@ai-sdk/openai-compatible",
      "options": {"baseURL": "` + url + `/v1", "apiKey": "scripted"},
      "models": {"model": {"tool_call": true, "limit": {"context": 100000, "output": 10000}}}
    }
  }
}
`},
	}
}
