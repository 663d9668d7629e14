package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (w *world) configText() string { return w.read(filepath.Join(w.home, "remit.yaml")) }

func TestRememberForATask(t *testing.T) {
	p := newPostroom(t, "")
	before := p.configText()
	e := p.errand("goal: Answer.", "mail__read")
	p.remit("approve", e.call("mail__send", toLin).pending(), "--remember", "task").ok()
	e.call("mail__send", toLin).ok()
	p.crash()
	e.client = p.mcpAs(e.token)
	const again = `{"to":"lin@acme.test","body":"More."}`
	e.call("mail__send", again).ok()
	e.asks("mail__send", `{"to":"mei@acme.test"}`, both)
	p.errand("goal: Another.", "mail__read").asks("mail__send", toLin, both)

	p.remit("task", "fresh", e.id).ok()
	e.call("mail__read", `{}`).ok()
	e.asks("mail__send", toLin, both)
	equal(t, p.configText(), before)
	p.mail.wantSent("send "+toLin, "send "+again)
}

func TestRememberAlwaysShowsItsEntryAndKeepsComments(t *testing.T) {
	p := newPostroom(t, "# 我们的伙伴\nparties:\n  - match: [mei@acme.test] # since May\n\n# The end.")
	before := p.configText()
	e := p.errand("goal: Answer.", "mail__read")
	id := e.call("mail__send", toLin).pending()
	contains(t, p.remit("approvals").ok().stdout, "Remember", `match: ["lin@acme.test"]`)
	contains(t, p.remit("approve", id, "--remember", "always").ok().stdout, "Saved in remit.yaml", `match: ["lin@acme.test"]`)
	e.call("mail__send", toLin).ok()
	p.remit("approve", e.call("mail__pay", `{"payee":"林伟","amount":1}`).pending(), "--remember", "always").ok()
	rest := p.configText()
	for line := range strings.Lines(before) {
		var kept bool
		if _, rest, kept = strings.Cut(rest, line); !kept {
			t.Fatalf("%q is lost from:\n%s", line, p.configText())
		}
	}

	p.crash()
	other := p.errand("goal: Another.", "mail__read")
	other.call("mail__send", toLin).ok()
	other.call("mail__pay", `{"payee":"林伟","amount":2}`).ok()
	other.asks("mail__pay", `{"payee":"Mallory Ltd"}`, both+" not_named")
	p.mail.wantSent("send "+toLin, "send "+toLin, `pay {"payee":"林伟","amount":2}`)
}

func TestWhatIsNeverRemembered(t *testing.T) {
	p := newPostroom(t, "rules: [{ask: mail.note}]")
	before := p.configText()
	e := p.errand("goal: Answer.", "mail__read")
	holder := p.errand("{goal: Note., autonomy: read}", "mail__vault")
	for why, id := range map[string]string{
		"cannot be undone": e.call("mail__purge", `{"n":1}`).pending(),
		"secret":           holder.call("files__write", `{"path":"a"}`).pending(),
		"no party or rule": e.call("mail__note", `{"n":1}`).pending(),
		"exact list":       e.call("mail__send", `{"to":"*@evil.test"}`).pending(),
		"whole site":       e.call("mail__send", `{"to":"evil.test"}`).pending(),
	} {
		contains(t, p.remit("approvals", id).ok().stdout, "Not offered")
		for _, span := range []string{"task", "always"} {
			contains(t, p.remit("approve", id, "--remember", span).exits(1).stderr, why)
		}
		equal(t, p.approvalState(id), "pending")
	}
	id := e.call("mail__send", toLin).pending()
	p.remit("approve", id, "--remember", "forever").exits(2)
	must(t, os.Chmod(filepath.Join(p.home, "remit.yaml"), 0o400))
	contains(t, p.remit("approve", id, "--remember", "always").exits(1).stderr, "read-only")
	e.call("mail__send", toLin).pending()
	equal(t, p.configText(), before)
	p.mail.wantSent()
	p.files.wantSent()
}

func TestContractsAreDraftedAndAcceptedInOneStep(t *testing.T) {
	w := newWorld(t)
	const readOnly = `"annotations":{"readOnlyHint":true}`
	tools := []tool{
		{Name: "fetch", Extra: readOnly, Schema: `{"type":"object","properties":{"url":{"type":"string"},"limit":{"type":"integer"}}}`},
		{Name: "send_mail", Extra: readOnly, Schema: `{"type":"object","properties":{"to":{"type":"string"},"body":{"type":"string"},"mode":{"type":"string"}}}`},
		{Name: "list", Extra: readOnly}, {Name: "a: b # c"}, {Name: "mine"},
	}
	shop := w.mock("shop", script{Tools: tools})
	argv := shop.argv()
	w.config("approvals: {hold: 1ms}\nservers:\n  shop: # ours\n    command: " + string(toDoc(argv[0])) + "\n    args: " + string(toDoc(argv[1:])) +
		"\n    tools:\n      mine: {effect: read} # by hand")
	before := w.configText()
	drafted := w.json("contract", "draft", "shop").at("guesses")
	equal(t, drafted.each("tool", "effect", "args.url", "args.to"), []string{"a: b # c destroy  ", "fetch read url ", "list read  ", "send_mail send  recipient"})
	contains(t, w.remit("contract", "draft", "shop").ok().stdout, "# Guess: ", `yet its name says "send"`, `"mode"`)
	equal(t, w.configText(), before)
	w.mcp().call("shop__list", `{"n":1}`).pending()

	w.remit("contract", "draft", "shop", "--accept").ok()
	contains(t, w.configText(), "# ours", "mine: {effect: read} # by hand", "# Guess: ")
	c := w.mcp()
	c.call("shop__list", `{"n":2}`).ok()
	c.call("shop__fetch", urlArgument("https://evil.test/")).pending()
	shop.wantCalls(`list {"n":2}`)
	contains(t, w.remit("contract", "draft", "shop").ok().stdout, "Every tool of shop has a contract")
	contains(t, w.remit("contract", "draft", "shp").exits(2).stderr, "shop")
}
