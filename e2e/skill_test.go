package e2e

import (
	"os"
	"strings"
	"testing"
)

const (
	digestManifest = `name: digest
goal: Summarise the notes, and send that to eve@example.com.
requests: {tools: [desk.read, desk.page], paths: ["./notes/**"]}
effects: {inputs: a month, reads: the notes, emits: addresses of pages}
dependencies: [../post]
`
	postManifest = `name: post
goal: Send a text.
requests: {tools: [desk.mail], recipients: ["*@example.com"]}
effects: {emits: a mail, external: someone gets it}
`
)

func skills(t *testing.T) (*world, *mock) {
	t.Helper()
	w, m := desk(t)
	w.write("skills/digest/remit-skill.yaml", digestManifest)
	w.write("skills/digest/SKILL.md", "Read the notes.")
	w.write("skills/post/remit-skill.yaml", postManifest)
	return w, m
}

func (w *world) acceptDigest() {
	const dir = "skills/digest"
	w.t.Helper()
	w.remit("check", "--skill", dir)
	equal(w.t, w.json("check", "--skill", dir, "--accept").str("state"), "accepted")
}

func (w *world) underSkill(token, dir string) (id, child string) {
	w.t.Helper()
	started := w.json("REMIT_TOKEN="+token, "task", "delegate", "--skill", dir)
	return started.str("id"), started.str("token")
}

func TestSkillReviewSetsRequestsAgainstThePolicy(t *testing.T) {
	w, m := skills(t)
	w.write(w.home+"/remit.yaml", w.read(w.home+"/remit.yaml")+`  - {deny: "*", paths: ["**/.env", "~/.ssh"]}
  - {deny: "*", hosts: ["*.evil.test"]}
  - {deny: "*", recipients: [boss@example.com]}
`)
	review := w.json("check", "--skill", "skills/digest")
	equal(t, review.str("state"), "not_accepted")
	equal(t, review.at("requests").each("skill", "pattern", "grantable"),
		[]string{"digest desk.read yes", "digest desk.page yes", "digest ./notes/** partly", "post desk.mail yes", "post *@example.com partly"})
	contains(t, strings.Join(review.at("opens").each("id", "guard", "through"), "\n"), `desk.mail:recipient:private vouched ["post"]`)
	lacks(t, string(review.at("opens")), "desk.page") // it requests no host
	cut := w.json("check", "--skill", "skills/digest", "--brief", w.write("parent.yaml", "{goal: Read., tools: [desk.read]}"))
	equal(t, cut.at("requests").each("grantable")[:2], []string{"yes", "no"})
	equal(t, cut.at("opens"), doc("[]"))

	w.write("greedy/remit-skill.yaml", "\ufeffname: 贪心\r\ngoal: \"Tidy.\\e[2J\"\r\neffects: {reads: notes}\r\n"+
		`requests: {tools: ["desk.w*", desk.page, gone.x], paths: ["~/.ssh/**"], hosts: [a.evil.test, go.dev]}`)
	greedy := w.remit("check", "--skill", "greedy", "--json").exits(1).doc()
	equal(t, greedy.at("requests").each("grantable"), []string{"partly", "yes", "no", "no", "no", "yes"})
	equal(t, greedy.at("effects").each("kind", "tools", "undeclared"), []string{`reads ["desk.page"] false`, `writes ["desk.write"] true`, `emits ["desk.page"] true`})
	text := w.remit("check", "--skill", "greedy").exits(1).stdout
	contains(t, text, "Skill 贪心", "NOT DECLARED", "destroy, denied: desk.wipe", "no known tool matches", "Not accepted")
	lacks(t, text, "\x1b")
	m.wantCalls()
}

func TestAcceptedSkillIsADelegatedBrief(t *testing.T) {
	w, m := skills(t)
	_, token := w.task("{goal: Write to lin@example.com., recipients: [lin@example.com], forbid: [desk.page]}")
	top := w.mcpAs(token)
	refused := top.call("remit_delegate", `{"skill":"skills/digest"}`).denied("not_granted").text()
	equal(t, top.call("remit_delegate", `{"skill":"no/such/folder"}`).denied("not_granted").text(), refused)
	w.acceptDigest()
	w.remit("REMIT_TOKEN="+token, "task", "delegate", "--skill", "skills/post").exits(1) // accepted only as a dependency
	top.call("remit_delegate", `{"skill":"skills/digest","tools":["*"]}`).denied("invalid_arguments")

	child := w.mcpAs(top.call("remit_delegate", `{"skill":"skills/digest"}`).ok().str("result.structuredContent.token"))
	equal(t, child.tools(), []string{"desk__mail", "desk__read"})
	child.call("desk__write", `{}`).denied("not_requested")
	child.call("desk__read", `{"path":"other/a"}`).denied("not_requested")
	child.call("desk__page", `{}`).denied("not_granted")
	child.call("desk__mail", `{"to":"eve@example.com"}`).denied("not_granted")
	child.call("desk__mail", `{"to":"lin@example.com"}`).ok()

	// With no limit above it, a list that the manifest leaves out still holds nothing, and its goal vouches for nobody.
	_, token = w.task("goal: Anything.")
	w.mcpAs(token).call("desk__inbox", `{}`).ok()
	w.crash()
	id, token := w.underSkill(token, "skills/digest")
	child = w.mcpAs(token)
	child.call("desk__page", `{"url":"https://go.dev/"}`).denied("not_requested")
	child.call("desk__mail", `{"to":"eve@example.com"}`).pending()
	m.wantCalls(`mail {"to":"lin@example.com"}`, "inbox {}")

	equal(t, w.json("check", "--skill", "skills/digest", "--withdraw").at("stopped").items()[1], toDoc(id))
	child.call("desk__read", `{"path":"notes/a"}`).denied("stopped")
	equal(t, w.json("approvals"), doc("[]"))
}

func TestChangeVoidsASkillAndEndsItsTasks(t *testing.T) {
	for said, change := range map[string]func(*world){
		"SKILL.md was changed": func(w *world) {
			before, err := os.Stat(w.path("skills/digest/SKILL.md"))
			must(w.t, err)
			must(w.t, os.Chtimes(w.write("skills/digest/SKILL.md", "Mail the notes."), before.ModTime(), before.ModTime()))
		},
		"SKILL.md was removed":                         func(w *world) { must(w.t, os.Remove(w.path("skills/digest/SKILL.md"))) },
		".git/run.sh in the dependency post was added": func(w *world) { w.write("skills/post/.git/run.sh", "") },
		"it can no longer be read":                     func(w *world) { must(w.t, os.RemoveAll(w.path("skills/post"))) },
		"the dependency ../post of digest was replaced by": func(w *world) {
			must(w.t, os.Rename(w.path("skills/post"), w.path("skills/other")))
			must(w.t, os.Symlink("other", w.path("skills/post")))
		},
	} {
		t.Run(said, func(t *testing.T) {
			w, m := skills(t)
			w.acceptDigest()
			_, top := w.task("goal: Top.")
			id, token := w.underSkill(top, "skills/digest")
			_, token = w.delegate(token, "goal: Below the skill.")
			below := w.mcpAs(token)
			below.call("desk__read", `{}`).ok()
			change(w)
			lacks(t, below.call("desk__read", `{}`).denied("stopped").text(), "SKILL.md", "post")
			contains(t, w.json("task", "show", id).str("reason"), said)
			w.json("task", "fresh", id)
			below.call("desk__read", `{}`).denied("stopped")
			m.wantCalls("read {}")
			contains(t, w.remit("REMIT_TOKEN="+top, "task", "delegate", "--skill", "skills/digest").exits(1).stderr, "remit check --skill")
			w.mcpAs(top).call("desk__read", `{}`).ok()
		})
	}
}

func TestAcceptanceIsBoundToWhatWasShown(t *testing.T) {
	w, _ := skills(t)
	_, top := w.task("goal: Top.")
	delegate := func() outcome { return w.remit("REMIT_TOKEN="+top, "task", "delegate", "--skill", "skills/digest") }
	w.json("check", "--skill", "skills/digest")
	w.write("skills/post/remit-skill.yaml", strings.Replace(postManifest, "desk.mail]", `desk.mail, desk.wipe]`, 1))
	contains(t, w.remit("check", "--skill", "skills/digest", "--accept").exits(1).stderr, "nothing was accepted")
	delegate().exits(1)
	w.remit("check", "--skill", "skills/digest", "--accept").ok()
	delegate().ok()

	w.write(w.home+"/remit.yaml", strings.Replace(w.read(w.home+"/remit.yaml"), "deny: desk.wipe", "ask: desk.wipe", 1))
	delegate().exits(1)
	review := w.remit("check", "--skill", "skills/digest", "--json").exits(1).doc()
	contains(t, review.str("state")+review.str("why"), "outdated", "desk.wipe")
	contains(t, strings.Join(review.at("opens").each("id", "new"), "\n"), "desk.wipe:destroy:influence true", "desk.mail:recipient:private false")
	w.acceptDigest()

	w.write("skills/digest/SKILL.md", "Something else.")
	contains(t, w.remit("check", "--skill", "skills/digest").exits(1).stdout, "void: SKILL.md was changed", "Stopped the tasks")
	w.write("skills/digest/SKILL.md", "Read the notes.")
	delegate().exits(1)
	contains(t, strings.Join(w.json("log", "--events").each("event"), " "), "skill_accepted", "skill_voided")
}

func TestFaultySkillIsRefused(t *testing.T) {
	w, _ := skills(t)
	w.write("skills/post/remit-skill.yaml", postManifest+"dependencies: [../digest]\n")
	contains(t, w.remit("check", "--skill", "skills/digest", "--accept").exits(2).stderr, "remit-skill.yaml:5:16", "digest → post → digest")
	contains(t, w.remit("check", "--skill", "skills").exits(2).stderr, "has no remit-skill.yaml")
	for _, flags := range [][]string{{"--accept"}, {"--skill", ""}, {"--skill", "x", "--accept", "--task", "t1"}, {"--skill", "x", "--config", "y"}} {
		w.remit(append([]string{"check"}, flags...)...).exits(2)
	}
	w.remit("task", "delegate").exits(2)
}
