package claude

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestClaudeCodesOwnDecisions(t *testing.T) {
	folder := testkit.Shared(t, "reference", "permissions", "claude-code")
	for _, name := range []string{"no-rules", "node-web", "infra-ops"} {
		settings, err := os.ReadFile(filepath.Join(folder, name+".json"))
		testkit.OK(t, err)
		recorded, err := os.ReadFile(filepath.Join(folder, name+".cases.jsonl"))
		testkit.OK(t, err)
		sources := []engine.Source{{File: "settings.json", Text: string(settings)}}
		p, err := Parse(sources, engine.Settings{Home: "/home/user"})
		testkit.OK(t, err)
		for line := range strings.Lines(string(recorded)) {
			c := gjson.Parse(line)
			arguments := toolcall.JSON(c.Get("arguments").Raw)
			call := toolcall.Call{Tool: c.Get("tool").Str, Arguments: arguments, Cwd: c.Get("cwd").Str}
			if got := p.(*Policy).newRequest(&call).outcome(); string(got.Action) != c.Get("expect").Str {
				t.Errorf("%s: %s: want %s, got %+v", name, call.Arguments, c.Get("expect"), got)
			}
		}
	}
}
