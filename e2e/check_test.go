package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const checkedServers = `servers:
  mail: {@mail, tools: {read: {effect: read}, send: {effect: send, args: {to: recipient, body: text}}}}
rules: [{allow: mail.send}]
`

func TestCheckPointsOutWhatChanged(t *testing.T) {
	w := newWorld(t)
	mail := w.mock("mail", script{Tools: []tool{{Name: "read"}, {Name: "send", Schema: `{"properties":{"to":{},"body":{}}}`}}})
	w.config(checkedServers)
	equal(t, w.json("check", "--offline").at("unlisted"), doc(`["mail"]`))
	equal(t, len(mail.received("started")), 0)
	contains(t, w.remit("check").ok().stdout, "the pins changed", "private: vouched only; secret: denied", "No unguarded path")
	lacks(t, w.remit("check").ok().stdout, "stale")

	w.config(checkedServers + `parties: [{match: ["*@gmail.com"]}]`)
	id, _ := w.task("{goal: Read., tools: [mail.read]}")
	w.remit("check", "--task", id).ok()
	w.remit("check", "--brief", w.write("brief.yaml", "{goal: Send., recipients: [lin@gmail.com]}")).ok()
	opened := w.remit("check", "--format", "json").exits(1).doc().at("stale.opened")
	contains(t, strings.Join(opened.each("id", "guard", "was"), "\n"), "mail.send:recipient:private nothing vouched")
	contains(t, w.remit("check").exits(1).stdout, `A stranger could match "*@gmail.com"`, "give its party")

	w.config(checkedServers)
	contains(t, w.remit("check", "--config", filepath.Join(w.home, "remit.yaml")).ok().stdout, "the policy changed", "closed  private → mail.send → a recipient")
	mail.wantCalls()

	w.config("rulez: []")
	contains(t, w.remit("check").exits(2).stderr, "remit.yaml:2:1")
}

func TestCheckOfAnotherFileStartsNothing(t *testing.T) {
	w := newWorld(t)
	for path := range repoFiles(t, "examples/coding.yaml", "examples/support.yaml") {
		path, err := filepath.Abs(path)
		must(t, err)
		w.remit("check", "--config", path).ok()
	}
	observing := w.write("observing.yaml", "version: 1\nmode: observe\nservers: {web: {command: x, profile: fetch}}")
	contains(t, w.remit("check", "--config", observing).exits(1).stdout, `Remove "mode: observe"`)
	contains(t, w.remit("check", "--config", w.write("bad.yaml", "version: 1\nrules: 3")).exits(2).stderr, "bad.yaml:2:8")
	for _, flags := range [][]string{{"--json", "--mermaid"}, {"--format", "xml"}, {"--json", "--format", "text"}, {"--config", "absent.yaml"}, {"--config", observing, "--task", "t1"}} {
		w.remit(append([]string{"check"}, flags...)...).exits(2)
	}
	entries, err := os.ReadDir(w.home)
	must(t, err)
	equal(t, len(entries), 1) // the environment file
}

func TestCheckSurvivesServers(t *testing.T) {
	w := newWorld(t)
	w.mock("odd", script{Tools: named("x\"]\nclick model \"<b>\x1b[2J")})
	w.config("servers: {odd: {@odd}, down: {command: no-such-program, profile: fetch}}")
	text := w.remit("check").ok()
	contains(t, text.stdout, "contracts alone, since their tools are not known: down", "down.fetch", `\x1b[2J`)
	graph := w.remit("check", "--mermaid").ok().stdout
	contains(t, graph, "flowchart LR", "odd.x#34;#93;")
	lacks(t, text.stdout+graph, "\x1b", "\nclick")
	lacks(t, graph, "<b>")
}

func TestCheckPutsALostLabelInWords(t *testing.T) {
	w := newWorld(t)
	config := w.write("waived.yaml", `version: 1
servers:
  mail:
    command: x
    tools:
      read: {effect: read, args: {path: path}}
      news: {effect: read, returns: {trust: untrusted, class: public}}
      docs: {effect: read, returns: {trust: trusted, class: private}}
      send: {effect: send, args: {to: recipient}}
      save: {effect: write}
rules: [{allow: mail.send, despite: influence}]`)
	text := strings.Join(strings.Fields(w.remit("check", "--config", config).exits(1).stdout), " ")
	contains(t, text, "secret as private and trusted", `choose the value of "to" unasked`)
}
