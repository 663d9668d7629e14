package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Each round sends so many payments at once, and two of them twice.
const roundSize = 8

// A storm is an agent that pays and retries, while the gateway and the server are killed under it.
type storm struct {
	*world
	random *rand.Rand
	client *client
	record string // the target's own

	told        map[string]bool // the payments that the agent was told are done
	lost        map[string]int  // how often each was answered unconfirmed
	calls       int
	gatewayKill int
	serverKill  int
}

// REMIT_CRASH_WRITES gives the long form, and REMIT_CRASH_SEED other kills.
func TestKillsNeverDoubleOrLoseAWrite(t *testing.T) {
	writes, err := strconv.Atoi(cmp.Or(os.Getenv("REMIT_CRASH_WRITES"), "60"))
	must(t, err)
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("REMIT_CRASH_SEED"), "1"), 10, 64)
	must(t, err)
	t.Parallel()
	for name, verify := range map[string]string{
		"verify": `, verify: {lookup: {tool: find, args: {n: args.n}}, done: result.paid, not_done: "!result.paid", after: 0s}`,
		"owner":  "",
	} {
		t.Run(name, func(t *testing.T) {
			w, began := newWorld(t), time.Now()
			s := &storm{world: w, random: rand.New(rand.NewPCG(seed, 0)), record: filepath.Join(w.dir, "paid"), told: map[string]bool{}, lost: map[string]int{}}
			self, err := os.Executable()
			must(t, err)
			w.config(strings.Replace(ledgerConfig(`find: {effect: read}, pay: {effect: send, args: {n: data}, key: [args.n]`+verify+`}`),
				"@shop", fmt.Sprintf("command: %s, args: %s", toDoc(self), toDoc([]string{tillArgument, s.record})), 1))
			var all []string
			for n := range writes {
				all = append(all, strconv.Itoa(n))
			}

			s.pay(all, true)
			unconfirmed := s.compare()
			for id, n := range unconfirmed { // the owner looks in the target system
				if verify == "" {
					w.remit("resolve", id, map[bool]string{true: "--done", false: "--not-done"}[s.paid()[n]]).ok()
				}
			}
			clear(s.lost)
			s.pay(all, false)
			equal(t, []int{len(s.compare()), len(s.paid()), len(s.told)}, []int{0, writes, writes})

			var made, unmade int
			for _, e := range w.json("writes").items() {
				if settled := e.str("verified") == "true" || unconfirmed[e.str("id")] != ""; settled && e.str("state") == "done" {
					made++
				} else if settled {
					unmade++
				}
			}
			if made+unmade == 0 {
				t.Error("no kill cut a write short, so the test showed nothing")
			}
			s.client.kill()
			w.wantWholeStore()
			t.Logf("seed %d: %d writes in %d calls; %d kills of the gateway and %d of the server; unconfirmed: %d made and %d not; %v",
				seed, writes, s.calls, s.gatewayKill, s.serverKill, made, unmade, time.Since(began).Round(time.Second))
		})
	}
}

// pay retries each payment until it is done, or has been called unconfirmed three times.
func (s *storm) pay(all []string, kills bool) {
	for left, idle := slices.Clone(all), 0; len(left) > 0; {
		before := len(left)
		s.round(left[:min(roundSize, len(left))], kills)
		left = slices.DeleteFunc(left, func(n string) bool { return s.told[n] && kills || s.lost[n] >= 3 })
		if !kills {
			left = left[min(roundSize, len(left)):]
		}
		if idle++; len(left) < before {
			idle = 0
		} else if idle > 50 {
			s.t.Fatalf("no progress on %v", left[:min(roundSize, len(left))])
		}
	}
}

func (s *storm) round(payments []string, kills bool) {
	server, gateway := s.ready(), s.gatewayPID()
	payments = append(slices.Clone(payments), payments[s.random.IntN(len(payments))], payments[s.random.IntN(len(payments))])
	var flights []flight
	for _, n := range payments {
		flights = append(flights, s.client.begin("shop__pay", `{"n":`+n+`}`))
	}
	s.calls += len(flights)

	// The kill comes a moment after the calls are sent, or after one of their answers.
	victim, after, pause := s.random.IntN(4), max(0, s.random.IntN(2*len(flights))-len(flights)), time.Duration(s.random.IntN(12_000))*time.Microsecond
	for i, f := range flights {
		if kills && victim > 0 && i == after {
			time.Sleep(pause)
			if victim == 1 {
				s.serverKill++
				s.kill(server)
			} else {
				s.gatewayKill++
				s.kill(gateway)
			}
		}
		select {
		case answer := <-f.answer:
			s.hear(payments[i], reply{answer, s.t})
		case <-s.client.ended:
		case <-time.After(patience):
			s.t.Fatalf("the payment %s hangs", payments[i])
		}
	}
}

func (s *storm) kill(pid int) {
	if pid <= 0 {
		s.t.Fatal("a process that had just answered gave no id")
	}
	p, err := os.FindProcess(pid)
	must(s.t, err)
	if err := p.Kill(); !errors.Is(err, os.ErrProcessDone) {
		must(s.t, err)
	}
}

// ready waits until a call reaches the server, and gives the server's process id.
func (s *storm) ready() (pid int) {
	eventually(s.t, "the server", func() bool {
		if s.client == nil {
			s.client = s.mcp()
		}
		select {
		case answer := <-s.client.begin("shop__find", `{"n":-1}`).answer:
			pid, _ = strconv.Atoi(doc(reply{answer, s.t}.text()).str("pid"))
		case <-s.client.ended:
			s.client = nil
		case <-time.After(patience):
		}
		return pid != 0
	})
	return pid
}

func (s *storm) hear(n string, r reply) {
	switch code := r.decision().str("code"); {
	case code == "already_ran", code == "" && r.at("result") != "" && r.at("result.isError") == "":
		if s.told[n] = true; !s.paid()[n] {
			s.t.Fatalf("the payment %s was called done, and the target lacks it", n)
		}
	case code == "answer_lost":
		s.lost[n]++
	case code != "" && code != "server_unavailable" && code != "no_effect":
		s.t.Fatalf("the payment %s: %s", n, r.doc)
	}
}

// paid reads the target's record, which must hold nothing twice.
func (s *storm) paid() map[string]bool {
	paid := map[string]bool{}
	for n := range strings.FieldsSeq(s.read(s.record)) {
		if paid[n] {
			s.t.Fatalf("the payment %s was made twice", n)
		}
		paid[n] = true
	}
	return paid
}

// compare sets the ledger beside the target's record, and gives the payment of each unconfirmed write.
func (s *storm) compare() (unconfirmed map[string]string) {
	s.ready()
	paid, unconfirmed := s.paid(), map[string]string{}
	unexplained := maps.Clone(paid)
	for _, e := range s.json("writes").items() {
		switch n, state := e.str("arguments.n"), e.str("state"); {
		case state == "unconfirmed" && !s.told[n]:
			unconfirmed[e.str("id")] = n
			delete(unexplained, n)
		case state == "done" && unexplained[n]:
			delete(unexplained, n)
		case state != "not_done":
			s.t.Fatalf("the target has the payment: %t; the agent was told so: %t; the ledger has %s", paid[n], s.told[n], e)
		}
	}
	equal(s.t, unexplained, map[string]bool{})
	return unconfirmed
}
