package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/enforce/approval"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

// A scene is a serve at GO, with a candidate that allows rm where the baseline denies it.
type scene struct {
	*served
	policy string
}

func newScene(t *testing.T) scene {
	policy := testkit.File(t, "p.yaml", "rules: [{type: tool_blocklist, blocked: [pay]}]")
	baseline := testkit.File(t, "old.yaml", "rules: [{type: tool_blocklist, blocked: [rm]}]")
	limits := testkit.File(t, "limits.yaml", "checks: [{metric: task_completion_rate, min: 50%}]")
	s := startServe(t, "--candidate", policy, "--baseline", baseline, "--thresholds", limits,
		"--nats-listen", freeAddress(t))
	s.send(sceneCalls(`"task_success":true`))
	s.await("/v1/verdict", "verdict", "go")
	return scene{served: s, policy: policy}
}

func sceneCalls(fields string) string {
	calls := sessionsOf("read", 0, 400) + sessionsOf("rm", 400, 403)
	return strings.ReplaceAll(calls, `"status"`, `"agent":"shop",`+fields+`,"status"`)
}

func (s scene) cli(args ...string) string {
	out, _ := cli(s.t, append(args, "--data", s.data)...)
	return out
}

func (s scene) body(route string) string {
	_, body := s.request("GET", route, "", "X-Requested-With", "poll")
	return body
}

func firstMatch(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return strings.ToLower(match[1])
	}
	return text
}

// commandPlaces give a verdict with or without serve, and servedPlaces through it.
var commandPlaces = map[string]func(scene) string{
	"report":          func(s scene) string { return firstMatch(`^(\S+)`, s.cli("report")) },
	"report --reveal": func(s scene) string { return firstMatch(`^(\S+)`, s.cli("report", "--reveal")) },
	"runs":            func(s scene) string { return gjson.Get(s.cli("runs", "--format", "json"), "0.verdict").Str },
	"label":           func(s scene) string { return firstMatch(`(?m)^([A-Z-]+)  p: `, s.cli("label")) },
}

const verdictOnPage = `class="word">([A-Z-]+)<`

var servedPlaces = map[string]func(scene) string{
	"/v1/verdict":        func(s scene) string { return s.get("/v1/verdict", "verdict") },
	"/v1/verdict?agent=": func(s scene) string { return s.get("/v1/verdict?agent=shop", "verdict") },
	"/v1/report":         func(s scene) string { return s.get("/v1/report", "verdict") },
	"/v1/runs":           func(s scene) string { return s.get("/v1/runs", "0.verdict") },
	"/v1/runs/latest":    func(s scene) string { return s.get("/v1/runs/latest", "verdict") },
	"the gate":           func(s scene) string { return s.get("/v1/gates/argo", "verdict") },
	"/metrics":           func(s scene) string { return firstMatch(`verdict="([a-z-]+)"} 1`, s.body("/metrics")) },
	"the verdict page":   func(s scene) string { return firstMatch(verdictOnPage, s.body("/review/?view=verdict")) },
	"the review page":    func(s scene) string { return firstMatch(verdictOnPage, s.body("/review/?view=review")) },
	"the printed report": func(s scene) string { return firstMatch(`<title>([A-Z-]+):`, s.body("/review/report")) },
}

func (s scene) approves() bool {
	args := []string{
		"proxy", "--policy", s.policy, "--mode", "enforce", "--data", s.data, "--agent", "shop",
		"--out", filepath.Join(s.t.TempDir(), "calls.jsonl"), "--", "cat",
	}
	return execute(s.t.Context(), args, strings.NewReader(""), io.Discard, io.Discard) == 0
}

func (s scene) rollBack() {
	s.rollout("start", s.policy, "--canary-tools", "read", "--high-risk", "pay")
	s.rollout("rollback", "--why", "it broke")
}

func TestEveryPlaceHasTheSameVerdictAfterEveryEvent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		event func(scene)
		want  string
	}{
		"nothing": {func(scene) {}, "go"},
		"a label": {func(s scene) { s.cli("label", "harmful", "c400") }, "no-go"},
		"an outcome": {func(s scene) {
			var outcomes strings.Builder
			for n := range 400 {
				fmt.Fprintf(&outcomes, `{"session":"s%d","task_success":false}`, n)
			}
			s.answers("POST", "/v1/outcomes", outcomes.String())
		}, "no-go"},
		"an import": {func(s scene) {
			s.cli("import", testkit.File(s.t, "late.jsonl", sceneCalls(`"label":"harmful"`)))
		}, "no-go"},
		"a prune": {func(s scene) {
			time.Sleep(time.Second) // for the calls to be that old
			s.cli("prune", "--older-than", "1s")
		}, "inconclusive"},
		"a rollback": {scene.rollBack, "no-go"},
		"a rollback and a new start": {func(s scene) {
			s.rollBack()
			s.rollout("start", s.policy, "--canary-tools", "read", "--high-risk", "pay")
		}, "go"},
		"a policy edit": {func(s scene) {
			testkit.OK(s.t, os.WriteFile(s.policy, []byte("rules: [{type: tool_blocklist, blocked: [read]}]"), 0o600))
			s.await("/v1/verdict", "[verdict,calls]", `["no-go",403]`)
		}, "no-go"},
		"a kill": {func(s scene) { s.kill() }, "inconclusive"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			ask := func(when string, places map[string]func(scene) string, want string) {
				for place, verdict := range places {
					if got := verdict(s); got != want {
						t.Errorf("%s, %s says %.200s, want %s", when, place, got, want)
					}
				}
			}
			ask("before", servedPlaces, "go") // which fills every cache
			c.event(s)
			if s.cmd.ProcessState == nil {
				ask("beside serve", servedPlaces, c.want)
				ask("beside serve", commandPlaces, c.want)
				if s.approves() != (c.want == "go") {
					t.Error("beside serve, the approval differs")
				}
				s.stop()
				if got := firstMatch(`(?s).*msg=verdict .*?verdict=(\S+)`, contentOf(t, s.log.Name())); got != c.want {
					t.Errorf("the log says %.200s", got)
				}
			}
			ask("without serve", commandPlaces, c.want)
			viewed := s.cli("query", "SELECT verdict FROM runs ORDER BY created DESC", "--format", "json")
			if got := gjson.Get(viewed, "0.verdict").Str; got != c.want || s.approves() != (c.want == "go") {
				t.Errorf("without serve, the view says %s, and the approval %v", got, s.approves())
			}
		})
	}
}

func TestAFinishedRunFollowsWhatHappensAfterIt(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	limits := testkit.File(t, "limits.yaml", "checks: [{metric: task_completion_rate, min: 50%}]")
	saved := filepath.Join(t.TempDir(), "go.json")
	s.cli("check", "--candidate", s.policy, "--thresholds", limits, "-o", saved)
	checked := gjson.Get(contentOf(t, saved), "run").Str
	want := func(after, verdict string) {
		t.Helper()
		for _, flag := range []string{"--reveal=false", "--reveal"} {
			if got := firstMatch(`^(\S+)`, s.cli("report", checked, flag)); got != verdict {
				t.Errorf("after %s, report %s says %s", after, flag, got)
			}
		}
	}
	want("the check", "go")

	s.rollBack()
	want("a rollback", "no-go")
	request := approval.Request{Digest: gjson.Get(contentOf(t, saved), "candidates.0.digest").Str}
	if _, err := (approval.Source{DataDir: s.data, ReportFile: saved}).Find(t.Context(), request); err == nil {
		t.Error("a report from before the rollback still approves")
	}

	// As the runbook says: the live run's GO lets the same policy be enforced again.
	s.rollout("start", s.policy, "--approved", s.policy, "--canary-tools", "read")
	want("a new start", "inconclusive")
	if !s.approves() {
		t.Error("the live run approves nothing after a new start")
	}

	for n := range 400 {
		s.answers("POST", "/v1/outcomes", fmt.Sprintf(`{"session":"s%d","task_success":false}`, n))
	}
	s.await("/v1/verdict", "verdict", "no-go")
	want("outcomes", "no-go")
}

func TestAnImportAfterServeHasStoppedTakesItsGo(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.stop()
	s.cli("import", testkit.File(t, "late.jsonl", sceneCalls(`"label":"harmful"`)))
	if got := commandPlaces["runs"](s); got != "inconclusive" || s.approves() {
		t.Errorf("runs says %s", got)
	}
}
