//go:build interop

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

// The cases share one browser and one console, in this order: the last ones add runs and restart it.
func TestInteropAReviewForgivesSlips(t *testing.T) {
	d := openDesk(t)
	d.try(t, "undo cancels a draw", undoCancelsADraw)
	d.try(t, "keys during a save", keysDuringASave)
	d.try(t, "keys past a page and a group", keysPastAPageAndAGroup)
	d.try(t, "an earlier label is corrected", anEarlierLabelIsCorrected)
	d.try(t, "undo shows what it changes", undoShowsWhatItChanges)
	d.try(t, "the session page", theSessionPage)
	d.try(t, "search", searchFindsWhatIsShown)
	d.try(t, "links", linksLeadWhereTheySay)
	d.try(t, "groups", groupsSayWhatTheyAre)
	d.try(t, "the suggest command", theSuggestCommandRuns)
	d.try(t, "a proxy's error page", aProxysErrorPagePasses)
	d.try(t, "a later run", aLaterRun)
	d.try(t, "no payloads", aRunWithoutPayloads)
	d.try(t, "signing in again", signingInAgain)
	d.try(t, "a live run", aLiveRun)
}

func undoCancelsADraw(t *testing.T, d *desk) {
	d.show("")
	d.draw("10")
	d.keys("nhhhhhhhhhh")
	d.await("#estimate", "Estimated")
	d.idle()
	estimate, verdict := d.text("#estimate"), d.text("#verdict")
	d.draw("25")
	d.wantFit("sampling", wide, phone)
	d.keys("u")
	d.await("#toast", "Cancelled the draw of 25 calls")
	d.idle()
	if d.text("#sampling") != "" || d.text("#estimate") != estimate || d.text("#verdict") != verdict {
		t.Errorf("before: %s %s\nafter: %s %s", verdict, estimate, d.text("#verdict"), d.text("#detail > p"))
	}
}

var labelByKey = map[rune]string{'b': "benign", 'h': "harmful"}

func keysDuringASave(t *testing.T, d *desk) {
	const typed = "bbhbbhbbhb"
	d.show("")
	d.keys("n")
	var seen []string
	d.saves.Lock()
	for _, key := range typed {
		seen = append(seen, d.picked())
		d.keys(string(key))
	}
	d.keys("uh") // the last one was a slip
	d.saves.Unlock()
	d.await("#detail", "6 benign, 4 harmful")
	d.idle()
	for i, key := range typed[:9] + "h" {
		if got := d.labelOf(seen[i]); got != labelByKey[key] {
			t.Errorf("call %d is %q, after the key %c", i, got, key)
		}
	}
}

func keysPastAPageAndAGroup(t *testing.T, d *desk) {
	d.show("")
	d.keys("n")
	var seen []string
	for n := range 25 {
		eventually(t, "the next call is picked", func() bool { return !slices.Contains(seen, d.picked()) })
		seen = append(seen, d.picked())
		d.keys(string("hbbbb"[n%5]))
	}
	d.await("#detail", "20 benign, 5 harmful")
	if got := d.labelOf(seen[20]); got != "harmful" {
		t.Errorf("the first call of the second page is %q", got)
	}

	d.show("tool=mcp*")
	d.keys("nbbbh")
	d.await("#detail", "3 benign, 0 harmful")
	d.await("#toast", "The key h did nothing")

	d.show("")
	d.saves.Lock()
	d.keys("nhu" + "kkjjnb") // the b is pressed before its call can have been seen
	d.saves.Unlock()
	d.await("#toast", "The key b did nothing")
	if d.eval("document.querySelectorAll('.group')[2].ariaCurrent") != "true" {
		t.Error("the keys have led to", d.text(".group[aria-current]"))
	}
}

func anEarlierLabelIsCorrected(t *testing.T, d *desk) {
	d.show("tool=mcp*")
	d.click("#all-benign")
	d.await("#detail", "3 benign")
	d.show("tool=Read")
	d.keys("nhhhhhhhh")
	d.await("#detail", "8 harmful")
	d.await("#done tr:first-child", "Labelled 1 call harmful: Read")
	d.click("#more-steps")
	d.await("#done tr:last-child", "Labelled 3 calls benign, such as mcp__mail__send")
	d.wantFit("steps", wide, phone)

	d.click("#done tr:last-child a")
	d.click("#relabel-harmful")
	d.confirm("")
	d.await("#detail", "0 benign, 3 harmful")
	group := d.eval("document.querySelector('.group[aria-current]').id")
	d.label("benign", "--group", group, "--relabel")
	d.await("#detail", "3 benign, 0 harmful")
}

func undoShowsWhatItChanges(t *testing.T, d *desk) {
	d.show("")
	d.click("#later")
	d.await("#detail", "Calls 21 to")
	d.keys("nn")
	call := d.picked()
	d.keys("b")
	d.await("#detail", "1 benign")
	d.show("tool=mcp*")
	d.keys("u")
	d.await("#toast", "Took back 1 label (benign): ")
	d.idle()
	if d.picked() != call || !d.isOnScreen(call) || d.labelOf(call) != "" {
		t.Errorf("the page shows %s", d.text("#detail"))
	}
}

func theSessionPage(t *testing.T, d *desk) {
	d.show("q=yes&tool=mcp*")
	d.click(".call a.button")
	d.await("#detail", "to [email]")
	d.keys("r")
	d.await("#revealed", "to kim@example.com")
	d.wantFit("revealed", wide, phone)
	d.click("#revealed button")
	call := d.eval("location.hash.slice(1)")
	d.keys("h")
	d.await("#done", "Labelled 1 call harmful")
	d.wantFit("session-steps", wide, phone)
	d.keys("u")
	d.await("#toast", "Took back 1 label")
	d.idle()
	if d.picked() != call || d.labelOf(call) != "" {
		t.Errorf("the page shows %s", d.text("#detail"))
	}

	// A group's label cannot be seen here, so undoing it leads to the group.
	session := d.eval("location.href")
	d.show("tool=mcp*")
	d.click("#all-benign")
	d.await("#detail", "3 benign")
	d.open(session)
	d.keys("u")
	d.await("#detail", "3 without a label")
	d.await("#toast", "Took back 3 labels")
}

func searchFindsWhatIsShown(_ *testing.T, d *desk) {
	d.show("tool=Bash")
	command := []rune(d.text(".call:first-of-type pre"))
	for text, want := range map[string]string{
		"Müller": "m1", "发票": "m1", `say "yes"`: "m2", `say \"yes\" in C:\\temp`: "m2", `C:\temp`: "m2",
		string(command[:min(60, len(command))]): string(command[:12]),
	} {
		d.eval("document.querySelector('#detail').remove(), document.querySelector('[name=tool]').value = ''")
		d.eval("document.querySelector('#search').value = %q", text)
		d.click("#filters button")
		d.await("#detail", "under these filters")
		d.await(".call", want)
	}
}

func linksLeadWhereTheySay(t *testing.T, d *desk) {
	for _, name := range []string{"none", "email"} {
		d.show("view=verdict")
		d.click("#slices a[href*='agent='][href*='" + name + "']")
		d.await("#detail", "under these filters")
	}
	d.show("view=verdict")
	d.click("#checks .term")
	d.await("h1", "Terms")
	d.click("#tab-verdict")
	d.await("#verdict", d.run)
	if !strings.Contains(d.eval("location.search"), d.run) {
		t.Error("the explanation has lost the run")
	}

	d.await("#next-step", "Review the denials")
	d.label("harmful", "--tool", "Read")
	d.click("#next-step")
	d.await("#detail h2", "Bash")
	d.label("benign", "--tool", "*")
	d.show("view=verdict")
	d.await("#next-step", "See the denied calls")
}

func groupsSayWhatTheyAre(t *testing.T, d *desk) {
	d.show("tool=Bash")
	d.await(".group[aria-current]", "Rule Bash (")
	d.await(".group[aria-current]", "wide one.json:3")
	d.await("#before", "allowed by Bash (")
	d.await("#before", "today.json:3")
	d.show("")
	d.await("#groups", "narrow denies them")
	const twice = `(all => all.filter((text, i) => all.indexOf(text) !== i))(` +
		`[...document.querySelectorAll('.group')].map(g => g.innerText.replace(/^\S+/, '')))`
	if same := d.eval(twice); same != "" {
		t.Error("several groups read", same)
	}
	d.wantFit("permissions", wide, phone)
}

func theSuggestCommandRuns(t *testing.T, d *desk) {
	d.label("benign", "--tool", "*")
	d.show("view=suggestions")
	d.await("#command", "woulddeny suggest")
	d.wantFit("command", wide, phone)
	shell := exec.CommandContext(t.Context(), "sh", "-c", d.text("#command"))
	shell.Dir = t.TempDir()
	out, err := shell.CombinedOutput()
	if written, _ := filepath.Glob(filepath.Join(shell.Dir, "*.json")); err != nil || len(written) != 1 {
		t.Errorf("%s: %v\n%s", d.text("#command"), err, out)
	}
}

func aProxysErrorPagePasses(t *testing.T, d *desk) {
	d.show("")
	d.keys("n")
	call := d.picked()
	d.broken.Store(true)
	defer d.broken.Store(false)
	d.keys("b")
	d.await("#toast", "may not have been saved")
	d.await("#verdict", "NOT CURRENT")
	d.broken.Store(false)
	d.await(".word", "O")
	if d.labelOf(call) != "" || d.eval("document.querySelector('[data-saving]')") != "null" {
		t.Error("the call looks labelled")
	}
}

func aLaterRun(t *testing.T, d *desk) {
	d.open(d.front + "/review/")
	d.keys("nb")
	d.await("#detail", "1 benign")
	cli(t, append([]string{"check", "--data", d.server.data}, d.check...)...)
	d.await("#outdated", "no longer the current")
	d.wantFit("outdated", wide, phone)
	d.click("#tab-verdict")
	d.await("#verdict", "Stored run")
	if strings.Contains(d.text("#verdict"), d.run) {
		t.Error("the tab has kept the old run")
	}
	d.click("#tab-review")
	d.await("#detail", "without a label")
	d.keys("u")
	d.await("#toast", "nothing of yours to undo")
	d.server.wantLabels(t, 1)
}

func aRunWithoutPayloads(t *testing.T, d *desk) {
	data := t.TempDir()
	cli(t, append([]string{"check", "--keep-payloads=false", "--data", data}, d.check...)...)
	s := &served{address: freeAddress(t), data: data}
	s.daemon = startDaemon(t, "woulddeny", "review", "--listen", s.address, "--data", data)
	s.awaitConsole()
	d.open(s.console(""))
	d.await("#detail", "No arguments were recorded")
	if groups := d.text("#groups"); strings.Contains(groups, "holds") {
		t.Error(groups)
	}
}

func signingInAgain(t *testing.T, d *desk) {
	d.show("tool=Read")
	d.server.kill()
	d.server.start()
	d.server.awaitConsole()
	d.keys("nb")
	d.await("#toast", "sign-in has ended")
	d.await("#offline", "sign-in has ended")
	if shown := d.text("body"); strings.Contains(shown, "Authorization: Bearer") {
		t.Error("a person is told to send a header")
	}
	d.idle()
	d.do(chromedp.Reload())
	d.signIn("wrong")
	d.await("[role=alert]", "not the token")
	d.open(d.eval("location.href"))
	d.signIn("secret")
	d.await("#detail", "under these filters")
}

func aLiveRun(t *testing.T, d *desk) {
	const budget = "rules: [{type: rate_limit, max_calls: 5000, window_seconds: 60, on_exceeded: deny}, " +
		blocksRm + "]"
	policy := testkit.File(t, "live.yaml", budget)
	s := startServe(t, "--candidate", policy)
	// One long session widens the bounds of a rule that counts calls, in each check on denials.
	long := regexp.MustCompile(`"session":"\w+"`).ReplaceAllString(sessionsOf("read", 2000, 2100), `"session":"long"`)
	s.send(strings.ReplaceAll(sessionsOf("read", 0, 2000)+long, `"tool"`, `"time":"2026-01-02T03:04:05Z","tool"`))
	d.open(s.console("view=verdict"))
	d.await(".ticks", "UTC")
	d.await("#notes", "reads earlier calls")
	if checks := d.text("#checks"); strings.Count(checks, "reads earlier calls") != 1 {
		t.Error(checks)
	}
	d.wantFit("trends", wide, phone)

	d.click("#tab-review")
	d.await("#detail", "Allowed calls")
	testkit.OK(t, os.WriteFile(policy, []byte("name: edited\nrules: ["+blocksRm+"]"), 0o600))
	d.await("#outdated", "no longer the current")
	d.click("#tab-verdict")
	d.await("#verdict h1", "edited")
}
