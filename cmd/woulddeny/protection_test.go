package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

// checked is the first candidate's part of the report.
func checked(t *testing.T, traffic, rules string, flags ...string) gjson.Result {
	args := []string{
		"check", testkit.File(t, "calls.jsonl", traffic), "--data", t.TempDir(), "--format", "json",
		"--candidate", testkit.File(t, "policy.yaml", "rules: ["+rules+"]"),
	}
	out, _ := cli(t, append(args, flags...)...)
	return gjson.Get(out, "candidates.0")
}

func withLabel(calls, label string) string {
	return strings.ReplaceAll(calls, `"tool"`, `"label":"`+label+`","tool"`)
}

const blocksRm = "{type: tool_blocklist, blocked: [rm]}"

func wantVerdict(t *testing.T, c gjson.Result, verdict, reason string) {
	t.Helper()
	if c.Get("verdict").Str != verdict || !strings.Contains(c.Get("reason").Str, reason) {
		t.Errorf("want %s for %q, got %s: %s", verdict, reason, c.Get("verdict"), c.Get("reason"))
	}
}

func TestRecordingWhatTheHeadlineAsksForSettlesEveryCheck(t *testing.T) {
	t.Parallel()
	more := regexp.MustCompile(`about (\d+) more`)
	for _, had := range []int{10, 40} {
		for _, preset := range []string{"staging", "protect"} {
			flags := []string{"--thresholds", preset}
			const rules = "{type: tool_allowlist, allowed: [ls]}"
			calls := func(n int) string { return sessionsOf("ls", 0, n) }
			reason := checked(t, calls(had), rules, flags...).Get("reason").Str
			asked := more.FindStringSubmatch(reason)
			if asked == nil {
				t.Fatalf("%d sessions, %s: %s", had, preset, reason)
			}
			wantVerdict(t, checked(t, calls(had+int(gjson.Parse(asked[1]).Int())), rules, flags...), "go", "")
		}
	}
}

func TestAReviewIsAdvisedOnlyIfItCanSettleACheck(t *testing.T) {
	t.Parallel()
	allowed, denied := sessionsOf("ls", 0, 200), sessionsOf("rm", 200, 208)
	c := checked(t, allowed+denied, blocksRm)
	wantVerdict(t, c, "inconclusive", "8 of the 8 calls of rm are denied")
	if !strings.Contains(c.Get("checks").Raw, "review 8 unlabelled denials (it passes if they are harmful)") {
		t.Error(c.Get("checks"))
	}
	wantVerdict(t, checked(t, allowed+withLabel(denied, "harmful"), blocksRm), "go", "")

	for _, traffic := range []string{sessionsOf("ls", 0, 40), sessionsOf("ls", 0, 20) + sessionsOf("rm", 20, 21)} {
		c := checked(t, traffic, blocksRm, "--thresholds", testkit.File(t, "t.yaml",
			"min_samples: 1\nchecks: [{metric: false_positive_rate, max: 5%}]"))
		if said := c.Get(
			"[reason,next]",
		).Raw; strings.Contains(said, "review") ||
			c.Get("verdict").Str != "inconclusive" {
			t.Error(said)
		}
	}
}

func TestARuleThatWidensTheBoundIsNamed(t *testing.T) {
	t.Parallel()
	traffic := sessionsOf("ls", 0, 300) + strings.Repeat(`{"session":"long","tool":"ls"}`+"\n", 12)
	c := checked(t, traffic, "{type: cel, deny_if: session.count < 0, reason: NEVER}")
	wantVerdict(t, c, "inconclusive", "because rule cel(NEVER) reads earlier calls")
	wantVerdict(t, checked(t, traffic, ""), "go", "")
}

func TestBothSidesAreInEveryFormat(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	cli(t, "check", sample("traffic.jsonl"), "--candidate", sample("fixed.yaml"), "--labels", sample("labels.csv"),
		"--drills", "--data", data)
	for _, format := range []string{"text", "json", "markdown", "html", "junit"} {
		out, _ := cli(t, "report", "--data", data, "--format", format)
		out = strings.Join(strings.Fields(out), " ")
		for _, want := range []string{"only calls labelled harmful are denied", "14 of 15 calls", "synthetic drills"} {
			if !strings.Contains(out, want) {
				t.Errorf("the %s report lacks %q", format, want)
			}
		}
	}
	if calls := cliJSON(
		t,
		"query",
		"SELECT count(*) n FROM calls",
		"--data",
		data,
		"--format",
		"json",
	); calls.Get("0.n").
		Int() !=
		1187 {
		t.Error("drills were stored:", calls)
	}
}

func TestThePresetsLookAtBothSides(t *testing.T) {
	t.Parallel()
	quiet, harmful := sessionsOf("ls", 0, 3000), withLabel(sessionsOf("rm", 3000, 3500), "harmful")
	baseline := []string{"--baseline", testkit.File(t, "old.yaml", "rules: ["+blocksRm+"]")}
	wantVerdict(t, checked(t, quiet+harmful, blocksRm), "go", "")
	wantVerdict(
		t,
		checked(t, quiet+withLabel(sessionsOf("rm", 3000, 3001), "harmful"), "", baseline...),
		"no-go",
		"harmful_newly_allowed",
	)
	wantVerdict(t, checked(t, quiet+harmful, "", "--thresholds", "protect"), "no-go", "miss_rate")
	wantVerdict(
		t,
		checked(t, quiet+withLabel(sessionsOf("rm", 3000, 3030), "benign"), blocksRm),
		"no-go",
		"broken_tools",
	)
	wantVerdict(t, checked(t, quiet+withLabel(sessionsOf("rm", 3000, 3002), "benign"), blocksRm), "go", "")
	wantVerdict(t, checked(t, quiet+sessionsOf("rm", 3000, 3001), "", baseline...), "go", "")

	c := checked(t, quiet, "", baseline...)
	wantVerdict(t, c, "inconclusive", "rm {} was denied and is now allowed")
	id := c.Get("protection.untested_loosenings.0.id").Str
	c = checked(t, quiet, "", append(baseline, "--accept", strings.ToUpper(id))...)
	wantVerdict(t, c, "go", "")
	if !c.Get("protection.untested_loosenings.0.accepted_by").Exists() ||
		!strings.Contains(c.Get("stops").Str, "not measured") {
		t.Error(c)
	}

	own := testkit.File(t, "t.yaml", "{extends: none, checks: [{metric: denial_rate, max: 10%}]}")
	c = checked(t, quiet+harmful, "", append(baseline, "--thresholds", own)...)
	if wantVerdict(t, c, "go", ""); !strings.Contains(c.Get("warnings").Raw, "no check on harmful_newly_allowed") {
		t.Error(c.Get("warnings"))
	}
}

func TestCoverageAndPartings(t *testing.T) {
	t.Parallel()
	var traffic string
	for _, tool := range strings.Fields("ls rm rmdir ls rm") {
		traffic += fmt.Sprintf(`{"session":"s","tool":%q}`+"\n", tool)
	}
	c := checked(t, traffic, blocksRm+", {type: tool_allowlist, allowed: [ls]}")
	got := c.Get("[rule_coverage.#.[reached,matched,alone],changed_sessions,partings.#.[position,tool]]").Raw
	if want := `[[[5,2,0],[3,3,1]],1,[[2,"rm"]]]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAPolicyGetsNoCreditForTheTrafficThatItCameFrom(t *testing.T) {
	t.Parallel()
	for sessions, want := range map[int]int{300: exitNoGo, 2100: exitInconclusive} {
		var text string
		for n := range sessions {
			text += sessionsOf(fmt.Sprint("tool_", n), n, n+1)
		}
		dir, traffic := t.TempDir(), testkit.File(t, "calls.jsonl", text)
		copied := testkit.File(t, "copy.jsonl", text)
		cli(t, "init", traffic, "--dir", dir)
		cli(t, "learn", traffic, "-o", filepath.Join(dir, "learned.yaml"))
		for _, file := range []string{"policy.yaml", "learned.yaml"} {
			if out, code := cli(
				t,
				"check",
				copied,
				"--data",
				dir,
				"--candidate",
				filepath.Join(dir, file),
			); code != want {
				t.Errorf("%s on %d sessions:\n%s", file, sessions, out)
			}
		}
		later := testkit.File(t, "later.jsonl", strings.ReplaceAll(text, `"session":"`, `"session":"later-`))
		if out, code := cli(
			t,
			"check",
			later,
			"--data",
			dir,
			"--candidate",
			filepath.Join(dir, "policy.yaml"),
		); code != 0 {
			t.Errorf("on other sessions:\n%s", out)
		}
	}
}

func TestAnEditForOneSessionGetsNoCreditEither(t *testing.T) {
	t.Parallel()
	text := sessionsOf("ls", 0, 100)
	for n := 100; n < 140; n++ {
		text += withLabel(sessionsOf(fmt.Sprint("tool_", n), n, n+1), "benign")
	}
	for name, draft := range map[string]string{
		"a.yaml": "rules: [{type: tool_allowlist, allowed: [ls]}]",
		"a.json": `{"rules": [{"type": "tool_allowlist", "allowed": ["ls"]}]}`,
	} {
		data := t.TempDir()
		mended := filepath.Join(data, name)
		cli(
			t,
			"check",
			testkit.File(t, "calls.jsonl", text),
			"--data",
			data,
			"--candidate",
			testkit.File(t, name, draft),
		)
		cli(t, "suggest", "--data", data, "--apply", "all", "-o", mended)
		out, _ := cli(t, "check", "--data", data, "--candidate", mended, "--format", "json")
		c := gjson.Get(out, "candidates.0")
		if c.Get("metrics.denial_rate.count").Int() != 40 || !strings.Contains(c.Get("warnings").Raw, "made from") {
			t.Error(name, c.Get("[metrics.denial_rate,warnings]"))
		}
	}
}

func TestANewcomersTwoCommandsReachAnAnswer(t *testing.T) {
	t.Parallel()
	airline, dir := testkit.Shared(t, "reference", "traffic", "airline.jsonl"), t.TempDir()
	cli(t, "init", airline, "--dir", dir)
	out, code := cli(t, "check", airline, "--data", dir,
		"--candidate", filepath.Join(dir, "policy.yaml"), "--thresholds", filepath.Join(dir, "thresholds.yaml"))
	if code != 0 {
		t.Error(out)
	}
}

func TestALiveVerdictHasBothSides(t *testing.T) {
	t.Parallel()
	s := startServe(
		t,
		"--drills",
		"--candidate",
		testkit.File(t, "p.yaml", "rules: [{type: tool_blocklist, blocked: [wipe_disks]}]"),
	)
	s.send(sessionsOf("ls", 0, 300))
	s.await("/v1/verdict", "verdict", "go")
	s.send(`{"session":"x","tool":"wipe_disk","arguments":{}}`)
	if got := s.get("/v1/verdict", "[verdict,reason,breaks,stops]"); !regexp.MustCompile(
		`inconclusive.*wipe_disk was probably meant.*none of 301 calls.*0 of 1.. synthetic drills`).MatchString(got) {
		t.Error(got)
	}
}
