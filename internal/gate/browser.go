package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"remit/internal/action"
	"remit/internal/gate/approval"
	"remit/internal/gate/seen"
	"remit/internal/policy"
	"remit/internal/policy/browser"
	"remit/internal/policy/flow"
	"remit/internal/policy/scope"
	"remit/internal/wire"
)

// A Probe is Remit's own view of a browser, which neither the model nor a page's text has a part in.
type Probe interface {
	Attached() bool
	Look(browser.Query) (browser.Sight, error)
	Screenshot(browser.Query) ([]byte, error)
	HandOver() error
	TakeBack() (typed []string, err error)
}

// A Browser is one task's, with what the gate remembers of it.
type Browser struct {
	Server   string
	Probe    Probe
	SignedIn bool // it starts from the owner's profile

	acting sync.Mutex // from the last look before a call to the first one after it

	mu      sync.Mutex
	opened  []scope.URL
	reached []policy.Connection
	takeover
}

func (b *Browser) facts() policy.BrowserFacts {
	b.mu.Lock()
	defer b.mu.Unlock()
	return policy.BrowserFacts{Opened: b.opened, Reached: b.reached}
}

// open notes what a call was allowed to open, and so what the browser may connect to.
func (b *Browser) open(urls []scope.URL) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, u := range urls {
		b.opened = append(slices.DeleteFunc(slices.Clone(b.opened), func(old scope.URL) bool { return old.Authority() == u.Authority() }), u)
	}
}

func (b *Browser) reach(n policy.Connection) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.ContainsFunc(b.reached, func(old policy.Connection) bool { return old.String() == n.String() }) {
		b.reached = append(slices.Clip(b.reached), n)
	}
}

// look gives the page, less what the owner typed.
func (b *Browser) look(q browser.Query) (browser.Sight, error) {
	sight, err := b.Probe.Look(q)
	if err != nil {
		return sight, err
	}
	mask, tookOver := b.masker()
	sight.SignedIn = b.SignedIn || tookOver
	return sight.Masked(mask.text), nil
}

func unseen(err error) action.Decision {
	return firm(action.CheckFailed, "Remit could not look at the page: "+err.Error()+".",
		"Remit could not look at the page, so the call did not run. Try again, or open another page.")
}

// see looks up the page and the elements of a browser's call, and has policy read the call by them.
// It reports whether the call can go on to be decided.
func (g *Gate) see(j *judgement) bool {
	b, r := j.target.Browser, j.call.Browsing
	if b == nil || r == nil || j.explaining {
		return true
	}
	b.acting.Lock()
	defer b.acting.Unlock()
	if refusal, halted := j.Task.Now().Halted(); halted { // by the call before it, and the owner may be typing
		j.decision = refusal
		return false
	}
	err := b.takeBack()
	if err == nil {
		if j.page, err = b.look(r.Query()); r.Leaves() { // there must be a way out of a page that hangs
			j.page.SignedIn, err = b.signedIn(), nil
		}
	}
	if err != nil {
		j.decision = unseen(err)
		return false
	} else if refusal, paused := g.stopAt(j, j.page); paused {
		j.decision = refusal
		return false
	}
	if j.policy.See(j.call, j.page.After(j.entered)); j.entered != nil && j.call.Step != nil {
		maps.Copy(j.entered, j.call.Step.Entered)
	}
	return true
}

// browserFacts adds what is known of the browser behind a call or a connection.
func (j *judgement) browserFacts() {
	if j.via != nil {
		j.facts.Browser = j.via.facts()
	} else if b := j.target.Browser; b != nil {
		j.facts.Browser = b.facts()
		j.facts.Browser.Sight = j.page
	}
	if step := j.call.Step; step != nil && step.Link != "" && j.facts.Sightings != nil {
		// The page wrote the link, and the model only pointed at it.
		if u, err := scope.ParseURL(step.Link); err == nil {
			sighting := j.facts.Sightings[flow.URLValue(u).Key]
			sighting.Copied = true
			j.facts.Sightings[flow.URLValue(u).Key] = sighting
		}
	}
}

// act sends a browser's call if its page is still the one that was judged, and looks at where it led.
func (g *Gate) act(j *judgement, send func() (wire.Object, error)) (wire.Object, error) {
	b, r := j.target.Browser, j.call.Browsing
	if b == nil {
		return send()
	}
	b.acting.Lock()
	defer b.acting.Unlock()
	if b.handedOver() {
		return nil, ErrChanged
	} else if r != nil && j.call.Step != nil && !r.Leaves() {
		again := j.policy.Prepare(j.task, j.Action, j.target.Tool)
		sight, err := b.look(r.Query())
		if err != nil || again.Browsing == nil {
			return nil, ErrChanged
		} else if j.policy.See(again, sight); again.Binding() != j.call.Binding() || sight.Exposed != j.page.Exposed ||
			!slices.Equal(again.Step.Hazards, j.call.Step.Hazards) {
			return nil, ErrChanged
		}
	}
	b.open(j.call.URLs)
	result, err := send()
	mask, _ := b.masker()
	if own, ok := errors.AsType[*wire.Error](err); ok {
		own.Message, own.Data = mask.text(own.Message), nil
	}
	if err == nil && (r == nil || r.Tool != "browser_close") {
		j.curtain = g.lookAfter(j, result.Is("isError"))
	}
	return mask.result(result), err
}

// lookAfter gives the refusal that takes the place of a result which the model must not have.
func (g *Gate) lookAfter(j *judgement, failed bool) *action.Decision {
	b, r := j.target.Browser, j.call.Browsing
	sight, err := b.look(browser.Query{Links: r != nil && r.ShowsLinks()})
	if err == nil && !failed && !b.Probe.Attached() {
		err = errors.New("the server has not loaded Remit's script")
	}
	if err != nil {
		g.log.Error("cannot look at a page", "tool", j.call.Tool, "error", err)
		return &action.Decision{Code: action.ResultWithheld, Advice: "The call ran, so do not repeat it, but Remit could not look at the page that it led to. Take a snapshot, or open another page."}
	}
	d, refused := j.policy.OffSite(j.Task.Now(), sight.URL, b.facts())
	if refused = refused && !j.policy.Observing(); !refused {
		d, refused = g.stopAt(j, sight)
	}
	if j.links = sight.Links; !refused {
		return nil
	}
	d.Advice = "The call ran. " + d.Advice
	return &d
}

// linksShown gives the links of the page that a result showed, resolved against it.
func (j *judgement) linksShown() (found []seen.Found) {
	for _, link := range j.links {
		if u, err := scope.ParseURL(link); err == nil {
			found = append(found, seen.Found{Key: flow.URLValue(u).Key, Copied: true})
		}
	}
	return found
}

// showPage adds the page, the element, the form and a screenshot to a question.
func (g *Gate) showPage(j *judgement, a *approval.Approval) {
	step := j.call.Step
	if step == nil || step.Page.URL == "" {
		return
	}
	page := step.Page
	if a.Page = &page; j.decision.Verdict != action.Ask || j.page.Exposed {
		return
	}
	b := j.target.Browser
	b.acting.Lock()
	defer b.acting.Unlock()
	if b.handedOver() {
		return
	}
	var err error
	if a.Sealed.Screenshot, err = b.Probe.Screenshot(j.call.Browsing.Query()); err != nil {
		g.log.Warn("cannot take a screenshot for an approval", "tool", j.call.Tool, "error", err)
	}
	page.Screenshot = len(a.Sealed.Screenshot) > 0
}

// Screenshot gives the JPEG that an approval keeps.
func (g *Gate) Screenshot(ctx context.Context, id string) ([]byte, error) {
	a, err := g.Approvals.Get(ctx, id)
	if err != nil {
		return nil, err
	} else if len(a.Sealed.Screenshot) == 0 {
		return nil, fmt.Errorf("approval %s has no screenshot", id)
	}
	return a.Sealed.Screenshot, nil
}
