//go:build interop

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

// startReview checks traffic and opens the console on the run.
func startReview(t *testing.T, check []string, flags ...string) *served {
	s := &served{address: freeAddress(t), data: t.TempDir()}
	cli(t, append([]string{"check", "--data", s.data}, check...)...)
	review := []string{"woulddeny", "review", "--listen", s.address, "--data", s.data}
	s.daemon = startDaemon(t, append(review, flags...)...)
	s.awaitConsole()
	return s
}

func (s *served) awaitConsole() {
	eventually(s.t, "the console answers", func() bool {
		status, _ := s.request("GET", "/review/", "")
		return status != 0
	})
}

// denying is a check whose candidate denies every tool that starts with rm.
func denying(t *testing.T, traffic string) []string {
	policy := testkit.File(t, "p.yaml", "rules: [{type: tool_blocklist, blocked: ['rm*']}]")
	return []string{testkit.File(t, "t.jsonl", sessionsOf("read", 0, 400)+traffic), "--candidate", policy}
}

func (s *served) wantLabels(t *testing.T, want int) {
	t.Helper()
	_, export := s.request("GET", "/review/labels.csv", "")
	if got := strings.Count(export, "\n") - 1; got != want {
		t.Fatalf("%d calls have a label, not %d", got, want)
	}
}

func TestInteropReviewTurnsInconclusiveIntoGo(t *testing.T) {
	s := startReview(t, []string{sample("traffic.jsonl"), "--candidate", sample("fixed.yaml")})
	second := openTab(t, s.console("view=verdict"))
	second.await(".word", "INCONCLUSIVE")
	b := openTab(t, s.console("view=verdict"))
	b.click("#next-step")
	b.await("#detail", "[email]")
	b.wantFit("review", wide, phone)
	if masked := b.text("#detail"); strings.Contains(masked, "@example.com") {
		t.Error("before the click the page shows", masked)
	}
	b.click(`[data-key="r"]`)
	b.await("#revealed", "@example.com")
	b.click("#revealed button")
	for range 3 {
		b.click(".group:not(.done)")
		b.await(".group[aria-current]:not(.done)", "_")
		b.click("#all-harmful")
		if b.eval("document.querySelector('#confirm').open") == "true" {
			b.confirm("")
		}
		b.await(".group[aria-current]", "✓")
	}
	b.await(".verdict.go", "GO")
	second.await(".verdict.go", "GO")
	if _, code := cli(t, "report", "--data", s.data); code != 0 {
		t.Errorf("report exits %d after the review", code)
	}
	for left := 2; left >= 0; left-- {
		b.idle()
		b.keys("u")
		eventually(t, "it is undone", func() bool { return strings.Count(b.text("#done"), "Undo") == left })
	}
	second.await(".word", "INCONCLUSIVE")
}

func TestInteropADoubleClickLabelsOneGroupAndAReloadKeepsTheUndo(t *testing.T) {
	s := startReview(t, denying(t, sessionsOf("rm_a", 400, 405)+sessionsOf("rm_b", 405, 408)))
	b := openTab(t, s.console(""))
	b.doubleClick("#all-benign", "Labelled 5 calls benign")
	s.wantLabels(t, 5)

	b.do(chromedp.Reload())
	b.aim("#undo")
	s.kill()
	b.click("#undo")
	b.await("#toast", "did not answer")
	if b.eval("document.querySelector('#toast').getBoundingClientRect().bottom <= innerHeight") != "true" {
		t.Error("the error is off the screen")
	}
	s.start()
	s.awaitConsole()
	b.await(".word", "O")
	b.click("#undo")
	b.await("#toast", "Took back 5 labels")
	s.wantLabels(t, 0)
}

func TestInteropKeysActOnlyOnWhatIsShown(t *testing.T) {
	s := startReview(t, denying(t, sessionsOf("rm", 400, 900)))
	b := openTab(t, s.console(""))
	b.aim("#later")
	b.keys("B")
	b.await("#toast", "not on the screen")
	b.aim("#all-benign")
	b.keys("B")
	b.await("#confirm", "Label 500 calls benign? This page shows only 20")
	b.click("#confirm-no")

	b.click("#sample")
	b.await("#sampling", "50 calls left")
	b.click("#later")
	b.await("#detail", "Calls 21 to 40 of 50")
	b.aim(`[data-key="b"]`)
	b.keys("bB")
	b.idle()
	s.wantLabels(t, 0)
	b.keys("nb")
	b.await("#sampling", "49 calls left")
	s.wantLabels(t, 1)
}

func TestInteropAFinishedSampleIsMarkedAsAnEstimate(t *testing.T) {
	s := startReview(t, denying(t, sessionsOf("rm", 400, 900)))
	b := openTab(t, s.console(""))
	b.eval("document.querySelector('#sample-size').value = '10'")
	b.click("#sample")
	for left := 10; left > 0; left-- {
		b.await("#sampling", fmt.Sprintf(": %d call", left))
		b.idle()
		b.eval("document.querySelector('.call:not(:has(.pill.harmful))').focus()")
		b.keys("h")
	}
	b.await("#estimate", "of the other 490 calls")
	b.await("#sample", "Add to the sample")
}

func TestInteropAnAddressHoldsTheFiltersAndASessionIsWhole(t *testing.T) {
	var traffic strings.Builder
	for n := range 130 {
		fmt.Fprintf(&traffic, `{"id":"l%d","session":"long","tool":"rm_long","arguments":{"n":"needle%d."}}`+"\n", n, n)
	}
	s := startReview(t, denying(t, traffic.String()+sessionsOf("rm_b", 400, 600)))
	b := openTab(t, s.console(""))
	b.click("#search")
	b.keys("needle7.\r")
	b.await("#detail", "1 call under these filters")
	other := openTab(t, b.eval("location.href"))
	other.await("#detail", "needle7.")
	other.click("#all-harmful")
	b.await(".call .pill", "harmful")
	s.wantLabels(t, 1)
	b.click(".call a.button")
	b.await("#detail", "Calls 1 to 100 of 130")
	b.wantFit("session", wide, phone)
}

func TestInteropALooseningIsAcceptedWithAReason(t *testing.T) {
	traffic := testkit.File(t, "t.jsonl", sessionsOf("read", 0, 600))
	s := startReview(t, []string{traffic, "--baseline", blocklist(t, "rm"), "--candidate", blocklist(t, "wipe")})
	b := openTab(t, s.console("view=verdict"))
	b.await(".word", "INCONCLUSIVE")
	b.click("#next-step")
	b.await("#findings", "rm")
	b.wantFit("findings", wide, phone)
	b.click("[id^=accept-l]")
	b.confirm("rm is gone")
	b.await("#findings", "Accepted by")
	b.await(".verdict.go", "GO")
	b.click("[id^=withdraw-]")
	b.await(".word", "INCONCLUSIVE")
}

func TestInteropHostileAndLongNamesStayTextAndFit(t *testing.T) {
	name := "rm<img src=x onerror=alert(1)>" + strings.Repeat("long", 40)
	s := startReview(t, denying(t, sessionsOf(name, 400, 410)))
	b := openTab(t, s.console(""))
	for _, view := range []string{"verdict", "review", "suggestions"} {
		b.open(s.console("view=" + view))
		b.await("main", "rm")
		b.wantFit("long-"+view, phone)
		if b.eval("document.images.length") != "0" {
			t.Error("a name became markup in", view)
		}
	}
	b.open("http://" + s.address + "/review/report")
	b.await("main", "<img src=x")
	b.wantFit("long-report", wide, a4, phone)
}

func TestInteropTheSamplesReportAndViewsFit(t *testing.T) {
	page := filepath.Join(t.TempDir(), "report.html")
	s := startReview(t, []string{
		sample("traffic.jsonl"), "--baseline", sample("current.yaml"), "--candidate", sample("draft.yaml"),
		"--labels", sample("labels.csv"), "--drills", "-o", page,
	})
	b := openTab(t, "file://"+page)
	b.await("main", "NO-GO")
	b.wantFit("report", wide, a4, phone)
	for view, want := range map[string]string{
		"verdict": "By tool", "findings": "get through", "suggestions": "Suggested edits for", "runs": "NO-GO",
		"terms": "Metrics", "rollout": "belong to",
	} {
		b.open(s.console("view=" + view))
		b.await("main", want)
		b.wantFit("sample-"+view, wide, phone)
	}
}

func TestInteropSigningInWithTheToken(t *testing.T) {
	s := startReview(t, denying(t, sessionsOf("rm", 400, 403)), "--token", "secret")
	b := openTab(t, s.console("view=review&tool=rm"))
	b.wantFit("signin", wide, phone)
	b.click("[name=name]")
	b.keys("ann\twrong\r")
	b.await("[role=alert]", "not the token")
	b.click("[name=name]")
	b.keys("ann\tsecret\r")
	b.await("#detail", "under these filters")
	b.click("#all-harmful")
	b.await("#done", "ann (unverified)")
	b.click(".person button")
	b.await("h1", "Sign in")
}
