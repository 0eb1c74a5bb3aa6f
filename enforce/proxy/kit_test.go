package proxy

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

// The test binary is also the servers that the tests start.
var servers = map[string]func(){"sdk-server": runSDKServer, "quick-server": runQuickServer}

func TestMain(m *testing.M) {
	if run := servers[os.Args[len(os.Args)-1]]; run != nil {
		run()
		return
	}
	code := m.Run()
	_ = os.RemoveAll(builtDir)
	os.Exit(code)
}

var builtDir string

// build compiles a program once for all tests.
func build(t testing.TB, pkg string) string {
	if builtDir == "" {
		var err error
		builtDir, err = os.MkdirTemp("", "woulddeny-test")
		testkit.OK(t, err)
	}
	path := filepath.Join(builtDir, filepath.Base(pkg))
	if _, err := os.Stat(path); err != nil {
		if out, err := exec.Command("go", "build", "-o", path, pkg).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	return path
}

func woulddeny(t testing.TB) string { return build(t, "github.com/woulddeny/woulddeny/cmd/woulddeny") }

// longerThanAnyTest stands for a limit that a sound run never reaches, however busy the machine.
const longerThanAnyTest = 5 * time.Minute

// recording is a proxy and the file that it writes.
type recording struct {
	*Proxy
	t    *testing.T
	path string
	// stop ends the transport.
	stop func()
}

func record(t *testing.T, o Options) *recording {
	path := filepath.Join(t.TempDir(), "calls.jsonl")
	sink, err := ToFile(path)
	testkit.OK(t, err)
	o.Sinks, o.Handles = append(o.Sinks, sink), mcpcall.AG2
	if o.Grace == 0 {
		o.Grace = longerThanAnyTest
	}
	return &recording{Proxy: New(o), t: t, path: path, stop: func() {}}
}

func monitor(t *testing.T, rulesText string) Options {
	parsed, err := policy.Parse("policy.yaml", "rules: ["+rulesText+"]")
	testkit.OK(t, err)
	return Options{Policy: parsed, Mode: toolcall.Monitor}
}

// expect stops the proxy and compares some fields of each line that it wrote.
func (r *recording) expect(fields string, want ...string) string {
	r.t.Helper()
	r.stop()
	testkit.OK(r.t, r.Close())
	return expectLines(r.t, r.path, fields, want...)
}

func expectLines(t *testing.T, path, fields string, want ...string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.OK(t, err)
	var got []string
	for line := range strings.Lines(string(text)) {
		got = append(got, gjson.Get(line, "["+fields+",dropped]").Raw)
	}
	if got, want := strings.Join(got, "\n"), strings.Join(want, "\n"); got != want {
		t.Errorf("recorded\n%.2000s\nwant\n%.2000s", got, want)
	}
	return string(text)
}

// script runs a shell script as the server. The script must end by itself.
func (r *recording) script(script, input string) (stdout, stderr string, code int) {
	r.patience = longerThanAnyTest
	var out, errs strings.Builder
	code, err := r.Stdio(r.t.Context(), []string{"sh", "-c", script}, strings.NewReader(input), &out, &errs)
	testkit.OK(r.t, err)
	return out.String(), errs.String(), code
}

// answer runs a server that reads as many lines as input has, then writes output. Both must arrive unchanged.
func (r *recording) answer(input, output string) {
	r.t.Helper()
	received := filepath.Join(r.t.TempDir(), "received")
	answers := testkit.File(r.t, "output", output)
	got, _, _ := r.script(fmt.Sprintf("head -n %d >%q; cat %q", strings.Count(input, "\n"), received, answers), input)
	if sent, _ := os.ReadFile(received); string(sent) != input || got != output {
		r.t.Errorf("the server got %.300q, the client %.300q", sent, got)
	}
}

// front puts the proxy before a handler and returns its URL.
func (r *recording) front(handler http.Handler) string {
	server := httptest.NewServer(handler)
	r.t.Cleanup(server.Close)
	upstream, _ := url.Parse(server.URL + "/mcp")
	listener, err := Listen("127.0.0.1:0")
	testkit.OK(r.t, err)
	ctx, cancel := context.WithCancel(r.t.Context())
	done := make(chan error, 1)
	go func() { done <- r.HTTP(ctx, listener, upstream) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		testkit.OK(r.t, <-done)
	})
	return "http://" + listener.Addr().String() + "/mcp"
}

func send(t testing.TB, method, url, body string, headers ...string) (int, string) {
	request, _ := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	for ; len(headers) > 0; headers = headers[2:] {
		request.Header.Set(headers[0], headers[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	testkit.OK(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testkit.OK(t, err)
	return response.StatusCode, string(text)
}

func callLine(id any, tool, more string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":"tools/call","params":{"name":%q%s}}`+"\n", id, tool, more)
}

func resultLine(id any, text, more string) string {
	return fmt.Sprintf(`{"result":{"content":[{"type":"text","text":"%s"}]%s},"jsonrpc":"2.0","id":%v}`+"\n",
		text, more, id)
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(longerThanAnyTest); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}
