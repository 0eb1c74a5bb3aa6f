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
	proxy   *daemon
	session *mcp.ClientSession
	// ran counts the calls that reached the server. broken has the sessions for which it fails.
	ran    atomic.Int64
	broken atomic.Pointer[map[string]bool]
}

func openShop(t *testing.T, stateless bool, proxyArgs ...string) *shop {
	s := &shop{t: t, address: freeAddress(t)}
	s.broken.Store(&map[string]bool{})
	server := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	for _, name := range []string{"read", "peek", "pay"} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, s.runTool)
	}
	upstream := httptest.NewServer(mcp.NewStreamableHTTPHandler(
		func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: stateless}))
	t.Cleanup(upstream.Close)
	proxy := []string{
		"woulddeny", "proxy", "--upstream", upstream.URL, "--listen", s.address,
		"--session-key", "session", "--agent", "clerk", "--spool", t.TempDir(),
	}
	s.proxy = startDaemon(t, append(proxy, proxyArgs...)...)
	eventually(t, "the proxy answers", func() bool {
		client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
		s.session, _ = client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: "http://" + s.address}, nil)
		return s.session != nil
	})
	t.Cleanup(func() { _ = s.session.Close() })
	return s
}

func (s *shop) runTool(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	s.ran.Add(1)
	broken := *s.broken.Load()
	text := cmp.Or(gjson.GetBytes(r.Params.Arguments, "echo").Str, "done")
	return &mcp.CallToolResult{
		IsError: broken[fmt.Sprint(r.Params.Meta["session"])],
		Content: []mcp.Content{&mcp.TextContent{Text: text}},
	}, nil
}

// call gives the text of a tool's result, after "error: " if it is one.
func (s *shop) call(session, tool, echo string) string {
	result, err := s.session.CallTool(s.t.Context(), &mcp.CallToolParams{
		Meta: mcp.Meta{"session": session}, Name: tool, Arguments: map[string]any{"echo": echo},
	})
	if err != nil {
		return err.Error()
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return "error: " + text
	}
	return text
}

// awaitGates takes the statuses of Flagger's promotion and rollback gates and of Argo's, and then Argo's verdict.
func (s *served) awaitGates(want string) {
	s.t.Helper()
	eventually(s.t, "the gates say "+want, func() bool {
		promote, _ := s.request("POST", "/v1/gates/flagger/confirm-promotion", "{}")
		back, _ := s.request("POST", "/v1/gates/flagger/rollback", "{}")
		argo, body := s.request("GET", "/v1/gates/argo", "")
		return fmt.Sprintf("%d %d %d %s", promote, back, argo, gjson.Get(body, "verdict")) == want
	})
}

func TestFromMonitorToCanaryToRollbackToAHeldCall(t *testing.T) {
	t.Parallel()
	policy, bus := blocklist(t, "peek"), freeAddress(t)
	hooks := make(chan string, 8)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		hooks <- string(body)
	}))
	defer webhook.Close()
	s := startServe(t, "--candidate", policy, "--nats-listen", bus, "--webhook", webhook.URL)
	s.rollout("start", policy, "--canary-tools", "read,peek", "--canary-percent", "40",
		"--high-risk", "pay", "--hold-timeout", "1h",
		"--thresholds", testkit.File(t, "back.yaml",
			"{extends: none, checks: [{metric: tool_error_rate_delta, max: 5%}]}"))
	code := execute(t.Context(), []string{"rollout", "promote", "--data", s.data}, nil, io.Discard, io.Discard)
	if code != exitError {
		t.Fatalf("without traffic, promote exits %d", code)
	}
	s.awaitGates("403 403 200 inconclusive")
	s.rollout("promote", "--force", "monitor stops nothing")
	shop := openShop(t, true, "--rollout", "--nats", bus)
	for n := range 400 {
		shop.call(fmt.Sprint("m", n), "read", "")
	}
	if got := shop.call("m0", "peek", ""); got != "done" {
		t.Fatal("monitor gave", got)
	}
	s.await("/v1/verdict", "[verdict,calls]", `["go",401]`)
	s.awaitGates("200 403 200 go")
	s.rollout("promote", "--why", "go", "--thresholds", "staging")
	s.restart()

	// The denials tell which sessions are in the canary. The server then fails for those.
	canary := map[string]bool{}
	sessions := 0
	// The proxy may take any number of calls to follow.
	tryMoreSessions := func() bool {
		for range 30 {
			sessions++
			session := fmt.Sprint("c", sessions)
			if strings.HasPrefix(shop.call(session, "peek", ""), "error: Blocked by policy: TOOL_BLOCKED") {
				canary[session] = true
			}
		}
		return len(canary) >= 30
	}
	eventually(t, "the canary enforces", tryMoreSessions)
	shop.broken.Store(&canary)
	for session := range canary {
		for range 8 {
			shop.call(session, "read", "")
		}
		for n := range 4 {
			shop.call(fmt.Sprint(session, "-", n), "read", "")
		}
	}
	eventually(t, "the webhook is called", func() bool { return len(hooks) > 0 })
	if hook := <-hooks; !strings.Contains(hook, "tool_error_rate_delta") {
		t.Fatal(hook)
	}
	s.awaitGates("403 200 200 no-go")

	inCanary := slices.Collect(maps.Keys(canary))[0]
	eventually(t, "the proxy has followed", func() bool { return shop.call(inCanary, "peek", "") == "error: done" })
	answers := make(chan string, 1)
	for verb, want := range map[string]string{"approve": "done", "refuse": "error: Blocked by policy: HELD"} {
		before := shop.ran.Load()
		go func() { answers <- shop.call("x", "pay", "") }()
		var held string
		eventually(t, "the call is held", func() bool {
			held = s.rolloutStatus().Get("held.0.id").Str
			return held != ""
		})
		if shop.ran.Load() != before {
			t.Fatal("the held call ran")
		}
		s.rollout(verb, held)
		if !strings.HasPrefix(<-answers, want) {
			t.Error("after", verb, "the call did not give", want)
		}
	}
	s.rollout("freeze", "clerk")
	eventually(t, "the agent is frozen", func() bool {
		return strings.Contains(shop.call("x", "read", ""), "AGENT_FROZEN")
	})
	history := regexp.MustCompile(`(?s)ROLLED-BACK.*forced: monitor.*monitor → canary +go +GO in run` +
		`.*serve +peek: canary → rolled-back.*approve pay`)
	if status := s.rollout("status"); !history.MatchString(status) {
		t.Error(status)
	}
}

func TestEnforceWithAndWithoutMCPSessions(t *testing.T) {
	t.Parallel()
	policy := testkit.File(t, "p.yaml", `
scope: session
rules:
  - {type: tool_blocklist, blocked: [pay]}
  - {type: output_scan}
  - {type: rate_limit, tool: peek, max_calls: 1, window_seconds: 3600, on_exceeded: deny}
  - {type: rate_limit, tool: read, max_calls: 1, window_seconds: 0.05, max_wait_seconds: 1}`)
	message := func(params string) string {
		return `{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{` + params + `}}`
	}
	for _, stateless := range []bool{true, false} {
		out := filepath.Join(t.TempDir(), "out.jsonl")
		s := openShop(t, stateless, "--policy", policy, "--mode", "enforce", "--force", "a test", "--out", out)
		for _, c := range []struct{ tool, echo, want string }{
			{"pay", "", "error: Blocked by policy: TOOL_BLOCKED. Decision ID: d-"},
			{"read", "to a@example.com", "to [REDACTED:email]"},
			{"read", "AKIAAAAAAAAAAAAAAAAA", "error: Result withheld by policy: OUTPUT_SECRET_DETECTED"},
			{"peek", "", "done"},
			{"peek", "", "error: Blocked by policy: RATE_LIMIT_EXCEEDED"},
		} {
			if got := s.call("s", c.tool, c.echo); !strings.HasPrefix(got, c.want) {
				t.Errorf("%s gave %q", c.tool, got)
			}
		}
		proxy := &served{daemon: &daemon{t: t}, address: s.address}
		for _, c := range []struct {
			body    string
			headers []string
		}{
			{body: message(`"name":"pay","name":"read"`)},
			{body: message(`"name":"read","NAME":"pay"`)},
			{body: "[" + message(`"name":"read"`) + "]"},
			{body: message(`"name":"read"`), headers: []string{"Mcp-Name", "pay"}},
			{body: message(`"name":"read","arguments":{"a":"` + strings.Repeat("x", 17<<20) + `"}`)},
		} {
			_, answer := proxy.request("POST", "/", c.body, c.headers...)
			if !strings.Contains(answer, "refuses this message") {
				t.Errorf("%.80s %v gave %.200s", c.body, c.headers, answer)
			}
		}
		if s.ran.Load() != 3 {
			t.Errorf("%d calls reached the server", s.ran.Load())
		}
		eventually(t, "the override is recorded", func() bool {
			text, _ := os.ReadFile(out)
			return strings.Contains(string(text), `: a test"`)
		})
	}
}
