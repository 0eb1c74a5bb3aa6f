package builtin

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/policy/internal/history/historytest"
	"github.com/woulddeny/woulddeny/toolcall"
)

var conditionsOnCalls = []string{
	`c.tool == "look"`, `c.tool != "pay"`, `c.tool.startsWith("l")`, `c.tool in ["look", "pay"]`, `c.tool == tool`,
	`c.status == "ok"`, `c.args.id == args.id`, `args.id == c.result.id`, `c.args.id != args.id`, `c.result.ok`,
	`!c.result.ok`, `has(c.result)`, `has(c.args.id)`, `c.result.id > 1`, `c.args.id < args.id`, `agent == "a"`,
	`c.result.ok == (tool == "pay")`, `c.args.tags.exists(t, t == "a")`, `c.args.tags.exists(c, c == args.id)`,
	`(c.tool == "look" || c.result.ok)`, `(c.tool == "pay" ? c.args.id : c.result.id) == args.id`, `c.tool == agent`,
	`c.args["id"] == args["id"]`, `time - c.time < duration("9s")`, `!(c.tool == "pay" || c.args.id != args.id)`,
	`session.calls.exists(d, d.tool == "pay" && d.args.id == c.args.id)`, `c.args.id == 1`, `true`,
}

// Each @ is a condition.
var searchesOfCalls = []string{
	`session.calls.exists(c, @)`, `tool == "cancel" && !session.calls.exists(c, @)`, `session.calls.all(c, @)`,
	`session.calls.all(c, !(@))`, `session.calls.exists_one(c, @)`, `session.calls.filter(c, @).size() % 2 == 1`,
	`session.calls.filter(c, @).exists(c, @)`, `args.id in session.calls.filter(c, @).map(c, c.args.id)`,
	`args.id in session.calls.map(c, @, c.result.id)`, `session.calls.filter(c, @)[0].tool == "look"`,
	`[session.calls.filter(c, @)].exists(l, size(l) > 0 && l[size(l) - 1].args.id == args.id)`,
	`session.calls.exists(c, @) != session.calls.all(c, @)`, `session.calls.map(c, @, c.tool + "x").size() > 3`,
	`args.tags.all(t, session.calls.exists(c, c.args.id == t && @))`,
	`session.calls.filter(c, @) == session.calls.filter(c, @)`,
	`session.calls.filter(c, @).filter(c, @).size() > 2`,
	`session.calls.exists(e, e.tool == "pay" && session.calls.filter(c, @).size() > 2)`,
}

func TestAnIndexChangesNoDecision(t *testing.T) {
	random, actions := rand.New(rand.NewPCG(1, 2)), map[toolcall.Action]int{}
	for range 1000 {
		text := historytest.Fill(random, searchesOfCalls, conditionsOnCalls, " && ", " && ", " && ", " || ")
		indexed, plain := load(t, denyIf(text)), load(t, denyIf(text))
		if optionsOf[*expression](indexed)[0].indexed == nil {
			t.Fatalf("no lookup is found in %s", text)
		}
		written := optionsOf[*expression](plain)[0]
		written.indexed, written.gate = nil, gate{admits: func(string) bool { return true }}
		session := historytest.Session(random)
		mode := []toolcall.Mode{toolcall.Monitor, toolcall.Enforce}[random.IntN(2)]
		want := inOneSession(t, plain, mode, session...)
		for n, got := range inOneSession(t, indexed, mode, session...) {
			if actions[got.Action]++; !reflect.DeepEqual(got, want[n]) {
				t.Fatalf("%s\n%s\ngot  %+v\nwant %+v", text, strings.Join(session[:n+1], "\n"), got, want[n])
			}
		}
	}
	if len(actions) != 3 {
		t.Errorf("the cases give only %v", actions)
	}
}

// Without an index, each of these passes the limit on steps.
func TestALookupDoesNotGoThroughTheSession(t *testing.T) {
	var session []string
	for n := range 3000 {
		session = append(session, fmt.Sprintf(`"tool":"look","status":"ok","arguments":{"id":%d}`, n))
	}
	session = inSession(append(session, `"tool":"cancel","arguments":{"id":-1}`)...)
	for _, search := range []string{
		`session.calls.exists(c, c.tool == "look" && c.args.id == args.id)`,
		`!session.calls.all(c, c.status == "ok")`,
		`session.calls.filter(c, c.tool == "look").size() < 3000`,
		`session.calls.filter(c, c.tool == "look").exists(c, args.id == c.args.id)`,
	} {
		text := fmt.Sprintf(`tool == "cancel" && [%s1].exists(i, %s)`, strings.Repeat("1,", 500), search)
		outcomes := inOneSession(t, load(t, denyIf(text)), toolcall.Monitor, session...)
		if last := outcomes[len(outcomes)-1]; last.Action != toolcall.Allow {
			t.Errorf("%s: %+v", search, last)
		}
	}
}

func TestAGateChangesNoDecision(t *testing.T) {
	conditions := []string{
		`tool == "look"`, `tool in ["pay", "look"]`, `tool in []`, `tool.startsWith("c")`, `tool.endsWith("y")`,
		`tool.contains("oo")`, `!(tool == "pay")`, `has(args.id)`, `"tags" in args`, `!has(args.id)`, `args.id > 1`,
		`agent == "a"`, `tool in [agent, "pay"]`, `has(args.id.x)`, `["pay"].exists(tool, tool == "pay")`,
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		text := historytest.Fill(random, []string{"@", "(@) && (@)"}, conditions, " && ", " && ", " || ")
		plain, session := load(t, denyIf(text)), historytest.Session(random)
		optionsOf[*expression](plain)[0].gate = gate{admits: func(string) bool { return true }}
		got := inOneSession(t, load(t, denyIf(text)), toolcall.Monitor, session...)
		if !reflect.DeepEqual(got, inOneSession(t, plain, toolcall.Monitor, session...)) {
			t.Fatal(text)
		}
	}
}
