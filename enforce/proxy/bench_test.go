package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/enforce/decide"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

var smallCall = callLine(1, "search_orders",
	`,"arguments":{"query":"late deliveries in the north region last week","limit":20}`)

func quickAnswer(request string) string {
	return resultLine(gjson.Get(request, "id").Raw, "Three orders were late, all from the same depot.", "")
}

func runQuickServer() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Print(quickAnswer(lines.Text()))
	}
}

// start runs a program until the end of the test.
func start(t testing.TB, cmd *exec.Cmd) {
	testkit.OK(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
	})
}

// startHTTP runs the real proxy before upstream and returns its URL.
func startHTTP(t testing.TB, upstream string, flags ...string) (*exec.Cmd, string) {
	cmd := exec.Command(woulddeny(t),
		append([]string{"proxy", "--upstream", upstream, "--listen", "127.0.0.1:0"}, flags...)...)
	stderr, err := cmd.StderrPipe()
	testkit.OK(t, err)
	start(t, cmd)
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	_, url, ok := strings.Cut(strings.TrimSpace(line), " at ")
	if !ok {
		t.Fatal(line)
	}
	return cmd, url
}

func benchFlags(b *testing.B) []string {
	return []string{
		"--policy", testkit.Shared(b, "bench", "policy.yaml"), "--out", filepath.Join(b.TempDir(), "calls.jsonl"),
	}
}

func BenchmarkStdio(b *testing.B) {
	caller := func(command ...string) (*exec.Cmd, func()) {
		cmd := exec.Command(command[0], command[1:]...)
		stdin, _ := cmd.StdinPipe()
		stdout, _ := cmd.StdoutPipe()
		start(b, cmd)
		answers := bufio.NewReader(stdout)
		return cmd, func() {
			_, _ = io.WriteString(stdin, smallCall)
			_, err := answers.ReadSlice('\n')
			testkit.OK(b, err)
		}
	}
	flags := benchFlags(b)
	_, direct := caller(os.Args[0], "quick-server")
	cmd, proxied := caller(slices.Concat([]string{woulddeny(b), "proxy"}, flags,
		[]string{"--", os.Args[0], "quick-server"})...)
	compare(b, cmd, direct, proxied)
}

func BenchmarkHTTP(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, quickAnswer(string(request)))
	}))
	b.Cleanup(server.Close)
	cmd, url := startHTTP(b, server.URL, benchFlags(b)...)
	compare(b, cmd, func() { send(b, "POST", server.URL, smallCall) }, func() { send(b, "POST", url, smallCall) })
}

// compare takes turns between the two routes, so that both meet the same noise.
func compare(b *testing.B, proxy *exec.Cmd, direct, proxied func()) {
	var took [2][]time.Duration
	direct()
	proxied()
	for b.Loop() {
		for i, call := range []func(){direct, proxied} {
			start := time.Now()
			call()
			took[i] = append(took[i], time.Since(start))
		}
	}
	slices.Sort(took[0])
	slices.Sort(took[1])
	for _, percent := range []int{50, 99} {
		at := len(took[0]) * percent / 100
		b.ReportMetric(*decide.Milliseconds(took[1][at] - took[0][at]), fmt.Sprintf("added-p%d-ms", percent))
	}
	// Linux only. The pages of the program file are shared, and are left out.
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", proxy.Process.Pid))
	if found := regexp.MustCompile(`RssAnon:\s*(\d+)`).FindSubmatch(status); found != nil {
		kib, _ := strconv.ParseFloat(string(found[1]), 64)
		b.ReportMetric(kib/1024, "private-MiB")
	}
}
