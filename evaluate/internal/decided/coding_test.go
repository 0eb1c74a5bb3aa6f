package decided

import (
	"testing"

	"github.com/woulddeny/woulddeny/toolcall"
)

func TestWhoseCallItWas(t *testing.T) {
	for _, c := range []struct{ principal, source, cwd, developer, repository string }{
		{"", "/home/mei/.claude/projects/-home-mei-shop/1.jsonl", "/home/mei/shop", "mei", "shop"},
		{"", "/logs/mei/projects/-workspace/1.jsonl", "/workspace", "mei", "workspace"},
		{"", "/logs/mei/-home-vscode-shop/1.jsonl", "/home/vscode/shop", "mei (vscode)", "shop"},
		{"", "/logs/mei/sessions/2026/12/01/1.jsonl", "/Users/mei/shop/.claude/worktrees/fix", "mei", "shop"},
		{"", "/logs/mei/1.jsonl", "/home/ubuntu/shop", "mei (ubuntu)", "shop"},
		{"", "/logs/december/1.jsonl", `C:\Users\kim\shop`, "kim", "shop"},
		{"kim", "/logs/mei/1.jsonl", "/home/mei/shop", "kim", "shop"},
		{"", "live", "", "", ""},
	} {
		got := CodingOf(c.principal, c.source, c.cwd, toolcall.Coding{})
		if got.Developer != c.developer || got.Repository != c.repository {
			t.Errorf("%s in %s: %+v", c.source, c.cwd, got)
		}
	}
}
