package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

// shop is a real MCP server, and a client that reaches it through a real proxy process.
type shop struct {
	t       *testing.T
	address string
	session *mcp.ClientSession
	// ran counts the calls that reached the server. broken has the sessions for which it fails.
	ran    atomic.Int64
	broken atomic.Pointer[map[string]bool]
}

func openShop(t *testing.T, stateless bool, proxyArgs ...string) *shop {
	s, server := &shop{t: t, address: freeAddress(t)}, mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	s.broken.Store(&map[string]bool{})
	for _, name := range []string{"read", "peek", "pay"} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			s.ran.Add(1)
			text := cmp.Or(gjson.GetBytes(r.Params.Arguments, "echo").Str, "done")
			return &mcp.CallToolResult{IsError: (*s.broken.Load())[fmt.Sprint(r.Params.Meta["session"])], Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
		})
	}
	upstream := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: stateless}))
	t.Cleanup(upstream.Close)
	startDaemon(t, append([]string{"woulddeny", "proxy", "--upstream", upstream.URL, "--listen", s.address, "--session-key", "session", "--agent", "clerk", "--spool", t.TempDir()}, proxyArgs...)...)
	eventually(t, "the proxy answers", func() bool {
		s.session, _ = mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: "http://" + s.address}, nil)
		return s.session != nil
	})
	t.Cleanup(func() { _ = s.session.Close() })
	return s
}

func (s *shop) call(session, tool, echo string) string {
	result, err := s.session.CallTool(s.t.Context(), &mcp.CallToolParams{Meta: mcp.Meta{"session": session}, Name: tool, Arguments: map[string]any{"echo": echo}})
	if err != nil {
		return err.Error()
	}
	return map[bool]string{true: "error: "}[result.IsError] + result.Content[0].(*mcp.TextContent).Text
}

func TestFromMonitorToCanaryToRollbackToAHeldCall(t *testing.T) {
	t.Parallel()
	policy, bus, hooks := testkit.File(t, "p.yaml", "rules: [{type: tool_blocklist, blocked: [peek]}]"), freeAddress(t), make(chan string, 8)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { body, _ := io.ReadAll(r.Body); hooks <- string(body) }))
	defer webhook.Close()
	s := startServe(t, "--candidate", policy, "--nats-listen", bus, "--webhook", webhook.URL)
	rollout := s.rollout
	gates := func() string {
		promote, _ := s.request("POST", "/v1/gates/flagger/confirm-promotion", "{}")
		back, _ := s.request("POST", "/v1/gates/flagger/rollback", "{}")
		argo, body := s.request("GET", "/v1/gates/argo", "")
		return fmt.Sprint(promote, back, argo, " ", gjson.Get(body, "verdict"))
	}
	rollout("start", policy, "--canary-tools", "read,peek", "--canary-percent", "40", "--high-risk", "pay",
		"--thresholds", testkit.File(t, "back.yaml", "checks: [{metric: tool_error_rate_delta, max: 5%}]"))
	if code := execute(t.Context(), []string{"rollout", "promote", "--data", s.data}, nil, io.Discard, io.Discard); code != exitError || gates() != "403 403 200 inconclusive" {
		t.Fatalf("without traffic: exit %d, gates %s", code, gates())
	}
	rollout("promote", "--force", "monitor stops nothing")
	shop := openShop(t, true, "--rollout", "--nats", bus)
	for n := range 400 {
		shop.call(fmt.Sprint("m", n), "read", "")
	}
	if got := shop.call("m0", "peek", ""); got != "done" {
		t.Fatal("monitor gave", got)
	}
	s.await("/v1/verdict", "[verdict,calls]", `["go",401]`)
	eventually(t, "the gates open", func() bool { return gates() == "200 403 200 go" })
	rollout("promote", "--why", "go")
	s.kill()
	s.start()

	// The denials tell which sessions are in the canary. The server then fails for those.
	canary := map[string]bool{}
	for n := 0; len(canary) < 30; n++ {
		if session := fmt.Sprint("c", n); strings.HasPrefix(shop.call(session, "peek", ""), "error: Blocked by policy: TOOL_BLOCKED") {
			canary[session] = true
		} else if n > 100_000 {
			t.Fatal("the canary enforces nothing")
		}
	}
	shop.broken.Store(&canary)
	for session := range canary {
		for range 8 {
			shop.call(session, "read", "")
		}
		for n := range 4 {
			shop.call(fmt.Sprint(session, "-", n), "read", "")
		}
	}
	var hook string
	eventually(t, "the webhook is called", func() bool {
		select {
		case hook = <-hooks:
		default:
		}
		return hook != ""
	})
	if !strings.Contains(hook, "tool_error_rate_delta") || gates() != "403 200 200 no-go" {
		t.Fatal(hook, gates())
	}

	answers, held := make(chan string, 1), ""
	eventually(t, "the proxy has followed", func() bool { return shop.call(slices.Collect(maps.Keys(canary))[0], "peek", "") == "error: done" })
	for verb, want := range map[string]string{"approve": "done", "refuse": "error: Blocked by policy: HELD"} {
		before := shop.ran.Load()
		go func() { answers <- shop.call("x", "pay", "") }()
		eventually(t, "the call is held", func() bool {
			held = gjson.Get(rollout("status", "--format", "json"), "held.0.id").Str
			return held != ""
		})
		if shop.ran.Load() != before {
			t.Fatal("the held call ran")
		}
		if rollout(verb, held); !strings.HasPrefix(<-answers, want) {
			t.Error("after", verb, "the call did not give", want)
		}
	}
	rollout("freeze", "clerk")
	eventually(t, "the agent is frozen", func() bool { return strings.Contains(shop.call("x", "read", ""), "AGENT_FROZEN") })
	if status := rollout("status"); !regexp.MustCompile(`(?s)ROLLED-BACK.*forced: monitor.*monitor → canary +go +GO in run.*serve +p: canary → rolled-back.*approve pay`).MatchString(status) {
		t.Error(status)
	}
}

func TestEnforceInBothEras(t *testing.T) {
	t.Parallel()
	policy := testkit.File(t, "p.yaml", `{scope: session, rules: [{type: tool_blocklist, blocked: [pay]}, {type: output_scan},
  {type: rate_limit, tool: peek, max_calls: 1, window_seconds: 60, on_exceeded: deny}, {type: rate_limit, tool: read, max_calls: 1, window_seconds: 0.05, max_wait_seconds: 1}]}`)
	for _, stateless := range []bool{true, false} {
		out := filepath.Join(t.TempDir(), "out.jsonl")
		s := openShop(t, stateless, "--policy", policy, "--mode", "enforce", "--force", "a test", "--out", out)
		for _, c := range [][3]string{
			{"pay", "", "error: Blocked by policy: TOOL_BLOCKED. Decision ID: d-"},
			{"read", "to a@example.com", "to [REDACTED:email]"}, {"read", "AKIAAAAAAAAAAAAAAAAA", "error: Result withheld by policy: OUTPUT_SECRET_DETECTED"},
			{"peek", "", "done"}, {"peek", "", "error: Blocked by policy: RATE_LIMIT_EXCEEDED"},
		} {
			if got := s.call("s", c[0], c[1]); !strings.HasPrefix(got, c[2]) {
				t.Errorf("%s gave %q", c[0], got)
			}
		}
		proxy := &served{daemon: &daemon{t: t}, address: s.address}
		const call = `{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{%s}}`
		for _, c := range [][]string{
			{fmt.Sprintf(call, `"name":"pay","name":"read"`)}, {fmt.Sprintf(call, `"name":"read","NAME":"pay"`)}, {"[" + fmt.Sprintf(call, `"name":"read"`) + "]"},
			{fmt.Sprintf(call, `"name":"read"`), "Mcp-Name", "pay"}, {fmt.Sprintf(call, `"name":"read","arguments":{"a":"`+strings.Repeat("x", 17<<20)+`"}`)},
		} {
			if _, body := proxy.request("POST", "/", c[0], c[1:]...); !strings.Contains(body, "refuses this message") {
				t.Errorf("%.80s gave %.200s", c, body)
			}
		}
		if s.ran.Load() != 3 {
			t.Errorf("%d calls reached the server", s.ran.Load())
		}
		eventually(t, "the override is recorded", func() bool { text, _ := os.ReadFile(out); return strings.Contains(string(text), `: a test"`) })
	}
}
