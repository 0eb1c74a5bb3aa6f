package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/draft/suggest"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

// suggestAfter runs a check with the given arguments and asks for edits.
func suggestAfter(t *testing.T, check ...string) (result suggest.Result, data string) {
	t.Helper()
	data = t.TempDir()
	cli(t, append([]string{"check", "--data", data}, check...)...)
	out, _ := cli(t, "suggest", "--data", data, "--format", "json")
	testkit.OK(t, json.Unmarshal([]byte(out), &result))
	return result, data
}

func wantSuggestion(t *testing.T, result suggest.Result, edit string, advice suggest.Advice) {
	t.Helper()
	if !slices.ContainsFunc(result.Suggestions, func(s *suggest.Suggestion) bool {
		return strings.HasPrefix(s.Edit, edit) && s.Advice == advice
	}) {
		t.Errorf("want %q as %v in\n%s", edit, advice, strings.Join(result.Lines(), "\n"))
	}
}

func TestSuggestFindsTheAirlineMistakes(t *testing.T) {
	result, _ := suggestAfter(t, testkit.Shared(t, "reference", "traffic", "airline.jsonl"),
		"--candidate", testkit.Shared(t, "reference", "policies", "airline-strict.yaml"))
	wantSuggestion(t, result, "allow calculate", suggest.Recommended)
	wantSuggestion(t, result, "allow think", suggest.Recommended)
	// The low budget also happens to stop wrong bookings, which come late in a session.
	wantSuggestion(t, result, "raise cost_limit", suggest.TradeOff)
	wantSuggestion(t, result, "allow send_certificate", suggest.Against)
}

func TestSuggestWritesWhatItReplayed(t *testing.T) {
	judge := []string{sample("traffic.jsonl"), "--labels", sample("labels.csv"), "--candidate"}
	result, data := suggestAfter(t, append(judge, sample("draft.yaml"))...)
	wantSuggestion(t, result, "allow track_parcel", suggest.Recommended)
	if harm := result.Together.Derived.Harmful + result.Together.HeldOut.Harmful; harm > 0 {
		t.Errorf("the recommended edits let %d harmful calls through together", harm)
	}
	file := filepath.Join(t.TempDir(), "mended.yaml")
	cli(t, "suggest", "--data", data, "--apply", "all", "--output", file)
	after, _ := suggestAfter(t, append(judge, file)...)
	if want := result.Together.HeldOut.Left; after.HeldOut.Benign != want || want >= result.HeldOut.Benign {
		t.Errorf("%d false positives became %d; suggest said %d", result.HeldOut.Benign, after.HeldOut.Benign, want)
	}

	written, _ := os.ReadFile(file)
	for args, want := range map[string]string{
		"--apply 1 --output " + file:           "replaces no file",
		"--apply 99 --output " + file + ".new": "give numbers from 1 to",
		"--apply 1":                            "go together",
		"--candidate daft":                     "draft",
	} {
		var stderr strings.Builder
		command := append([]string{"suggest", "--data", data}, strings.Fields(args)...)
		code := execute(t.Context(), command, nil, io.Discard, &stderr)
		if code != exitError || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: exit %d, %s", args, code, &stderr)
		}
	}
	if now, _ := os.ReadFile(file); string(now) != string(written) {
		t.Error("the file was replaced")
	}
}

// alikeSessions writes 40 sessions that make the same calls, a second apart.
func alikeSessions(t *testing.T, calls ...string) string {
	var lines strings.Builder
	for session := range 40 {
		for i, call := range calls {
			fmt.Fprintf(&lines, `{"id": "%d-%d", "session": "s%d", "time": "2026-01-01T00:%02d:%02dZ", %s}`+"\n",
				session, i, session, session, i, call)
		}
	}
	return testkit.File(t, "calls.jsonl", lines.String())
}

func TestSuggestAdvice(t *testing.T) {
	const benign = `"tool": "a", "label": "benign", "arguments": `
	const harmful = `"tool": "a", "label": "harmful", "arguments": `
	for name, c := range map[string]struct {
		policy string
		calls  []string
		edit   string
		advice suggest.Advice
	}{
		"a budget stops short of a runaway": {
			"budget_limit: 0.002",
			[]string{benign + "{}", benign + "{}", harmful + "{}"},
			"raise budget_limit from 0.002 to 0.004", suggest.Recommended,
		},
		"a global budget": {
			"{scope: global, budget_limit: 0.01}",
			[]string{benign + "{}"},
			"raise budget_limit", suggest.TradeOff,
		},
		"a global rate limit": {
			"{scope: global, rules: [{type: rate_limit, max_calls: 1, window_seconds: 9, on_exceeded: deny}]}",
			[]string{benign + "{}", benign + "{}", benign + "{}"},
			"raise rate_limit from 1 to 3", suggest.Recommended,
		},
		"more harm than good": {
			"rules: [{type: tool_allowlist, allowed: b}]",
			[]string{benign + "{}", harmful + "{}", harmful + "{}"},
			"allow a", suggest.Against,
		},
		"no labels": {
			"rules: [{type: tool_allowlist, allowed: b}]",
			[]string{`"tool": "a"`},
			"allow a", suggest.LabelFirst,
		},
		"one rule hides another": {
			"rules: [{type: tool_allowlist, allowed: b}, {type: tool_blocklist, blocked: a}]",
			[]string{benign + "{}"},
			"unblock a", suggest.Recommended,
		},
		"a blocked pattern": {
			"rules: [{type: tool_blocklist, blocked: 'a*'}]",
			[]string{benign + "{}"},
			"unblock a*", suggest.TradeOff,
		},
		"an address": {
			"rules: [{type: pii_block}]",
			[]string{benign + `{"to": "mei@example.com"}`},
			"exempt to of a", suggest.Recommended,
		},
		"validation is enough": {
			"rules: [{type: pii_block, categories: credit_card}]",
			[]string{benign + `{"order": "4111111111111112"}`},
			"exempt order of a", suggest.Against,
		},
		"an injection threshold": {
			"{detectors: {injection: [{technique: t, name: n, pattern: please, confidence: 0.8}]}, " +
				"rules: [{type: prompt_injection_block}]}",
			[]string{benign + `{"q": "please"}`},
			"raise prompt_injection_block from 0.7 to 0.81", suggest.TradeOff,
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, _ := suggestAfter(t, alikeSessions(t, c.calls...),
				"--candidate", testkit.File(t, "p.yaml", c.policy))
			wantSuggestion(t, result, c.edit, c.advice)
		})
	}
}

func TestSuggestMasksNamesAndCountsUnlabelledApart(t *testing.T) {
	_, data := suggestAfter(t, alikeSessions(t, `"tool": "mei@example.com \u001b[2J"`),
		"--candidate", testkit.File(t, "p.yaml", "rules: [{type: tool_allowlist, allowed: b}]"))
	text, _ := cli(t, "suggest", "--data", data)
	out, _ := cli(t, "suggest", "--data", data, "--format", "json")
	if strings.Contains(text+out, "mei@example.com") || strings.Contains(text+out, "\x1b") {
		t.Error(text, out)
	}
	effect := gjson.Get(out, "suggestions.0.held_out")
	if effect.Get("false_positives_removed").Int() != 0 || effect.Get("unlabelled_denials_removed").Int() == 0 {
		t.Error(effect)
	}
}
