package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

func TestMirrorCommand(t *testing.T) {
	var arrived atomic.Int64
	server := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	tool := &mcp.Tool{
		Name: "get", InputSchema: json.RawMessage(`{"type":"object"}`),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
	}
	server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		arrived.Add(1)
		return &mcp.CallToolResult{}, nil
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true}))
	defer web.Close()
	t.Chdir(t.TempDir())
	traffic := testkit.File(t, "calls.jsonl", `
{"id":"a","session":"s","tool":"get","arguments":{"to":"ann@example.com"},"status":"ok"}
{"id":"b","session":"s","tool":"get","arguments":{},"status":"ok"}
`)
	cli(t, "import", traffic)
	cli(t, "check", "--candidate", blocklist(t, "get"))
	cli(t, "label", "harmful", "b")

	out, _ := cli(t, "mirror", "--tools", "get", "--dry-run", "--url", web.URL)
	if arrived.Load() > 0 || !strings.Contains(out, "read-only") ||
		!strings.Contains(out, "1 call (labelled harmful)") || strings.Contains(out, "ann@") {
		t.Errorf("the dry run made %d calls and said:\n%s", arrived.Load(), out)
	}
	withSecret := web.URL + "?key=hunter22"
	out, code := cli(t, "mirror", traffic, traffic, "--tools", "get", "--url", withSecret, "--format", "json")
	if arrived.Load() != 1 || code != 3 || !strings.HasPrefix(gjson.Get(out, "command").Str, "woulddeny mirror") ||
		strings.Contains(out, "hunter22") {
		t.Errorf("%d calls, exit %d:\n%s", arrived.Load(), code, out)
	}
	folder, err := evaluate.OpenExisting(t.Context(), ".woulddeny", "test")
	testkit.OK(t, err)
	testkit.OK(t, eachStored(t, folder, func(r *record.Record) error {
		if r.Live != nil {
			t.Errorf("the stored traffic has a mirrored call: %+v", r)
		}
		return nil
	}))
	testkit.OK(t, folder.Close())

	label := []string{"label", "harmful", "--run", gjson.Get(out, "run").Str, "a"}
	if execute(t.Context(), label, nil, io.Discard, io.Discard) != exitError {
		t.Error("a mirror's copy of a call was labelled")
	}
	cli(t, "check", "--candidate", blocklist(t, "get"))
	cli(t, "mirror", "--tools", "get", "--url", web.URL)
	if out, _ := cli(t, "label"); !strings.Contains(out, "TOOL_BLOCKED") {
		t.Errorf("after a mirror, label lists:\n%s", out)
	}

	testkit.OK(t, os.WriteFile("woulddeny.yaml", []byte("mirror: {tools: get, url: "+web.URL+"}"), 0o600))
	t.Setenv("WOULDDENY_TOOLS", "get")
	t.Setenv("WOULDDENY_URL", web.URL)
	for args, want := range map[string]string{
		"--url " + web.URL: "name the tools",
		"--tools get":      "no server is named",
		"--tools get --url " + web.URL + " -- server":            "keep one",
		"--tools gte --dry-run":                                  "the traffic has get",
		"--tools get --dry-run --rate 0":                         "--rate",
		"--tools get --old-command a -- a":                       "agrees with itself",
		"--tools get --url " + web.URL + " --old-url " + web.URL: "agrees with itself",
	} {
		var errs strings.Builder
		code := execute(t.Context(), strings.Fields("mirror "+args), nil, &errs, &errs)
		if code != exitError || !strings.Contains(errs.String(), want) {
			t.Errorf("%s: exit %d, %s", args, code, errs.String())
		}
	}
}

func eachStored(t *testing.T, folder *evaluate.Folder, each func(*record.Record) error) error {
	return folder.With(t.Context(), func(s *store.Store) error {
		return s.Calls(store.Reading{Selection: store.Traffic}, each)
	})
}
