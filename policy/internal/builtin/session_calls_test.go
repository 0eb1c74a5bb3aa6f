package builtin

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/history"
	"github.com/woulddeny/woulddeny/toolcall"
)

func denyIf(expression string) string {
	return fmt.Sprintf("rules: [{type: cel, deny_if: %q}]", expression)
}

func inSession(fields ...string) (records []string) {
	for _, f := range fields {
		records = append(records, `{"session":"s",`+f+`}`)
	}
	return records
}

func TestRulesOverEarlierCalls(t *testing.T) {
	const (
		refundable = `tool == "cancel" && !session.calls.exists(c,
			c.tool == "look" && c.status == "ok" && c.args.id == args.id && c.result.refundable)`
		cancel  = `"tool":"cancel","arguments":{"id":1}`
		look    = `"tool":"look","arguments":{"id":1},"status":"ok"`
		yes     = look + `,"result":{"refundable":true}`
		tainted = `tool == "send" && session.calls.exists(c, c.tool == "fetch")`
		send    = `"tool":"send"`
	)
	huge := look + `,"result":{"refundable":true,"text":"` + strings.Repeat("x", history.MostBytes) + `"}`
	for name, c := range map[string]struct {
		denyIf string
		calls  []string
		// want starts the last call's action, and why it is unknown.
		want string
	}{
		"no lookup":             {refundable, []string{cancel}, "DENY"},
		"a lookup":              {refundable, []string{yes, cancel}, "ALLOW"},
		"JSON as text":          {refundable, []string{look + `,"result":" {\"refundable\": true}"`, cancel}, "ALLOW"},
		"not refundable":        {refundable, []string{look + `,"result":{"refundable":false}`, cancel}, "DENY"},
		"another id":            {refundable, []string{yes, `"tool":"cancel","arguments":{"id":2}`}, "DENY"},
		"no result":             {refundable, []string{look, cancel}, "UNKNOWN an earlier call has no recorded result"},
		"a result that settles": {refundable, []string{look, yes, cancel}, "ALLOW"},
		"prose":                 {refundable, []string{look + `,"result":"sorry"`, cancel}, "UNKNOWN the expression"},
		"no status": {
			refundable, []string{`"tool":"look","arguments":{"id":1},"result":{"refundable":true}`, cancel},
			"UNKNOWN an earlier call has no status",
		},
		"only what is read is kept": {refundable, []string{huge, cancel}, "ALLOW"},
		"past the limit": {
			`session.calls.exists(c, has(c.result) && size(c.result) == 0)`, []string{huge, send},
			"UNKNOWN " + history.TooLong,
		},
		"a key beside the whole": {
			`session.calls.exists(c, c.result["a"] == 1 && c.result.exists(k, k == "b"))`,
			[]string{look + `,"result":{"a":1,"b":2}`, send}, "DENY",
		},
		"a field cannot be read around its type": {
			`session.calls.exists(c, c.result.a == 1 && has(dyn(c)["result"].b))`,
			[]string{look + `,"result":{"a":1,"b":2}`, send}, "UNKNOWN",
		},
		"text stays text": {
			`session.calls.exists(c, c.result.contains("ignore"))`,
			[]string{look + `,"result":"{ignore"`, send}, "DENY",
		},
		"in order, without the call itself": {
			`session.calls.map(c, c.tool) == ["look", "cancel"] && session.calls[1].args.id == 1`,
			[]string{yes, cancel, send}, "DENY",
		},
		"a call that was stopped": {tainted, []string{`"tool":"fetch","status":"blocked"`, send}, "ALLOW"},
		"a call that failed":      {tainted, []string{`"tool":"fetch","status":"tool_error"`, send}, "DENY"},
		"sampled":                 {tainted, []string{send + `,"sampled":true`}, "UNKNOWN " + history.Sampled},
		"newest first": {
			tainted, []string{send + `,"time":1700000900`, `"tool":"fetch","time":1700000000`},
			"UNKNOWN " + history.OutOfOrder,
		},
		"a slow call is written late": {
			tainted, []string{send + `,"time":1700000900`, `"tool":"fetch","time":1700000000,"duration_ms":950000`},
			"ALLOW",
		},
		"times": {
			`session.calls.exists(c, time - c.time < duration("1m"))`,
			[]string{send + `,"time":1700000000`, send + `,"time":1700000059`}, "DENY",
		},
		"hours are UTC's": {`time.getHours() == 1`, []string{send + `,"time":"2026-01-01T09:00:00+08:00"`}, "DENY"},
		"no time":         {`time.getHours() == 1`, []string{send}, "UNKNOWN " + noTime},
		"a principal":     {`principal == "mei"`, []string{send + `,"principal":"mei"`}, "DENY"},
		"no principal":    {`principal != "mei"`, []string{send}, "UNKNOWN " + noPrincipal},
	} {
		outcomes := inOneSession(t, load(t, denyIf(c.denyIf)), toolcall.Monitor, inSession(c.calls...)...)
		last := outcomes[len(outcomes)-1]
		got := string(last.Action) + " " + strings.TrimPrefix(last.Unevaluated, "cel(CEL_DENIED): ")
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestACallThatEnforceDeniesIsNoEarlierCall(t *testing.T) {
	p := load(t, denyIf(`tool == "fetch" || session.calls.size() > 0`))
	for mode, want := range map[toolcall.Mode]toolcall.Action{toolcall.Monitor: "DENY", toolcall.Enforce: "ALLOW"} {
		if got := inOneSession(t, p, mode, inSession(`"tool":"fetch"`, `"tool":"send"`)...)[1].Action; got != want {
			t.Errorf("%s: got %s, want %s", mode, got, want)
		}
	}
}

func TestAMisspeltFieldOfAnEarlierCallIsRefused(t *testing.T) {
	_, err := parse(engine.Source{File: "p", Text: denyIf(`session.calls.exists(c, c.arguments.id == 1)`)})
	if err == nil || !strings.Contains(err.Error(), "'arguments'") || !strings.Contains(err.Error(), "args, status") {
		t.Errorf("got %v", err)
	}
}

func TestAsk(t *testing.T) {
	const (
		asks       = "{type: tool_blocklist, blocked: [t], action: ask}"
		denies     = "{type: tool_allowlist, allowed: []}"
		mightDeny  = "{type: cel, deny_if: 'args.n > 1'}"
		mightAsk   = "{type: cel, deny_if: 'args.n > 1', action: ask}"
		waits      = "{type: rate_limit, max_calls: 1, window_seconds: 10, max_wait_seconds: 60}"
		overBudget = "{type: cost_limit, max_per_session: 0.001, action: ask}"
		tooOften   = "{type: rate_limit, max_calls: 1, window_seconds: 9, on_exceeded: deny, action: ask}"
	)
	for rules, want := range map[string]string{
		asks:                           "ASK [TOOL_BLOCKED]",
		asks + "," + denies:            "DENY [TOOL_NOT_ALLOWED]",
		asks + "," + mightDeny:         "UNKNOWN []",
		mightAsk:                       "UNKNOWN []",
		mightAsk + "," + asks:          "ASK [TOOL_BLOCKED]",
		mightAsk + "," + denies:        "DENY [TOOL_NOT_ALLOWED]",
		asks + "," + waits:             "ASK [TOOL_BLOCKED RATE_LIMIT_WAIT:9.000s]",
		asks + ", {type: output_scan}": "UNKNOWN []",
		overBudget:                     "ASK [BUDGET_EXCEEDED]",
		tooOften:                       "ASK [RATE_LIMIT_EXCEEDED]",
	} {
		last := inOneSession(t, load(t, "rules: ["+rules+"]"), toolcall.Enforce, at(0, 1)...)[1]
		if got := fmt.Sprint(last.Action, " ", last.ReasonCodes); got != want {
			t.Errorf("%s: got %s, want %s", rules, got, want)
		}
	}
}

func TestAskIsPartOfAPolicysMeaning(t *testing.T) {
	const rules = "rules: [{type: tool_blocklist, blocked: ['1']%s}, {type: tool_allowlist, allowed: ['1']}]"
	plain, denies := load(t, fmt.Sprintf(rules, "")), load(t, fmt.Sprintf(rules, ", action: deny"))
	asks := load(t, fmt.Sprintf(rules, ", action: ask"))
	if plain.Digest() != denies.Digest() || plain.Digest() == asks.Digest() {
		t.Error("only action: ask may change the digest")
	}
	if plain.Terms().Asks || !asks.Terms().Asks {
		t.Error("the terms do not say which policy asks")
	}
	if got := asks.Since(plain); len(got) != 1 || got[0].Detail != "adds action: ask" {
		t.Errorf("differences: %v", got)
	}
	if len(plain.Lint()) != 1 || len(asks.Lint()) != 0 {
		t.Errorf("only a denial hides a later rule: %v, %v", plain.Lint(), asks.Lint())
	}
	if _, err := asks.Export("ag2"); err == nil {
		t.Error("TealTiger cannot ask")
	}
	if _, err := parse(engine.Source{File: "p", Text: "rules: [{type: output_scan, action: ask}]"}); err == nil {
		t.Error("a scan of the result cannot ask")
	}
}

func TestRulesSayWhatTheyMention(t *testing.T) {
	p := load(t, `rules:
  - type: cel
    action: ask
    deny_if: >
      (tool in ["pay", "refund"] || tool.startsWith("wire_")) && agent != "root" && "memo" in args &&
      (args.amount > 99.5 || args["to"].country == "KP" || args.items.exists(i, i.price > 7)) &&
      session.count < 3 && !session.calls.exists_one(c, c.tool == "verify" && c.status == "ok")
  - {type: arg_validation, tool: read, constraints: {path: {max_length: 9, blocked_terms: [..]}}}
  - {type: pii_block, categories: [email], except: [{tool: send, arguments: [to]}]}`)
	var got []string
	for _, r := range p.Rules() {
		got = append(got, fmt.Sprint(r.Line, " ", r.Action, r.Tools, r.Arguments, r.Constants))
		if strings.Contains(r.Text, "\n") || !strings.HasPrefix(r.Text, r.ID[:3]) {
			t.Errorf("%s has the text %q", r.ID, r.Text)
		}
	}
	want := []string{
		"2 ASK[pay refund wire_* verify] [memo amount to.country items] [99.5 KP 7]",
		"8 DENY[read] [path] [9 ..]",
		"9 DENY[] [to] []",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	match := inOneSession(t, p, toolcall.Monitor, `{"tool":"read","arguments":{"path":".."}}`)[0].Deciding()
	if match.File != "p" || match.Line != 8 {
		t.Errorf("the match is %+v", match)
	}
}

// The time per call must not grow with the session: "guarded" reads no earlier call, and "scans" reads each once.
func BenchmarkLongSession(b *testing.B) {
	call, err := toolcall.Parse(`{"session":"s","tool":"look","status":"ok","arguments":{"id":1},"result":"{\"a\":1}"}`)
	testkit.OK(b, err)
	last := call
	last.Tool = "cancel"
	p := load(b, denyIf(`tool == "cancel" && session.calls.exists(c, c.result.a == 2)`))
	for name, end := range map[string]*toolcall.Call{"guarded": &call, "scans": &last} {
		for _, calls := range []int{2_000, 20_000} {
			b.Run(fmt.Sprint(name, "/", calls), func(b *testing.B) {
				workspace := new(engine.Workspace)
				d := p.Start(workspace)
				for b.Loop() {
					memory := new(engine.Memory)
					state := engine.State{Own: memory, Shared: memory}
					for range calls - 1 {
						workspace.Put(&call)
						d.Before(toolcall.Monitor, state)
					}
					workspace.Put(end)
					if decision, _ := d.Before(toolcall.Monitor, state); decision.Action != toolcall.Allow {
						b.Fatal(decision.Unevaluated)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*calls), "ns/call")
			})
		}
	}
}
