package e2e

import (
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"remit/internal/scripted"
	"remit/internal/testenv"
)

// A realClient is Codex, Gemini CLI or opencode, set up in a world with a scripted model.
type realClient struct {
	scripted.Client
	w     *world
	model *scripted.Model
}

// realClient writes a client's settings in the user's folder. Call it inside testenv.Offline.
func (w *world) realClient(kind func(url string) scripted.Client, steps ...scripted.Step) *realClient {
	w.t.Helper()
	model := scripted.New(steps...)
	server := httptest.NewServer(model)
	w.t.Cleanup(server.Close)
	c := &realClient{kind(server.URL), w, model}
	must(w.t, c.Install(w.user))
	return c
}

// run has the client follow the script to its end, and gives each step's result as the model saw it.
func (c *realClient) run(prompt string) []string {
	c.w.t.Helper()
	ran := c.w.run(c.Command(c.w.t.Context(), c.w.project, c.w.env, prompt)).ok()
	results, err := c.model.Results()
	if err != nil {
		c.w.t.Fatalf("%v\n%s%s", err, ran.stdout, ran.stderr)
	}
	return results
}

const realClientsConfig = `approvals: {hold: 100ms}
servers:
  shop:
    {@shop, tools: {look: {effect: read, args: {file: path}}, save: {effect: write}}}
rules:
  - {deny: "*", paths: ["**/.env"]}
  - {ask: shop.save}`

func TestRealClients(t *testing.T) {
	testenv.Offline(t, []string{"codex", "gemini", "opencode"}, func(t *testing.T) {
		for name, kind := range scripted.Clients {
			t.Run(name, func(t *testing.T) { callRefuseAndCollect(newWorld(t), kind) })
		}
	})
}

func callRefuseAndCollect(w *world, kind func(string) scripted.Client) {
	t := w.t
	const schema = `{"type":"object","properties":{"file":{"type":"string"},"n":{"type":"integer"}}}`
	shop := w.mock("shop", script{Tools: []tool{{Name: "look", Schema: schema}, {Name: "save", Schema: schema}}})
	w.config(realClientsConfig)
	var beforeApproval []string
	c := w.realClient(kind,
		scripted.Do("shop", "look", `{"file":"notes.txt"}`),
		scripted.Do("shop", "look", `{"file":".env"}`),
		scripted.Do("shop", "save", `{"n":1}`),
		func(results []string) scripted.Call {
			// Like a model, it knows the id only from what the client passed on.
			id := strings.Join(captures(`needs_approval, id (\w+)`, results[2]), "")
			beforeApproval = shop.calls()
			w.remit("approve", id)
			return scripted.Call{Server: "shop", Tool: "remit_wait", Arguments: `{"id":"` + id + `"}`}
		},
	)
	// The client has the server itself at first, under the name that the script uses.
	command, args := toDoc(shop.argv()[0]), toDoc(shop.argv()[1:])
	for path, text := range c.Files {
		w.write(filepath.Join(w.user, path), map[string]string{
			"codex":    text + fmt.Sprintf("\n[mcp_servers.shop]\ncommand = %s\nargs = %s\n", command, args),
			"gemini":   fmt.Sprintf(`{"mcpServers": {"shop": {"command": %s, "args": %s}},`, command, args) + text[1:],
			"opencode": fmt.Sprintf(`{"mcp": {"shop": {"type": "local", "command": %s}},`, toDoc(shop.argv())) + text[1:],
		}[c.Name])
	}
	w.remit("connect", c.Name, "--yes").ok()
	id, token := w.task("goal: Tidy the shop.")
	w.env = append(w.env, "REMIT_TOKEN="+token)

	results := c.run("Tidy the shop.")
	looked := "look " + string(toDoc(map[string]string{"file": w.path("notes.txt")}))
	equal(t, beforeApproval, []string{looked})
	shop.wantCalls(looked, `save {"n":1}`)
	contains(t, results[0], "notes.txt")
	contains(t, results[1], "Remit: deny")
	contains(t, results[2], "Remit: pending")
	lacks(t, results[3], "Remit:")
	for _, by := range w.json("log").each("task", "agent") {
		contains(t, by, id)
	}
}
