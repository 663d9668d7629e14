package e2e

import "testing"

func TestEveryWayInReachesEveryKindOfServer(t *testing.T) {
	w := newWorld(t)
	near, far := w.mock("near", script{Tools: named("save")}), w.httpMock("far", script{Tools: named("look")})
	w.config(`servers:
  near: {@near, tools: {save: {effect: write}}}
  far: {@far, tools: {look: {effect: read}}}`)
	_, url := w.serve()
	_, token := w.task("goal: Try things.")
	for _, c := range []*client{w.mcp(), w.mcpAs(token), w.overHTTP(url, token)} {
		equal(t, c.tools(), []string{"far__look", "near__save"})
		equal(t, c.call("near__save", `{"n":1}`).ok().text(), `{"n":1}`)
		equal(t, c.call("far__look", `{"n":2}`).ok().text(), `{"n":2}`)
	}
	near.wantCalls(`save {"n":1}`, `save {"n":1}`, `save {"n":1}`)
	far.wantCalls(`look {"n":2}`, `look {"n":2}`, `look {"n":2}`)
}
