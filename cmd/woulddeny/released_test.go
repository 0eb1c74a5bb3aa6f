package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/enforce/approval"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

// Each archive under testdata/released is a data folder as a release wrote it, with what that release printed from it.
// They are never rewritten: a release that changes the format adds one, with the script that is beside them.
func forEachArchive(t *testing.T, folder string, test func(t *testing.T, dir, data string)) {
	archives, _ := filepath.Glob(filepath.Join(folder, "*.tar.gz"))
	if len(archives) == 0 {
		t.Fatal("the archives are missing")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			dir := t.TempDir()
			testkit.OK(t, exec.Command("tar", "-xzf", archive, "-C", dir).Run())
			test(t, dir, filepath.Join(dir, "data"))
		})
	}
}

// sameAt compares today's JSON with the release's at a path.
func sameAt(t *testing.T, path string, today gjson.Result, released string) {
	t.Helper()
	got, want := today.Get(path+"|@ugly").Raw, gjson.Get(released, path+"|@ugly").Raw
	if got != want || want == "" {
		t.Errorf("%s is %.500s, and was %.500s", path, got, want)
	}
}

func TestReleasedDataFoldersOpenWhole(t *testing.T) {
	forEachArchive(t, "testdata/released", func(t *testing.T, dir, data string) {
		report := contentOf(t, dir, "report.json")
		const figures = "[run,verdict,traffic.calls,traffic.labelled,traffic.digest," +
			"candidates.0.digest,candidates.0.metrics.false_positive_rate.high]"
		sameAt(t, figures, cliJSON(t, "report", "--data", data), report)
		// With --reveal the report is worked out again from the stored rows.
		again := cliJSON(t, "report", "--reveal", "--data", data)
		sameAt(t, figures, again, report)
		if strings.Contains(report, "accepted_by") { // this archive also has a finished sample
			sameAt(t, "candidates.0.protection.@dig:accepted_by", again, report)
			sameAt(t, "candidates.0.metrics.false_positive_rate.[estimated,value]", again, report)
		}

		const fields = "..#.[id,decision_id,action,reason_codes,matched_rules,cumulative_cost]"
		decisions, _ := cli(t, "decisions", "--data", data)
		released := contentOf(t, dir, "decisions.jsonl")
		if gjson.Get(decisions, fields).Raw != gjson.Get(released, fields).Raw || decisions == "" {
			t.Error("the decisions differ")
		}
		if labels, _ := cli(t, "label", "--export", "-", "--data", data); labels != contentOf(t, dir, "labels.csv") {
			t.Error("the labels differ")
		}
		// Identity must not drift, or every call would be stored a second time.
		imported, _ := cli(t, "import", filepath.Join(dir, "calls.jsonl"), "--data", data)
		if !strings.HasPrefix(imported, "0 new calls") {
			t.Error(imported)
		}
		sameAt(t, "traffic.digest", cliJSON(t, "check", "--candidate", sample("fixed.yaml"), "--data", data), report)
	})
}

// The scripts in testdata/released/serve say what is in these archives.
const releasedServes = "testdata/released/serve"

func TestAReleasedGoStillApproves(t *testing.T) {
	forEachArchive(t, releasedServes, func(t *testing.T, dir, data string) {
		report := contentOf(t, dir, "approval.json")
		run := gjson.Get(report, "run").Str
		digest := gjson.Get(report, "candidates.0.digest").Str
		for _, source := range []approval.Source{
			{DataDir: data, Command: "test"},
			{ReportFile: filepath.Join(dir, "approval.json")},
		} {
			found, err := source.Find(t.Context(), approval.Request{Digest: digest})
			if err != nil || found.Run != run {
				t.Errorf("%+v: found %s, %v", source, found, err)
			}
		}
		// The policy must keep its digest, and the calls their labels.
		again := cliJSON(t, "check", "--candidate", filepath.Join(dir, "approved.yaml"), "--data", data)
		sameAt(t, "[verdict,candidates.0.digest,traffic.labelled]", again, report)
	})
}

func TestAReleasedServeThatWasKilledLosesNothing(t *testing.T) {
	t.Parallel()
	forEachArchive(t, releasedServes, func(t *testing.T, dir, data string) {
		// The calls grow older with the archive, so nothing may age out.
		s := startServeOn(t, data, "--candidate", filepath.Join(dir, "next.yaml"), "--nats-listen", freeAddress(t),
			"--window", "36500d", "--session-idle", "36500d", "--retain", "0", "--silence", "0")
		// The release had decided 40 calls and denied 10. Another 20 were waiting, 5 of them to be denied.
		const denials = "candidates.0.metrics.denial_rate.[count,total]"
		s.await("/v1/report", denials, "[15,60]")
		// A sender's retry of a waiting call is still that call.
		s.send(sessionsOf("pay", 360, 362))
		s.await("/v1/report", denials, "[16,61]")

		status := contentOf(t, dir, "status.json")
		today := s.rolloutStatus()
		for field := range gjson.Parse(status).Map() {
			if field != "progress" { // it counts the calls that have come since
				sameAt(t, field, today, status)
			}
		}
		s.rollout("promote", "--force", "a test")
		after := s.rolloutStatus()
		newEvents := after.Get("history.#").Int() - gjson.Get(status, "history.#").Int()
		if after.Get("stage").Str != "canary" || newEvents != 1 {
			t.Errorf("after a promotion: %s", after)
		}
	})
}

func TestAReleasedRollbackStillStands(t *testing.T) {
	t.Parallel()
	forEachArchive(t, "testdata/released/rolled-back", func(t *testing.T, dir, data string) {
		s := startServeOn(t, data, "--candidate", filepath.Join(dir, "next.yaml"), "--nats-listen", freeAddress(t),
			"--window", "36500d", "--session-idle", "36500d", "--retain", "0", "--silence", "0")
		s.await("/v1/report", "candidates.0.metrics.denial_rate.[count,total]", "[0,300]")
		today := s.rolloutStatus()
		if stage := today.Get("stage").Str; stage != "rolled-back" {
			t.Errorf("the stage is %q", stage)
		}
		sameAt(t, "[policy,approved,high_risk,since,last,history]", today, contentOf(t, dir, "status.json"))
		// The calls alone would give go.
		if _, answer := s.request("GET", "/v1/verdict", ""); gjson.Get(answer, "verdict").Str != "no-go" {
			t.Errorf("the gate answers %.500s", answer)
		}
	})
}
