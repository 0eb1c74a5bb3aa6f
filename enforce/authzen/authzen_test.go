package authzen

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/enforce/desk"
	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
)

const rules = `rules:
- {type: tool_blocklist, blocked: [wipe]}
- {type: cel, deny_if: 'tool == "pay" && args.amount > 100 && !("finance" in claims.groups)'}
- {type: output_scan, categories: [ssn]}`

type lines struct {
	mu   sync.Mutex
	text strings.Builder
	lost int
}

func (l *lines) Write(more []byte, lost int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text.Write(more)
	l.lost += lost
	return nil
}

func (*lines) Close() error { return nil }

// pointIn follows a rollout that is in this stage.
func pointIn(t testing.TB, stage string) (Point, *lines) {
	bus, err := stream.Connect(stream.Config{Dir: t.TempDir()})
	testkit.OK(t, err)
	t.Cleanup(func() { bus.Close() })
	_, err = bus.CreateLive(t.Context(), 1<<20)
	testkit.OK(t, err)
	states, err := rollout.Open(t.Context(), bus)
	testkit.OK(t, err)
	parsed, err := policy.Parse("p.yaml", rules)
	testkit.OK(t, err)
	_, err = states.Change(t.Context(), rollout.Author{Who: "test"}, func(s *rollout.State) error {
		s.Stage, s.Policy = stage, rollout.PolicyOf(run.NewSubject(run.Candidate, parsed))
		return nil
	})
	testkit.OK(t, err)
	quiet := func(string, ...any) {}
	follower, err := states.Follow(t.Context(), quiet)
	testkit.OK(t, err)
	recorded := new(lines)
	point := Point{Desk: desk.New(desk.Options{Rollout: follower, Sink: recorded, Warn: quiet})}
	t.Cleanup(func() { testkit.OK(t, point.Desk.Close()) })
	return point, recorded
}

const (
	ann     = `"subject":{"type":"identity","id":"ann","properties":{"groups":["sales"]}}`
	calling = `"action":{"name":"tools/call"}`
)

func tool(name string) string { return fmt.Sprintf(`"resource":{"type":"tool","id":%q}`, name) }

func callingWith(arguments string) string {
	return `"action":{"name":"tools/call","properties":{"arguments":` + arguments + `}}`
}

func object(members ...string) string { return "{" + strings.Join(members, ",") + "}" }

// ask gives the answer as JSON, or the error as a text.
func ask(t testing.TB, p Point, body string) gjson.Result {
	answer, err := p.Evaluations(t.Context(), body)
	if err != nil {
		answer = err.Error()
	}
	text, err := json.Marshal(answer)
	testkit.OK(t, err)
	return gjson.ParseBytes(text)
}

func TestAnswers(t *testing.T) {
	shadowing, _ := pointIn(t, rollout.Monitor)
	enforcing, _ := pointIn(t, rollout.Enforce)
	customer := `"resource":{"type":"customer","id":"7"}`
	for name, c := range map[string]struct{ body, reason string }{
		"allowed":            {object(ann, callingWith(`{"amount":5}`), tool("pay")), ""},
		"by its arguments":   {object(ann, callingWith(`{"amount":500}`), tool("pay")), "Blocked by policy"},
		"by its name":        {object(ann, calling, tool("wipe")), "TOOL_BLOCKED"},
		"without arguments":  {object(ann, calling, tool("pay")), "UNEVALUATED"},
		"a declared mapping": {object(ann, `"action":{"name":"wipe"}`, customer), "TOOL_BLOCKED"},
		"another verb":       {object(ann, `"action":{"name":"invoke"}`, tool("wipe")), "TOOL_BLOCKED"},
		"no tool runs":       {object(ann, `"action":{"name":"tools/list"}`, tool("wipe")), ""},
	} {
		if got := ask(t, shadowing, c.body); !got.Get("decision").Bool() || got.Get("context.enforcing").Bool() {
			t.Errorf("%s, in shadow: %s", name, got.Raw)
		}
		got := ask(t, enforcing, c.body)
		allowed, reason := got.Get("decision").Bool(), got.Get("context.reason").Str
		if allowed != (c.reason == "") || !strings.Contains(reason, c.reason) {
			t.Errorf("%s: %s", name, got.Raw)
		}
	}
}

func TestMalformedQuestionsAreErrors(t *testing.T) {
	p, _ := pointIn(t, rollout.Monitor)
	for body, want := range map[string]string{
		"":                         "must be a JSON object",
		object(calling, tool("a")): "subject.type must be a string",
		object(ann, `"action":{"name":7}`, tool("a")):                "action.name must be a string",
		object(ann, callingWith(`{"a":1,"a":2}`), tool("a")):         "no repeated key",
		object(ann, calling, `"resource":{"type":"server","id":""}`): `resource.type must be "tool"`,
		object(ann, `"action":{"name":"tools/result"}`, tool("a")):   "needs context.call_id",
	} {
		if got := ask(t, p, body); !strings.Contains(got.Str, want) {
			t.Errorf("%s: %s", body, got.Raw)
		}
	}
}

func TestABatchTakesDefaultsAndStopsAsAsked(t *testing.T) {
	p, _ := pointIn(t, rollout.Enforce)
	list := `"evaluations":[` + object(tool("wipe")) + "," + object(tool("look")) + ",{}," + object(tool("look")) + "]"
	for semantic, want := range map[string]string{
		"execute_all":            "[false,true,false,true]",
		"deny_on_first_deny":     "[false]",
		"permit_on_first_permit": "[false,true]",
	} {
		got := ask(t, p, object(ann, calling, list, `"options":{"evaluations_semantic":"`+semantic+`"}`))
		if got.Get("evaluations.#.decision").Raw != want {
			t.Errorf("%s: %s", semantic, got.Raw)
		}
	}
}

func TestACallIsRecordedAsItWasWritten(t *testing.T) {
	p, recorded := pointIn(t, rollout.Monitor)
	const arguments = `{"b":12345678901234567890,"a":1.0}`
	ask(t, p, object(ann, callingWith(arguments), tool("wipe"), `"context":{"agent":"bot","session":"s","dropped":2}`))
	testkit.OK(t, p.Desk.Flush(t.Context()))
	first, _, _ := strings.Cut(recorded.text.String(), "\n")
	got := gjson.Get(first, "[tool,agent,session,principal,claims,arguments]").Raw
	if want := `["wipe","bot","s","ann",{"groups":["sales"]},` + arguments + "]"; got != want || recorded.lost != 2 {
		t.Errorf("recorded %s, and lost %d", got, recorded.lost)
	}
}

func TestAResultIsScannedEvenIfItsCallIsNotKnown(t *testing.T) {
	p, _ := pointIn(t, rollout.Enforce)
	started := ask(t, p, object(ann, calling, tool("look"), `"context":{"session":"s","will_report":true}`))
	id := started.Get("context.call_id").Str
	const ended = `"action":{"name":"tools/result","properties":{"status":"ok","result":{"n":"523-44-1987"}}}`
	for _, id := range []string{id, id, "from-before-a-restart"} {
		got := ask(t, p, object(ann, ended, tool("look"), `"context":{"session":"s","call_id":"`+id+`"}`))
		if got.Get("decision").Bool() || got.Get("context.result").Raw != `{"n":"[REDACTED:ssn]"}` {
			t.Errorf("%s: %s", id, got.Raw)
		}
	}
}

func FuzzABlockedToolIsNeverPermitted(f *testing.F) {
	p, _ := pointIn(f, rollout.Enforce)
	f.Add(`"context":{"session":"s"}`)
	f.Add(`"context":{"arguments":[1,{}]},"options":7`)
	f.Fuzz(func(t *testing.T, more string) {
		if got := ask(t, p, object(ann, calling, tool("wipe"), more)); got.Get("decision").Bool() {
			t.Errorf("permitted: %s", got.Raw)
		}
	})
}
