package rego

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/policy/internal/history/historytest"
	"github.com/woulddeny/woulddeny/toolcall"
)

var conditionsOnCalls = []string{
	`c.tool == "look"`, `c.tool != "pay"`, `startswith(c.tool, "l")`, `c.tool in {"look", "pay"}`, `c.tool in reading`,
	`c.tool == input.tool`, `c.status == "ok"`, `c.args.id == input.arguments.id`, `input.arguments.id = c.result.id`,
	`c.args.id != input.arguments.id`, `c.result.ok`, `not c.result.ok`, `c.result.id > 1`, `c.result.id + 1 > 2`,
	`c.args.id < input.arguments.id`, `input.agent == "a"`, `c.tool == input.agent`, `c.args.tags[_] == "a"`,
	`c.args.tags[_] == input.arguments.id`, `c.args.id == input.arguments.tags[_]`, `succeeded(c)`, `isSame(c)`,
	`not c.args.id == input.arguments.id`, `object.get(c, ["result", "ok"], false)`, `c.args == input.arguments`,
	`count([t | some t in c.args.tags; t == input.arguments.id]) > 0`, `c.args.id == wanted`, `count(c) > 1`,
	`time.parse_rfc3339_ns(c.time) > time.now_ns() - 9e9`,
}

const helpers = `
reading := {"look", "read"}
wanted := input.arguments.id
succeeded(c) if c.status == "ok"
isSame(c) if c.args.id == input.arguments.id
`

// Each @ is a condition.
var searchesOfCalls = []string{
	`deny if { some c in input.history; @ }`,
	`deny if { input.tool == "cancel"; not seen }` + "\n" + `seen if { c := input.history[_]; @ }`,
	`deny contains "A" if { some c in input.history; @ }` + "\n" +
		`deny contains "B" if { some c in input.history; @ }`,
	`deny if { id := input.arguments.id; some c in input.history; c.args.id == id; @ }`,
	`deny if { some c in input.history; id := input.arguments.id; @; c.result.id == id }`,
	`deny if not seen(input.arguments.id)` + "\n" + `seen(id) if { some c in input.history; c.args.id == id; @ }`,
	`deny if count([c | some c in input.history; @]) % 2 == 1`,
	`deny if count({c.args.id | some c in input.history; @}) % 2 == 1`,
	`deny if { l := [c | some c in input.history; @]; l[count(l) - 1].result.ok == true }`,
	`deny if max([i | some i, c in input.history; @]) % 2 == 0`,
	`deny if { id := input.arguments.id; count([1 | c := input.history[_]; c.args.id = id; @]) % 2 == 1 }`,
	`deny if not input.arguments.id in ids` + "\n" + `ids contains c.args.id if { some c in input.history; @ }`,
	`deny if not ids[input.arguments.id]` + "\n" + `ids contains c.result.id if { some c in input.history; @ }`,
	`deny if { some c in array.reverse(input.history); @ }`,
	`deny if { l := array.reverse(input.history); [c | some c in l; @][0].result.ok == true }`,
	`deny if [c.result.ok | l := array.reverse(input.history); c := l[_]; @][0] == true`,
	`deny if { some i, c in array.reverse(input.history); @; i < 3 }`,
	`deny if { every c in input.history { @ } }`,
	`deny if { some e in input.history; e.tool == "pay"; some c in input.history; c.args.id == e.result.id; @ }`,
	`deny if { input.history[i].args.id == input.arguments.id; c := input.history[i]; @ }`,
	`allow := c.result.ok if { some c in input.history; @ } else := false`,
}

func TestAnIndexChangesNoDecision(t *testing.T) {
	random, actions, withIndex := rand.New(rand.NewPCG(1, 2)), map[toolcall.Action]int{}, 0
	const policies = 300
	for range policies {
		text := historytest.Fill(random, searchesOfCalls, conditionsOnCalls, "; ")
		p, written := mustParse(t, inMain(text+helpers)), mustParse(t, inMain(text+helpers))
		if p.indexed != nil {
			withIndex++
		}
		written.indexed = nil
		indexed, plain := newSession(p), newSession(written)
		session := historytest.Session(random)
		mode := []toolcall.Mode{toolcall.Monitor, toolcall.Enforce}[random.IntN(2)]
		for n, record := range session {
			got, want := indexed.decide(mode, mustCall(t, record)), plain.decide(mode, mustCall(t, record))
			if actions[got.Action]++; summary(got) != summary(want) {
				t.Fatalf("%s\n%s\ngot  %s\nwant %s", text, strings.Join(session[:n+1], "\n"),
					summary(got), summary(want))
			}
		}
	}
	if len(actions) != 3 || withIndex < policies*7/10 {
		t.Errorf("the cases give %v, and %d have an index", actions, withIndex)
	}
}

// Without an index, each of these passes the limit on steps.
func TestALookupDoesNotGoThroughTheSession(t *testing.T) {
	for _, search := range []string{
		`found(i) if { some c in input.history; c.tool == "look"; c.args.id == input.arguments.id }`,
		`found(i) if { some c in input.history; c.tool in reading; c.args.id == i }`,
		`found(i) if { some c in array.reverse(input.history); c.args.id == i }`,
		`found(i) if input.history[_].tool == "pay"`,
		`found(i) if count([c | some c in input.history; succeeded(c)]) < 2000`,
		"found(i) if not fine(i)\n" + `fine(_) if { every c in input.history { c.status == "ok" } }`,
	} {
		rule := `deny if { input.tool == "cancel"; some i in numbers.range(-1000, -1); found(i) }` + "\n"
		s := newSession(mustParse(t, inMain(rule+search+helpers)))
		for n := range 2000 {
			const record = `{"session":"s","tool":"look","status":"ok","arguments":{"id":%d}}`
			s.decide(toolcall.Monitor, mustCall(t, fmt.Sprintf(record, n)))
		}
		last := mustCall(t, `{"session":"s","tool":"cancel","arguments":{"id":-1}}`)
		if got := summary(s.decide(toolcall.Monitor, last)); got != "ALLOW" {
			t.Errorf("%s: %s", search, got)
		}
	}
}
