package main

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestASampleSettlesALargeGroupAndPickingDoesNot(t *testing.T) {
	traffic := testkit.File(t, "t.jsonl", sessionsOf("read", 0, 2000)+sessionsOf("delete_x", 2000, 2600))
	limits := testkit.File(t, "g.yaml", "checks: [{metric: false_positive_rate, max: 5%}]")
	for _, sampled := range []bool{true, false} {
		data := t.TempDir()
		cli(t, "check", traffic, "--candidate", sample("current.yaml"), "--thresholds", limits, "--data", data)
		label := []string{"label", "harmful", "--data", data}
		if sampled {
			groups, _ := cli(t, "label", "--data", data)
			group := regexp.MustCompile(`g[0-9a-f]{8}`).FindString(groups)
			drawn, _ := cli(t, "label", "--group", group, "--sample", "50", "--data", data)
			label = append(label, regexp.MustCompile(`k[0-9a-f]{16}`).FindAllString(drawn, -1)...)
		}
		for n := 2000; len(label) < 54; n++ {
			label = append(label, fmt.Sprint("c", n))
		}
		cli(t, label...)
		if out, code := cli(t, "report", "--data", data); (code == 0) != sampled {
			t.Errorf("sampled %v:\n%s", sampled, out)
		}
	}
}

// BenchmarkReviewClick labels a group, and undoes that, in a run of a million calls. A click is what the console does
// for one: it sends the form and fetches the page. The new verdict may take a further fetch.
func BenchmarkReviewClick(b *testing.B) {
	s := &served{address: freeAddress(b), data: b.TempDir()}
	report, _ := cli(b, "check", workload(b, 1_000_000), "--candidate", testkit.Shared(b, "bench", "policy.yaml"),
		"--data", s.data, "--format", "html")
	s.daemon = startDaemon(b, "woulddeny", "review", "--listen", s.address, "--data", s.data)
	fetch := func(query, cause string) string {
		_, page := s.request("GET", "/review/?"+query, "", "X-Requested-With", cause)
		return page
	}
	eventually(b, "the run is loaded", func() bool { return strings.Contains(fetch("", "poll"), "all-harmful") })
	page := fetch("", "poll")
	address := formOf(page, "run", "candidate", "group").Encode()
	var clicking time.Duration
	for b.Loop() {
		start := time.Now()
		action, form := "label", formOf(page, "run", "candidate", "group", "seen")
		form.Set("label", "harmful")
		if strings.Contains(page, `name="step"`) {
			action, form = "undo", formOf(page, "run", "candidate", "step")
		}
		status, answer := s.request("POST", "/review/do/"+action, form.Encode(),
			"Content-Type", "application/x-www-form-urlencoded")
		if status != http.StatusOK {
			b.Fatal(answer)
		}
		page = fetch(address, "action")
		clicking += time.Since(start)
		if strings.Contains(page, "data-pending") {
			page = fetch(address, "poll")
		}
	}
	b.ReportMetric(clicking.Seconds()*1000/float64(b.N), "ms/click")
	b.ReportMetric(float64(len(report))/1e6, "MB-of-HTML")
}

// formOf has the last value that a page gives each field.
func formOf(page string, fields ...string) url.Values {
	form := url.Values{}
	for _, field := range fields {
		for _, match := range regexp.MustCompile(`name="`+field+`" value="(.*?)"`).FindAllStringSubmatch(page, -1) {
			form.Set(field, html.UnescapeString(match[1]))
		}
	}
	return form
}

// workload makes the benchmark's traffic, without its labels if there is to be a review.
func workload(b *testing.B, calls int) string {
	path := filepath.Join(b.TempDir(), "calls.jsonl")
	script := `python3 "$1" "$2" | sed "$3" > "$4"`
	edit := map[bool]string{true: `s/, "label": "[a-z]*"//`}[strings.Contains(b.Name(), "Review")]
	generator := testkit.Shared(b, "bench", "workload.py")
	testkit.OK(b, exec.Command("sh", "-c", script, "sh", generator, fmt.Sprint(calls), edit, path).Run())
	return path
}
