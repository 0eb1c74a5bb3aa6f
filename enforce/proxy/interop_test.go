//go:build interop

package proxy

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

const conformanceServer = "github.com/modelcontextprotocol/go-sdk/conformance/everything-server"

func peer(t *testing.T, parts ...string) string {
	path := filepath.Join(append([]string{testkit.Root(), "interop"}, parts...)...)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; run `npm install --prefix interop`", err)
	}
	return path
}

func npmProgram(t *testing.T, name string) string { return peer(t, "node_modules", ".bin", name) }

// denying has the flags for a policy that denies the tools of these tests, which MONITOR must not show.
func denying(t *testing.T) (flags []string, out string) {
	out = filepath.Join(t.TempDir(), "calls.jsonl")
	return []string{"--out", out, "--policy",
		testkit.File(t, "policy.yaml", "rules: [{type: tool_blocklist, blocked: ['*']}]")}, out
}

// printed runs a client, which makes the calls and prints all that it got.
func printed(t *testing.T, command ...string) string {
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	return string(out)
}

func expectSame(t *testing.T, direct, proxied string) {
	t.Helper()
	if direct != proxied {
		t.Errorf("direct:\n%.9000s\nthrough the proxy:\n%.9000s", direct, proxied)
	}
}

func TestInteropClients(t *testing.T) {
	large := testkit.File(t, "large.txt", strings.Repeat("Grüße, 世界\n", 100_000))
	clients := map[string][]string{"npm": {"node", peer(t, "client.mjs")}, "python": {"python3", peer(t, "client.py")}}
	for name, c := range map[string]struct {
		server []string
		calls  string
		want   []string
	}{
		"filesystem": {[]string{npmProgram(t, "mcp-server-filesystem"), filepath.Dir(large)},
			fmt.Sprintf(`[["read_text_file",{"path":%q}],["read_text_file",{"path":%q}]]`, large, large+".absent"),
			[]string{`["read_text_file","ok","DENY"]`, `["read_text_file","tool_error","DENY"]`}},
		"everything": {[]string{npmProgram(t, "mcp-server-everything"), "stdio"},
			`[["echo",{"message":"hi"}],["get-tiny-image",{}],` +
				`["trigger-long-running-operation",{"duration":0.2,"steps":2}]]`,
			[]string{`["echo","ok","DENY"]`, `["get-tiny-image","ok","DENY"]`,
				`["trigger-long-running-operation","ok","DENY"]`}},
		"go": {[]string{build(t, conformanceServer)}, `[["test_simple_text",{}]]`,
			[]string{`["test_simple_text","ok","DENY"]`}},
	} {
		for language, client := range clients {
			t.Run(language+"/"+name, func(t *testing.T) {
				flags, out := denying(t)
				direct := printed(t, slices.Concat(client, []string{c.calls}, c.server)...)
				expectSame(t, direct, printed(t, slices.Concat(client, []string{c.calls, woulddeny(t), "proxy"}, flags,
					[]string{"--"}, c.server)...))
				expectLines(t, out, "tool,status,live.action", c.want...)
				if language == "npm" && name == "go" {
					expectLines(t, out, "protocol.version", `["`+mcpwire.Modern+`"]`)
				}
			})
		}
	}
	for language, client := range clients {
		t.Run(language+"/http", func(t *testing.T) {
			flags, out := denying(t)
			// Cleanups run last to first, so this one follows the proxy's exit.
			t.Cleanup(func() { expectLines(t, out, "tool,status", `["test_simple_text","ok"]`) })
			upstream := startConformanceServer(t, language == "npm")
			_, url := startHTTP(t, upstream, flags...)
			client = append(slices.Clip(client), `[["test_simple_text",{}]]`)
			expectSame(t, printed(t, append(client, upstream)...), printed(t, append(client, url)...))
		})
	}
}

func startConformanceServer(t *testing.T, stateless bool) string {
	program := build(t, conformanceServer)
	free, err := Listen("127.0.0.1:0")
	testkit.OK(t, err)
	address := free.Addr().String()
	testkit.OK(t, free.Close())
	start(t, exec.Command(program, "-http", address, fmt.Sprint("-stateless=", stateless)))
	eventually(t, "the server listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address + "/mcp"
}

var scoreLine = regexp.MustCompile(`(?m)^.*\d+ passed, \d+ failed.*$`)

func TestInteropConformance(t *testing.T) {
	for _, version := range []string{"2025-11-25", mcpwire.Modern} {
		t.Run(version, func(t *testing.T) {
			scores := func(url string) string {
				cmd := exec.CommandContext(t.Context(), npmProgram(t, "conformance"), "server", "--url", url, "--suite",
					"all", "--spec-version", version)
				cmd.Dir = t.TempDir()
				out, _ := cmd.CombinedOutput() // it exits with 1 if the server itself fails a check
				lines := scoreLine.FindAllString(string(out), -1)
				if len(lines) < 20 {
					t.Fatalf("the suite did not run; it needs Node 22:\n%.3000s", out)
				}
				t.Logf("%d scenarios; %s", len(lines)-1, lines[len(lines)-1])
				return strings.Join(lines, "\n")
			}
			flags, out := denying(t)
			t.Cleanup(func() {
				if text, _ := os.ReadFile(out); len(text) == 0 || strings.Contains(string(text), `{"dropped"`) {
					t.Errorf("recorded:\n%s", text)
				}
			})
			// Some scenarios change the server, so each route has its own.
			_, url := startHTTP(t, startConformanceServer(t, version == mcpwire.Modern), flags...)
			expectSame(t, scores(startConformanceServer(t, version == mcpwire.Modern)), scores(url))
		})
	}
}
