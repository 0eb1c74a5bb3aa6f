package mirror

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpclient"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

// TestMain also serves stdio, and then notes its process id in a file.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	if file, err := os.OpenFile(os.Args[2], os.O_APPEND|os.O_WRONLY, 0); err == nil {
		fmt.Fprintln(file, os.Getpid())
	}
	_ = (&shop{process: true}).server().Run(context.Background(), &mcp.StdioTransport{})
}

// A shop is a test server, with the defects that its flags name.
type shop struct {
	protocolErrors, renamed, noisy, forgetful, noHandles, process, down bool

	mu          sync.Mutex
	calls       []string
	handles     []string
	connections atomic.Int64
	// released ends the calls that hang.
	released chan struct{}
}

func text(s string, failed bool) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s}}, IsError: failed}
}

func (s *shop) server() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1"}, nil)
	for _, name := range []string{"get", "find", "ask", "delete", "hang", "crash", "busy"} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, s.handle)
	}
	return server
}

func (s *shop) handle(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process && r.Params.Name == "hang" {
		_ = os.WriteFile(os.Args[2]+".hangs", nil, 0o600)
	}
	s.calls = append(s.calls, r.Params.Name+" "+string(r.Params.Arguments))
	result := text("done", false)
	switch name := r.Params.Name; {
	case s.down:
		return text("the database is unreachable", true), nil
	case name == "crash" && s.process:
		os.Exit(1)
	case name == "hang":
		s.mu.Unlock()
		select {
		case <-ctx.Done():
		case <-s.released: // a stateless server does not pass a cancellation on
		}
		s.mu.Lock()
	case name == "busy":
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{}, RequestState: "later"}, nil
	case name == "find" && s.protocolErrors:
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "not found"}
	case name == "find":
		return text("not found", true), nil
	case name == "get":
		field := "total"
		if s.renamed {
			field = "sum"
		}
		order := map[string]any{field: len(s.calls)}
		if s.noisy && len(s.calls)*len(s.calls)%7 > 1 {
			order["offer"] = "today only"
		}
		result.StructuredContent = order
	case name == "ask" && !s.noHandles:
		handle := gjson.GetBytes(r.Params.Arguments, "conversation").Str
		if handle == "" {
			handle = fmt.Sprintf("issued-%p-%d", s, len(s.calls))
			s.handles = append(s.handles, handle)
		} else if s.forgetful || !slices.Contains(s.handles, handle) {
			return text(mcpcall.AG2.Refusal, true), nil
		}
		result = text("continue with "+handle, false)
		result.Meta = mcp.Meta{mcpcall.AG2.MetaKey: handle}
	}
	return result, nil
}

func (s *shop) received() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// listen serves HTTP, and fails the test if a connection or a session is left open.
func (s *shop) listen(t *testing.T, modern bool) *mcpclient.Target {
	s.released = make(chan struct{})
	server := s.server()
	web := httptest.NewUnstartedServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: modern}))
	web.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			s.connections.Add(1)
		case http.StateClosed:
			s.connections.Add(-1)
		}
	}
	web.Start()
	t.Cleanup(func() {
		close(s.released)
		eventually(t, "connections are closed", func() bool { return s.connections.Load() == 0 })
		eventually(t, "sessions are ended",
			func() bool { return modern || len(slices.Collect(server.Sessions())) == 0 })
		web.Close()
	})
	return &mcpclient.Target{URL: web.URL}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("it never held that %s", what)
			return
		}
	}
}

func inBothEras(t *testing.T, test func(t *testing.T, modern bool)) {
	t.Run("handshake", func(t *testing.T) { test(t, false) })
	t.Run(mcpwire.Modern, func(t *testing.T) { test(t, true) })
}

// sessions repeats lines, with each session's number in place of <n>.
func sessions(count int, lines ...string) (traffic string) {
	for n := range count {
		traffic += strings.ReplaceAll(strings.Join(lines, "\n")+"\n", "<n>", fmt.Sprint(n))
	}
	return traffic
}

var noLabels []labels.Entry

func planOf(t *testing.T, lines string, entries []labels.Entry, tools ...string) *Plan {
	t.Helper()
	planner := NewPlanner(tools, labels.NewHarm(entries), mcpcall.AG2)
	sources, err := capture.FromReader(strings.NewReader(lines)).Records(t.Context(), planner.Add)
	testkit.OK(t, err)
	if sources[0].Rejected > 0 {
		t.Fatal(sources[0].Rejects)
	}
	return planner.Plan()
}

// fast sets no limit that a busy machine could reach.
func fast(target, old *mcpclient.Target) Options {
	const never = 10 * time.Minute
	return Options{New: *target, Old: old, Rate: 1e6, Concurrency: 2, Timeout: never, leaveTime: never}
}

func send(t *testing.T, lines string, o Options) *Results {
	t.Helper()
	results, err := planOf(t, lines, noLabels, "*").Send(t.Context(), o)
	testkit.OK(t, err)
	return results
}

// reportOn uses the preset, less its latency checks, which a busy machine would decide.
func reportOn(t *testing.T, results *Results, accept ...string) *report.Result {
	t.Helper()
	limits, err := thresholds.Load(Preset, thresholds.Defaults{Preset: "staging"})
	testkit.OK(t, err)
	limits.Checks = slices.DeleteFunc(limits.Checks,
		func(c thresholds.Check) bool { return strings.HasSuffix(c.Metric, "_ms") })
	folder, err := evaluate.Open(t.Context(), t.TempDir(), "test")
	testkit.OK(t, err)
	defer folder.Close()
	comparison := results.Comparison(Terms{Command: "woulddeny mirror", Thresholds: limits, Accept: accept})
	result, err := folder.Compare(t.Context(), comparison, false)
	testkit.OK(t, err)
	return result
}

func expect(t *testing.T, result *report.Result, verdict thresholds.Verdict, warning string) {
	t.Helper()
	all := strings.Join(result.Warnings, "\n")
	if result.Verdict != verdict || !strings.Contains(all, warning) || warning == "" && all != "" {
		t.Errorf("want %s with %q, got %s: %s\n%s", verdict, warning, result.Verdict, result.Candidates[0].Reason, all)
	}
}
