package main

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

const proxiedCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"rm","arguments":{"to":"me"}}}` + "\n"

func proxyRun(t *testing.T, args ...string) (code int, output string) {
	var stdout, stderr strings.Builder
	code = execute(t.Context(), args, strings.NewReader(proxiedCall), &stdout, &stderr)
	return code, stdout.String() + stderr.String()
}

func TestProxyRefusals(t *testing.T) {
	t.Chdir(t.TempDir())
	for args, want := range map[string]string{
		"--out c":                                  "name the server",
		"--out c cat":                              "put -- before",
		"--out c --upstream u -- cat":              "not both",
		"--serve s --nats n -- cat":                "not both",
		"-- cat":                                   "say where records go",
		"--out c --mode monitor -- cat":            "needs a policy",
		"--out c --policy p --mode loud -- cat":    "use observe, monitor or enforce",
		"--out c --upstream u --listen l":          "must be a URL",
		"--out c --upstream http://u --listen 123": "not a loopback address",
		"--out c -- ./absent":                      "cannot start the MCP server",
	} {
		if code, output := proxyRun(t, strings.Fields("proxy "+args)...); code != exitError || !strings.Contains(output, want) {
			t.Errorf("%s: exit %d: %s", args, code, output)
		}
	}
}

func TestProxyRecordsForCheckAndNATS(t *testing.T) {
	t.Chdir(t.TempDir())
	bus, err := stream.Connect(stream.Config{Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	testkit.OK(t, err)
	defer bus.Close()
	ingest, err := bus.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "ingest", Subjects: []string{stream.IngestSubject}})
	testkit.OK(t, err)
	// The pause leaves time to send on a busy machine.
	server := `read line; echo '{"id":1,"result":{"content":[]}}'; cat; sleep 0.5; exit 5`
	if code, output := proxyRun(t, "proxy", "--out", "calls.jsonl", "--metadata-only", "--nats", bus.ClientURL(), "--", "sh", "-c", server); code != 5 {
		t.Fatalf("exit %d: %s", code, output)
	}
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if _, err := ingest.GetMsg(t.Context(), 1); err == nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
	if found, _ := filepath.Glob(".woulddeny/*.duckdb"); found != nil {
		t.Errorf("the proxy opened %v", found)
	}
	policy := testkit.File(t, "policy.yaml", "rules: [{type: pii_block}]")
	if code, output := proxyRun(t, "check", "calls.jsonl", "--candidate", policy); code == 0 || !strings.Contains(output, "no recorded arguments") {
		t.Errorf("exit %d: %s", code, output)
	}
}
