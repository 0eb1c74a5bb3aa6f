package main

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestUsersTextStaysTextAndPrivateInEveryFormat(t *testing.T) {
	var lines strings.Builder
	for _, tool := range []string{"<script>alert(1)</script>", "a|b", "=SUM(A1)", "@team", "\x1b[31mred", "`tick`"} {
		fmt.Fprintf(&lines, `{"id":"mei@example.com","session":"mei@example.com","tool":%s,"agent":%[1]s,"arguments":{"to":"mei@example.com","k":"AKIAAAAAAAAAAAAAAAAA"}}`+"\n", toolcall.Text(tool))
	}
	data, policy := t.TempDir(), testkit.File(t, "p.yaml", `{name: "<b>@x|", rules: [{type: tool_allowlist, allowed: ["<i>"]}]}`)
	cli(t, "check", testkit.File(t, "t.jsonl", lines.String()), "--candidate", policy, "--data", data)
	for command, c := range map[string]struct{ wanted, forbidden []string }{
		"report --format text":     {wanted: []string{`\x1b[31mred`}},
		"report --format json":     {wanted: []string{"[email]"}},
		"report --format html":     {[]string{"&lt;script&gt;"}, []string{"<script", "<b>@x", "<i>"}},
		"report --format markdown": {[]string{"`a\\|b`", "`@team`", "`<script>alert(1)</script>`", "`` `tick` ``", `\<i\>`}, nil},
		"report --format junit":    {wanted: []string{"&lt;b&gt;"}},
		"decisions --format csv":   {[]string{",'=SUM(A1),", ",'@team,"}, nil},
		"decisions":                {},
		"label":                    {wanted: []string{"=SUM(A1)"}},
	} {
		out, _ := cli(t, append(strings.Fields(command), "--data", data)...)
		for _, text := range append(c.forbidden, "\x1b", "mei@", "AKIAAAAA") {
			if strings.Contains(out, text) {
				t.Errorf("%s shows %q", command, text)
			}
		}
		for _, text := range c.wanted {
			if !strings.Contains(out, text) {
				t.Errorf("%s lacks %q", command, text)
			}
		}
		if strings.HasSuffix(command, "junit") {
			testkit.OK(t, xml.Unmarshal([]byte(out), new(struct{})))
		}
	}
}

func TestMarkdownShowsLooseningAndFitsAComment(t *testing.T) {
	args := []string{"check", sample("traffic.jsonl"), "--baseline", sample("draft.yaml"), "--format", "markdown", "--data", t.TempDir()}
	for range 60 {
		args = append(args, "--candidate", sample("fixed.yaml"))
	}
	if out, _ := cli(t, args...); len(out) > 65536 || !strings.Contains(out, "`fixed#60`") {
		t.Errorf("%d bytes", len(out))
	}
	if out, _ := cli(t, args[:10]...); !strings.Contains(out, "loosens the policy:** 417 calls") || !strings.Contains(out, "| `tool_allowlist` | changed | `adds create_ticket, track_parcel` | 0 | ⚠️ **112** |") {
		t.Error(out)
	}
}
