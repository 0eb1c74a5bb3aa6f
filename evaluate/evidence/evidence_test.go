package evidence_test

import (
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/evidence"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/thresholds"
)

func contract(verdict, checks string) string {
	return `{"schema":1,"kind":"contract","verdict":"` + verdict + `","checks":[` + checks + `]}`
}

func result(command, verdict string) string {
	return `{"schema":1,"command":"woulddeny ` + command + `","verdict":"go",
"candidates":[{"verdict":"` + verdict + `","reason":"Why."}]}`
}

func TestEvidenceIsNoBetterThanItsWorstPart(t *testing.T) {
	const pass, fail, skip = `{"status":"pass"}`, `{"name":"ping","status":"fail"}`, `{"status":"skipped"}`
	for _, c := range []struct {
		text    string
		verdict thresholds.Verdict
		summary string
	}{
		{contract("go", pass+","+skip), thresholds.Go, "1 passed, 0 failed, 1 skipped"},
		{contract("go", pass+","+fail), thresholds.NoGo, "1 passed, 1 failed, 0 skipped (ping)"},
		{contract("no-go", pass), thresholds.NoGo, "1 passed, 0 failed, 0 skipped"},
		{contract("go", skip), thresholds.Inconclusive, "0 passed, 0 failed, 1 skipped"},
		{result("mirror", "go"), thresholds.Go, "Why"},
		{result("mirror", "no-go"), thresholds.NoGo, "Why"},
	} {
		path := testkit.File(t, "result.json", c.text)
		all, err := evidence.Load([]string{path})
		testkit.OK(t, err)
		if got := all[0]; got.Verdict != c.verdict || got.Summary != c.summary || !evidence.Is(path) {
			t.Errorf("%s gave %+v, want %s: %s", c.text, got, c.verdict, c.summary)
		}
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for _, text := range []string{"", `{"tool":"read"}`, result("check", "go")} {
		path := testkit.File(t, "other.json", text)
		_, err := evidence.Load([]string{path})
		if err == nil || !strings.Contains(err.Error(), path) || evidence.Is(path) {
			t.Errorf("%q gave %v, want an error that names the file", text, err)
		}
	}
}
