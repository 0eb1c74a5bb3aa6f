package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

// filesWith searches the bytes of every file below dir.
func filesWith(t *testing.T, dir, text string) (found []string) {
	testkit.OK(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil // serve may be removing it
		}
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(text)) {
			found = append(found, path)
		}
		return nil
	}))
	return found
}

func requireGone(t *testing.T, dir string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if found := filesWith(t, dir, text); found != nil {
			t.Errorf("%s is still in %v", text, found)
		}
	}
}

const readsPayloads = `rules:
  - {type: arg_range, tool: pay, argument: amount, max: 100}
  - {type: output_scan}
`

// payments has 300 sessions, of which the first three pay too much.
func payments(format string) string {
	var lines strings.Builder
	for n := range 300 {
		amount := 5
		if n < 3 {
			amount = 500
		}
		fmt.Fprintf(&lines, format+"\n", n, amount)
	}
	return lines.String()
}

const (
	paymentAsked = `{"id":"c%[1]d","session":"s%[1]d","tool":"pay","arguments":{"amount":%d,"memo":"private-memo"},` +
		`"user_request":"private-request"`
	paymentWhole = paymentAsked + `,"result":"private-result","status":"ok"}`
	// paymentEnded is a later word on the call, which leaves out its arguments.
	paymentEnded = `{"id":"c%[1]d","session":"s%[1]d","tool":"pay","result":"private-result %d","status":"ok"}`
)

func TestACheckWithoutPayloadsDecidesTheSameAndStoresNone(t *testing.T) {
	t.Parallel()
	policy := testkit.File(t, "p.yaml", readsPayloads)
	stricter := testkit.File(t, "strict.yaml", "rules: [{type: arg_range, tool: pay, argument: amount, max: 99}]")
	for name, files := range map[string][]string{
		"whole calls": {testkit.File(t, "whole.jsonl", payments(paymentWhole))},
		"calls in two files": {
			testkit.File(t, "asked.jsonl", payments(paymentAsked+"}")),
			testkit.File(t, "ended.jsonl", payments(paymentEnded)),
		},
	} {
		t.Run(name, func(t *testing.T) {
			data := t.TempDir()
			check := append([]string{"check", "--candidate", policy, "--baseline", stricter, "--drills"}, files...)
			const outcome = "candidates.0.[verdict,metrics.denial_rate,metrics.unevaluated_rate,stops]"
			want := cliJSON(t, append(check, "--data", t.TempDir())...).Get(outcome).Raw
			report := cliJSON(t, append(check, "--data", data, "--keep-payloads=false")...)
			if got := report.Get(outcome).Raw; got != want || strings.Contains(report.Raw, "private-") {
				t.Errorf("want %s, got %s in\n%s", want, got, report.Raw)
			}
			requireGone(t, data, "private-memo", "private-result", "private-request")

			stored := []string{"check", "--data", data, "--candidate"}
			for _, needy := range []string{stricter, testkit.File(t, "scan.yaml", "rules: [{type: output_scan}]")} {
				out, code := cli(t, append(stored, needy)...)
				if code != exitInconclusive || !strings.Contains(out, "--keep-payloads=false did not store") {
					t.Errorf("%s on the stored calls: exit %d\n%s", needy, code, out)
				}
			}
			if out, code := cli(t, append(stored, testkit.File(t, "names.yaml", deniesRm))...); code != 0 {
				t.Errorf("a policy that needs no payloads: exit %d\n%s", code, out)
			}

			cli(t, append([]string{"import", "--data", data}, files...)...)
			const counts = "[traffic.calls,candidates.0.metrics.denial_rate.[count,total]]"
			if got := cliJSON(t, append(stored, policy)...).Get(counts).Raw; got != "[300,[3,300]]" {
				t.Errorf("once the files are imported whole: %s", got)
			}
			var notes strings.Builder
			execute(t.Context(), append(stored, policy, "--keep-payloads=false"), nil, &notes, &notes)
			if !strings.Contains(notes.String(), "still has the payloads") {
				t.Errorf("no warning of the stored payloads: %s", &notes)
			}
		})
	}
}

func TestAReportWithoutPayloadsShowsTheRuleAndThePath(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"text", "markdown", "html"} {
		out, _ := cli(t, "check", testkit.File(t, "calls.jsonl", payments(paymentWhole)), "--format", format,
			"--candidate", testkit.File(t, "p.yaml", readsPayloads), "--keep-payloads=false", "--data", t.TempDir())
		if !strings.Contains(out, "arg_range") || !strings.Contains(out, "at amount") {
			t.Errorf("%s:\n%s", format, out)
		}
	}
}

func TestServeWithoutPayloadsEmptiesItsStreams(t *testing.T) {
	t.Parallel()
	policy := testkit.File(t, "p.yaml", readsPayloads)
	s := startServe(t, "--candidate", policy, "--keep-payloads=false")
	s.send(payments(paymentAsked + "}"))
	s.await("/v1/verdict", "calls", "300")
	s.send(payments(paymentEnded))
	s.await("/v1/report", "[verdict,candidates.0.metrics.denial_rate.[count,total]]", `["go",[3,300]]`)
	eventually(t, "no file has a payload", func() bool { return filesWith(t, s.data, "private-") == nil })

	s.kill()
	testkit.OK(t, os.WriteFile(policy, []byte(strings.Replace(readsPayloads, "100", "200", 1)), 0o600))
	s.start()
	s.await("/v1/report", "[verdict,candidates.0.metrics.unevaluated_rate.count]", `["inconclusive",300]`)
	if _, report := s.request("GET", "/v1/report", ""); !strings.Contains(report, "--keep-payloads=false did not") {
		t.Errorf("the new candidate is not told why: %s", report)
	}
}

func TestErasingLeavesNoByteOfASessionOrAPrincipal(t *testing.T) {
	t.Parallel()
	call := func(id, session, principal, secret string) string {
		return fmt.Sprintf(`{"id":%q,"session":%q,"principal":%q,"tool":"rm","arguments":{"path":%q},"result":%[4]q,`+
			`"user_request":%[4]q}`, id, session, principal, secret) + "\n"
	}
	policy, bus := testkit.File(t, "p.yaml", deniesRm), freeAddress(t)
	s := startServe(t, "--candidate", policy, "--nats-listen", bus)
	s.send(sessionsOf("read", 0, 400) + call("k", "kept-session", "kept-user", "kept-secret") +
		call("gone-1", "gone-live", "gone-user", "gone-secret-1") + call("gone-2", "gone-live", "", "gone-secret-2"))
	s.await("/v1/verdict", "calls", "403")
	transcript := testkit.File(t, "gone-file.jsonl", call("gone-3", "gone-file", "", "gone-secret-3"))
	others := testkit.File(t, "others.jsonl", sessionsOf("read", 400, 800))
	check := []string{"check", others, "--candidate", policy, "--data", s.data}
	judged := cliJSON(t, append(check, transcript, "--drills")...).Get("run").Str
	untouched := cliJSON(t, check...).Get("run").Str
	cli(t, "rollout", "start", policy, "--canary-tools", "read", "--high-risk", "rm", "--data", s.data)
	spool, err := capture.OpenSpool(filepath.Join(s.data, "spool", "receiver"), 1<<20)
	testkit.OK(t, err)
	_, err = spool.Append([]byte(call("gone-4", "gone-live", "", "gone-4")+call("w", "waits", "", "kept-spooled")), 0)
	testkit.OK(t, err)

	erase := []string{"prune", "--principal", "gone-user", "--session", "gone-file", "--data", s.data}
	var refusal strings.Builder
	if execute(t.Context(), erase, nil, &refusal, &refusal) == 0 || !strings.Contains(refusal.String(), "stop serve") {
		t.Errorf("while serve runs: %s", &refusal)
	}
	testkit.OK(t, s.cmd.Process.Signal(syscall.SIGTERM))
	testkit.OK(t, s.cmd.Wait())
	out, _ := cli(t, append(erase, "--dry-run")...)
	if out != "Would erase 3 calls in 2 sessions\n" || filesWith(t, s.data, "gone-secret-1") == nil {
		t.Fatalf("after a dry run: %s", out)
	}
	cli(t, erase...)
	cli(t, erase...) // a second time does no harm
	for run, want := range map[string]string{judged: `["inconclusive",400]`, untouched: `["go",400]`} {
		if got := cliJSON(t, "report", run, "--data", s.data).Get("[verdict,traffic.calls]").Raw; got != want {
			t.Errorf("run %s is %s, want %s", run, got, want)
		}
	}
	requireGone(t, s.data, "gone-")
	if filesWith(t, s.data, "kept-secret") == nil || filesWith(t, s.data, "kept-spooled") == nil {
		t.Error("another session has gone too")
	}

	s.start()
	s.send(sessionsOf("read", 800, 810))
	s.await("/v1/verdict", "[verdict,calls]", `["go",411]`)
	if status, _ := cli(t, "rollout", "status", "--data", s.data); !strings.Contains(status, "observe") {
		t.Errorf("the rollout is lost: %s", status)
	}
}

func TestErasingNeverLosesWaitingCalls(t *testing.T) {
	t.Parallel()
	s := startServe(t)
	s.request("POST", "/v1/traces", toolSpan(1), "Content-Type", "application/json")
	s.kill()
	var out strings.Builder
	if execute(t.Context(), []string{"prune", "--session", "other", "--data", s.data}, nil, &out, &out) != 0 {
		if !strings.Contains(out.String(), "calls are waiting") {
			t.Fatal(&out)
		}
	}
	s.start()
	eventually(t, "the span's call is stored", func() bool {
		return s.answers("GET", "/healthz", "") &&
			cliJSON(t, "query", "SELECT count(*) AS n FROM calls", "--data", s.data).Get("0.n").Int() == 1
	})
}

func TestErasingASessionMendsNoGap(t *testing.T) {
	t.Parallel()
	for _, gap := range []string{`{"id":"no tool"}`, `{"dropped":5}`, `{"doubt":"it may be cut"}`} {
		data := t.TempDir()
		cli(t, "import", testkit.File(t, "others.jsonl", sessionsOf("read", 0, 400)), "--data", data)
		cli(t, "import", testkit.File(t, "gone-file.jsonl", sessionsOf("read", 400, 401)+gap), "--data", data)
		cli(t, "prune", "--session", "s400", "--data", data)
		requireGone(t, data, "gone-file")
		out, code := cli(t, "check", "--candidate", testkit.File(t, "p.yaml", deniesRm), "--data", data)
		if code != exitInconclusive {
			t.Errorf("with %s: exit %d\n%s", gap, code, out)
		}
	}
}

func TestAnExternalEngineDoesNotPassCallsWhoseArgumentsWereNotKept(t *testing.T) {
	t.Parallel()
	const allowsAll = `exec:while read -r line; do echo '{"decisions":[{"id":"c0","action":"ALLOW"}]}'; done`
	calls, data := testkit.File(t, "calls.jsonl", sessionsOf("read", 0, 1)), t.TempDir()
	unevaluated := func(args ...string) int64 {
		args = append(args, "--candidate", allowsAll, "--data", data, "--keep-payloads=false")
		return cliJSON(t, args...).Get("candidates.0.metrics.unevaluated_rate.count").Int()
	}
	if whole, stored := unevaluated("check", calls), unevaluated("check"); whole != 0 || stored != 1 {
		t.Errorf("%d unevaluated in the file, and %d as stored", whole, stored)
	}
}
