//go:build interop

package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestInteropTheReportsFirstPageHoldsEveryVerdictInPrint(t *testing.T) {
	page := filepath.Join(t.TempDir(), "report.html")
	args := []string{"check", sample("traffic.jsonl"), "--labels", sample("labels.csv"), "--drills", "-o", page,
		"--data", t.TempDir()}
	for _, name := range []string{"draft", "first", "quiet", "fixed"} {
		args = append(args, "--candidate", sample(name+".yaml"))
	}
	cli(t, args...)
	b := openTab(t, "file://"+page)
	b.await(".summary", "Every check passes")
	b.wantFit("first-page", wide, a4, phone)

	// The styles for paper are applied on the screen, where they can be measured.
	printed := strings.Replace(contentOf(t, page), "@media print", "@media all", 1)
	testkit.OK(t, os.WriteFile(page, []byte(printed), 0o600))
	b.open("file://" + page)
	b.wantFit("first-page-printed", a4)
	b.resize(a4)
	const heightOfA4 = 1040 // in pixels, less the margins
	height, err := strconv.ParseFloat(b.eval("document.querySelector('.summary').getBoundingClientRect().bottom"), 64)
	if err != nil || height > heightOfA4 {
		t.Errorf("the summary ends at %v px (%v)", height, err)
	}
}
