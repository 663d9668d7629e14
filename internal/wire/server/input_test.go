package server

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"remit/internal/wire"
)

const forms = `"elicitation":{}`

func size(s string) string { return `{"action":"accept","content":{"size":"` + s + `"}}` }

func repeat(asked wire.Message, responses string) string {
	return fmt.Sprintf(`"requestState":%s,"inputResponses":{%s},`, asked.Result.Get("requestState"), responses)
}

func TestALegacyClientIsAsked(t *testing.T) {
	s, h := newServer(t), newShop()
	p, other := connect(t, s, "mei", h).open(wire.LatestLegacy, forms), connect(t, s, "lin", h).open(wire.LatestLegacy, forms)
	respond := func(p *pipe, question wire.Message, outcome string) {
		p.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`, question.ID, outcome))
	}
	p.send(rpc(1, "tools/call", `"name":"ask"`))
	question := p.expect("Which size?")
	respond(other, question, `"result":`+size("X"))
	other.quiet()
	respond(p, question, `"result":`+size("M"))
	respond(p, p.expect("Which size?"), `"result":`+size("L"))
	p.expect(`"id":1`, `"ML"`)

	for outcome, want := range map[string]string{`"error":{"code":-1,"message":"no"}`: `"code":-1`, `"result":5`: "could not be read"} {
		p.send(rpc(2, "tools/call", `"name":"ask"`))
		respond(p, p.expect("Which size?"), outcome)
		p.expect(`"id":2`, want)
	}
}

func TestUndeclaredCapabilitiesAreRefused(t *testing.T) {
	for _, c := range []struct{ declared, question, want string }{
		{"", sizeQuestion, `{"elicitation":{}}`},
		{`"elicitation":{"url":{}}`, sizeQuestion, `{"elicitation":{"form":{}}}`},
		{forms, `{"method":"elicitation/create","params":{"mode":"url"}}`, `{"elicitation":{"url":{}}}`},
		{`"sampling":{}`, `{"method":"sampling/createMessage","params":{"tools":[]}}`, `{"sampling":{"tools":{}}}`},
		{forms, `{"method":"roots/list"}`, `{"roots":{}}`},
	} {
		params := `"name":"relay","arguments":{"q":` + c.question + `}`
		p, h := legacy(t, c.declared)
		p.send(rpc(1, "tools/call", params))
		p.expect("-32021", `"requiredCapabilities":`+c.want)
		p = connect(t, newServer(t), "mei", h)
		p.send(rpc(1, "tools/call", params+","+meta(c.declared)))
		p.expect("-32021", `"requiredCapabilities":`+c.want)
	}
}

func TestAParkedCallIsOneCallAndItsStateIsBound(t *testing.T) {
	s, h := newServer(t), newShop()
	p, other := connect(t, s, "mei", h), connect(t, s, "lin", h)
	const call = `"name":"ask","arguments":{"order":9007199254740995,"n":1},`
	p.send(rpc(1, "tools/call", call+meta(forms, `"progressToken":"one"`)))
	first := p.expect(`"resultType":"input_required"`, `"inputRequests":{"q":`+sizeQuestion)
	again := repeat(first, `"q":`+size("M"))

	other.send(rpc(2, "tools/call", call+again+meta(forms)))
	other.expect("-32602")
	for _, wrong := range []string{
		rpc(2, "prompts/get", call+again+meta(forms)),
		rpc(2, "tools/call", `"name":"ask","arguments":{"order":9007199254740996,"n":1},`+again+meta(forms)),
		rpc(2, "tools/call", call+`"requestState":"guess",`+meta(forms)),
		rpc(2, "tools/call", call+repeat(first, `"q":5`)+meta(forms)),
	} {
		p.send(wrong)
		p.expect("-32602")
	}

	p.send(rpc(3, "tools/call", `"arguments":{"n":1, "order":9007199254740995},"name":"ask",`+again+meta(forms, `"progressToken":"two"`)))
	p.expect(`{"progress":1,"progressToken":"two"}`)
	second := p.expect(`"id":3`, "input_required")
	p.send(rpc(4, "tools/call", call+again+meta(forms)))
	p.expect("-32602")
	p.send(rpc(5, "tools/call", call+repeat(second, `"wrong":{}`)+meta(forms)))
	third := p.expect(`"id":5`, "Which size?")
	p.send(rpc(6, "tools/call", call+repeat(third, `"extra":{},"q":`+size("L"))+meta(forms)))
	p.expect(`"id":6`, `"ML"`, `"resultType":"complete"`)
	if calls := h.calls(); len(calls) != 1 {
		t.Fatalf("the handler saw %d calls", len(calls))
	}
}

func TestResponsesSentAheadServeOneQuestion(t *testing.T) {
	p := connect(t, newServer(t), "mei", newShop())
	p.send(rpc(1, "tools/call", `"name":"ask","inputResponses":{"q":`+size("M")+`},`+meta(forms)))
	asked := p.expect("input_required")
	p.send(rpc(2, "tools/call", `"name":"ask",`+repeat(asked, `"q":`+size("L"))+meta(forms)))
	p.expect(`"ML"`)
}

func TestParkedCallsAreCappedAndExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newShop()
		p := connect(t, newServer(t), "mei", h)
		call := rpc(1, "tools/call", `"name":"ask",`+meta(forms))
		var asked wire.Message
		for range MaxParked {
			p.send(call)
			asked = p.expect("input_required")
		}
		p.send(call)
		p.expect("limit of 256")
		time.Sleep(ParkTime + time.Second)
		if len(h.stopped) != MaxParked+1 {
			t.Fatalf("%d calls ended", len(h.stopped))
		}
		p.send(rpc(2, "tools/call", `"name":"ask",`+repeat(asked, `"q":`+size("M"))+meta(forms)))
		p.expect("-32602", "expired")
		p.send(call)
		p.expect("input_required")
	})
}

func TestADemandForAVisitBecomesAnInputRequest(t *testing.T) {
	const urls = `"elicitation":{"url":{}}`
	p := connect(t, newServer(t), "mei", newShop())
	p.send(rpc(1, "tools/call", `"name":"visit",`+meta(urls)))
	key := p.expect("input_required", "https://shop.example/in", "!elicitationId").Result.Object("inputRequests")[0].Name
	p.send(rpc(2, "tools/call", `"name":"visit","inputResponses":{"`+key+`":{"action":"decline"}},`+meta(urls)))
	p.expect("-32603", "sign in")
	p.send(rpc(3, "tools/call", `"name":"visit",`+meta("")))
	p.expect("-32021")
}
