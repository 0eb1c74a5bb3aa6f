package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpclient"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

const (
	get   = `{"session":"s<n>","tool":"get","arguments":{},"status":"ok","result":{"total":3},"duration_ms":2}`
	find  = `{"session":"s<n>","tool":"find","arguments":{},"status":"tool_error"}`
	start = `{"session":"s<n>","tool":"ask","arguments":{},"status":"ok","protocol":{"handle_returned":"h-<n>"}}`
	// The follow-up is in another session, as when the recorder names sessions by connection.
	follow = `{"session":"t<n>","tool":"ask","arguments":{"conversation":"h-<n>"},"status":"ok",` +
		`"protocol":{"handle_sent":"h-<n>","handle_returned":"h-<n>"}}`
)

func TestToolErrorsThatBecameProtocolErrorsAreANoGo(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		for _, old := range []*mcpclient.Target{nil, new(shop).listen(t, false)} {
			result := reportOn(t, send(t, sessions(10, get, find),
				fast((&shop{protocolErrors: true}).listen(t, modern), old)))
			expect(t, result, thresholds.NoGo,
				"find: changed: was tool error, is now protocol error -32603 (10 of 10 calls")
			metrics := result.Candidates[0].Metrics
			rate := metrics["protocol_error_rate"]
			if rate.Count != 10 || rate.Total != 20 || result.Traffic.Calls != 20 || result.Traffic.Sessions != 10 {
				t.Errorf("the control's calls were counted: %+v in %+v", rate, result.Traffic)
			}
			_, timed := metrics["tool_latency_p50_delta_ms"]
			if !timed || metrics["tool_error_rate_delta"].Value != -0.5 {
				t.Errorf("deltas: %+v", metrics)
			}
		}
	})
}

func TestTheSameServerTwiceIsAGo(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		target := new(shop).listen(t, modern)
		results := send(t, sessions(80, start, follow), fast(target, target))
		result := reportOn(t, results)
		expect(t, result, thresholds.Go, "")
		if result.Candidates[0].Digest == policy.AllowAll().Digest() {
			t.Error("the go would approve a policy")
		}
		if version := results.sessions[0][0].answers[onNew].Protocol.Version; (version == "2026-07-28") != modern {
			t.Errorf("spoke %s", version)
		}
	})
}

func TestAChangeIsToldFromNoise(t *testing.T) {
	// A shop's noise follows the order of its calls, so one session at a time makes it the same in every run.
	mirrorTo := func(fresh *shop) *Results {
		o := fast(fresh.listen(t, true), (&shop{noisy: true}).listen(t, true))
		o.Concurrency = 1
		return send(t, sessions(80, get), o)
	}
	expect(t, reportOn(t, mirrorTo(&shop{noisy: true})), thresholds.Go, "get: noise")
	renamed := mirrorTo(&shop{noisy: true, renamed: true})
	expect(t, reportOn(t, renamed), thresholds.Inconclusive,
		"get: changed: result.total was number, is now absent (80 of 80")
	expect(t, reportOn(t, renamed, "g*"), thresholds.Go, "get: changed, and accepted")
	if noiseExplains(1, 80) || noiseExplains(1, 9) ||
		noiseExplains(40, 90) || noiseExplains(0, 1) || !noiseExplains(3, 6) {
		t.Error("noise explains only about as much as it shows")
	}
}

func TestAFlakyOldServerDoesNotExcuseABrokenTool(t *testing.T) {
	answers := map[rune]*answer{'.': {outcome: succeeded}, 'x': {outcome: toolError}}
	for _, c := range []struct {
		passes [passCount]string
		noise  bool
	}{
		{[passCount]string{"xxxxxxxxxx", "..........", "x........."}, false},
		{[passCount]string{"xxxxxxxxxx", "xxx.......", "...xxx...."}, false},
		{[passCount]string{"......xxx.", "xxx.......", "...xxx...."}, true},
	} {
		session := make([]exchange, 10)
		for pass, outcomes := range c.passes {
			for i, outcome := range outcomes {
				session[i].answers[pass] = answers[outcome]
			}
		}
		findings, _ := (&Results{options: Options{Old: &mcpclient.Target{}}, sessions: [][]exchange{session}}).compare()
		if findings[0].noise != c.noise {
			t.Errorf("%q: noise is %v", c.passes, !c.noise)
		}
	}
}

func TestServersThatBothFailShowNothing(t *testing.T) {
	both := fast((&shop{down: true}).listen(t, true), (&shop{down: true}).listen(t, true))
	result := reportOn(t, send(t, sessions(3, get, find), both), "*")
	expect(t, result, thresholds.Inconclusive, "get: 3 of 3 calls failed on both servers")
	blockers := strings.Join(result.Candidates[0].Blockers, "\n")
	if !strings.Contains(blockers, "most calls of get failed") {
		t.Error(blockers)
	}
}

func TestHandlesAreSwappedForEachServerAndPass(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		fresh, old := new(shop), new(shop)
		results := send(t, sessions(1, start, follow), fast(fresh.listen(t, modern), old.listen(t, modern)))
		for s, passes := range map[*shop]int{fresh: 1, old: 2} {
			var want []string
			for pass := range passes {
				want = append(want, "ask {}", fmt.Sprintf(`ask {"conversation":"issued-%p-%d"}`, s, 2*pass+1))
			}
			if got := s.received(); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		for _, call := range results.calls() {
			if stored, _ := call.MarshalJSON(); strings.Contains(string(stored), "issued-") {
				t.Errorf("a handle is stored: %s", stored)
			}
		}
	})
}

func TestLostConversations(t *testing.T) {
	old := new(shop).listen(t, true)
	forgotten := reportOn(t, send(t, sessions(3, start, follow), fast((&shop{forgetful: true}).listen(t, true), old)))
	expect(t, forgotten, thresholds.NoGo, "was ok, is now handle refused")
	if rate := forgotten.Candidates[0].Metrics["continuity_failure_rate"]; rate.Count != 3 || rate.Total != 3 {
		t.Errorf("%+v", rate)
	}
	silent := reportOn(t, send(t, sessions(3, start, follow), fast((&shop{noHandles: true}).listen(t, true), old)))
	expect(t, silent, thresholds.Inconclusive, "conversation handle was present, is now absent")
	expect(t, reportOn(t, send(t, sessions(3, start), fast((&shop{noHandles: true}).listen(t, true), nil))),
		thresholds.Inconclusive, "conversation handle was present, is now absent")
	expect(t, silent, thresholds.Inconclusive, "not sent: 3 calls (handle not issued in the mirror)")
}

func TestForbiddenCallsNeverArrive(t *testing.T) {
	entries, err := labels.Parse("labels.csv",
		"id,agent,reason,label\nby-id,,,harmful\n,rogue,PII_DETECTED,harmful\nin-record,,,benign\n")
	testkit.OK(t, err)
	plan := planOf(t, `{"tool":"delete","arguments":{}}
{"tool":"get","arguments":{},"status":"blocked"}
{"tool":"get","arguments":{},"status":"held"}
{"tool":"get","arguments":{},"status":"cancelled"}
{"tool":"get","arguments":{},"live":{"action":"DENY","mode":"ENFORCE"}}
{"tool":"get","arguments":{},"live":{"action":"DENY"}}
{"tool":"get","arguments":{},"label":"harmful","id":"in-record"}
{"tool":"get","arguments":{},"id":"by-id"}
{"tool":"get","arguments":{},"agent":"rogue"}
{"tool":"get"}
{"tool":"ask","arguments":{"conversation":"a-live-handle"}}
{"tool":"ask","arguments":{},"status":"blocked","protocol":{"handle_returned":"h-a"}}
{"tool":"ask","arguments":{"conversation":"h-a"},"protocol":{"handle_sent":"h-a"}}
{"tool":"get","session":"s","arguments":{"n":12345678901234567890123,"a":1.10},`+
		`"live":{"action":"DENY","mode":"MONITOR"}}
{"tool":"get","session":"s","arguments":{"second":true}}
`, entries, "get", "a*")
	if want := map[string]int{stopped: 6, harmful: 3, noArguments: 1, notIssued: 2}; !maps.Equal(plan.Skipped, want) {
		t.Errorf("skipped %v", plan.Skipped)
	}
	inBothEras(t, func(t *testing.T, modern bool) {
		s := new(shop)
		_, err := plan.Send(t.Context(), fast(s.listen(t, modern), nil))
		testkit.OK(t, err)
		if !slices.Equal(s.received(), []string{`get {"n":12345678901234567890123,"a":1.10}`, `get {"second":true}`}) {
			t.Errorf("received %q", s.received())
		}
	})
	if planOf(t, sessions(1, get), noLabels).Calls() > 0 {
		t.Error("without patterns, a call is planned")
	}
}

func calls(tools ...string) (lines string) {
	for _, tool := range tools {
		lines += `{"session":"s","arguments":{},"tool":"` + tool + "\"}\n"
	}
	return lines
}

func outcomes(r *Results) (all []string) {
	for _, e := range r.sessions[0] {
		all = append(all, e.answers[onNew].outcome)
	}
	return all
}

func TestNoCallIsRetried(t *testing.T) {
	s := new(shop)
	got := outcomes(send(t, calls("busy", "find", "get"), fast(s.listen(t, true), nil)))
	if !slices.Equal(got, []string{"input_required", toolError, succeeded}) || len(s.received()) != 3 {
		t.Errorf("%q after %q", got, s.received())
	}
}

func TestACallThatHangsTimesOut(t *testing.T) {
	s := new(shop)
	o := fast(s.listen(t, true), nil)
	l := &link{server: newServer("the new server", o.New, o)}
	testkit.OK(t, l.open(t.Context()))
	defer l.close()
	l.timeout = 50 * time.Millisecond // only the call is in a hurry, and it never ends
	got, _, err := l.call(t.Context(), mcpcall.AG2, "hang", "{}")
	testkit.OK(t, err)
	if got.outcome != timedOut || len(s.received()) > 1 {
		t.Errorf("%q after %q", got.outcome, s.received())
	}
}

func TestTheRateIsSharedByAllSessions(t *testing.T) {
	o, began := fast(new(shop).listen(t, true), nil), time.Now()
	o.Rate, o.Concurrency = 20, 6
	send(t, sessions(6, get), o)
	if time.Since(began) < 250*time.Millisecond {
		t.Errorf("6 calls at 20 a second took %v", time.Since(began))
	}
}

func TestCancellingClosesConnections(t *testing.T) {
	inBothEras(t, func(t *testing.T, modern bool) {
		s := new(shop)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			eventually(t, "the call arrives", func() bool { return len(s.received()) > 0 })
		}()
		_, err := planOf(t, calls("hang", "get"), noLabels, "*").Send(ctx, fast(s.listen(t, modern), nil))
		if !errors.Is(err, context.Canceled) || len(s.received()) != 1 {
			t.Errorf("%v after %q", err, s.received())
		}
	})
}

func TestProcessesAreStopped(t *testing.T) {
	pids := testkit.File(t, "pids", "")
	target := &mcpclient.Target{Command: []string{os.Args[0], "serve", pids}}
	got := outcomes(send(t, calls("get", "crash", "get"), fast(target, nil)))
	if !slices.Equal(got, []string{succeeded, noAnswer, succeeded}) {
		t.Errorf("a crash gave %q", got)
	}
	_, err := planOf(t, calls("crash"), noLabels, "*").Send(t.Context(),
		fast(target, &mcpclient.Target{Command: []string{"false"}}))
	if err == nil || !strings.Contains(err.Error(), "the old server cannot be reached") {
		t.Error(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		eventually(t, "the call arrives", func() bool {
			_, err := os.Stat(pids + ".hangs")
			return err == nil
		})
	}()
	if _, err := planOf(t, calls("hang"), noLabels, "*").Send(ctx, fast(target, nil)); err == nil {
		t.Error("a cancelled mirror has results")
	}
	started, _ := os.ReadFile(pids)
	if len(strings.Fields(string(started))) < 3 {
		t.Errorf("started %q", started)
	}
	for word := range strings.FieldsSeq(string(started)) {
		if pid, _ := strconv.Atoi(word); syscall.Kill(pid, 0) == nil {
			t.Errorf("process %d still runs", pid)
		}
	}
}

func TestShapes(t *testing.T) {
	for _, c := range [][3]toolcall.JSON{
		{`{"a":1,"b":"x"}`, `{"b":"y","a":2.5}`, ""},
		{`"{\"a\":1}"`, `{"content":[],"structuredContent":{"a":2}}`, ""},
		{`{"a":[]}`, `{"a":[{"b":1}]}`, ""},
		{`{"2026-07-28":1}`, `{"2026-07-29":2}`, ""},
		{`{"a":[{"b":1}]}`, `{"a":[{"b":"1"}]}`, "result.a[].b was number, is now string"},
		{`{"a":{"b":1}}`, `{}`, "result.a was object, is now absent"},
		{`{"a":1}`, `"one"`, "result was object, is now string"},
	} {
		got := shapeOf(toolcall.Call{Result: c[0]}, nil).differences(shapeOf(toolcall.Call{Result: c[1]}, nil))
		if fmt.Sprint(got) != "["+string(c[2])+"]" {
			t.Errorf("%s against %s: %v", c[0], c[1], got)
		}
	}
}
