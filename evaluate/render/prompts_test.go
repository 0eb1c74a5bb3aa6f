package render

import (
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/thresholds"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestEachFormatShowsPromptsByRuleAndLine(t *testing.T) {
	result := sample(t)
	c := &result.Candidates[0]
	asking := report.Ruling{Action: toolcall.Ask, Rule: "Bash(git push:*)", File: "new.json", Line: 7}
	denying := report.Ruling{Action: toolcall.Deny, Rule: "Bash(git:*)", File: "old.json", Line: 4}
	c.Language, c.Home, c.Asked = "Claude Code", "/srv/mei", 39
	c.NewlyAsked = []report.Change{{
		Ruling: asking, Tool: "Bash", Calls: 30,
		Example: report.Example{Arguments: "git push"}, MoreExamples: []report.Example{{Arguments: "git push origin"}},
	}}
	c.NewlyAllowed = []report.Change{{Ruling: denying, Other: asking, Tool: "Bash", Calls: 9}}
	c.Metrics[metricname.Prompts] = thresholds.Value{Count: 39, Total: 13, Value: 3}
	c.Metrics[metricname.PromptsDelta] = c.Metrics[metricname.Prompts]
	for _, name := range []string{"text", "markdown", "html"} {
		var got strings.Builder
		testkit.OK(t, Write(&got, result, name, Options{}))
		for _, want := range []string{
			"(Claude Code)", "Newly asked: 30", "new.json:7", "git push origin",
			"Asked instead of denied", "old.json:4",
			"now asked by Bash(git push:*)", "Prompts per session: 3, which is 3 more", "/srv/mei",
		} {
			if !strings.Contains(got.String(), want) {
				t.Errorf("the %s report lacks %q", name, want)
			}
		}
	}
}
