package proxy

import (
	"os"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestOverdueDecisionsAreUnknown(t *testing.T) {
	for name, impatient := range map[string]func(*recording){
		"while it runs": func(r *recording) { r.decider.MostLag = -1 },
		"when it stops": func(r *recording) { r.patience = -1 },
	} {
		t.Run(name, func(t *testing.T) {
			// Each of these calls takes the pattern its whole second.
			o := monitor(t, `{type: arg_validation, tool: slow, constraints: {a: {blocked_patterns: ['(a+)+\1$']}}}`)
			warnings := 0
			o.Warn = func(string, ...any) { warnings++ }
			r, l := record(t, o), newLink("stdio", "s")
			impatient(r)
			for _, tool := range []string{"slow", "slow", "quick"} {
				arguments := `,"arguments":{"a":"` + strings.Repeat("a", 60) + `!"}`
				r.exchange(l, callLine(1, tool, arguments), resultLine(1, "r", ""))
			}
			r.expect("status,live.action", `["ok","UNKNOWN"]`, `["ok","UNKNOWN"]`, `["ok","UNKNOWN"]`)
			if warnings != 1 {
				t.Errorf("%d warnings", warnings)
			}
		})
	}
}

func TestRecordsWithoutPayloadsAgreeWithTheirReplay(t *testing.T) {
	parsed, err := policy.Parse("p.yaml", `{cost_per_call: 1, rules: [{type: pii_block},
		{type: tool_blocklist, blocked: [rm]}, {type: cost_limit, max_per_session: 2}, {type: output_scan}]}`)
	testkit.OK(t, err)
	const personal = `,"arguments":{"to":"ann@example.com"}`
	for _, mode := range []toolcall.Mode{toolcall.Monitor, toolcall.Enforce} {
		for _, o := range []Options{{MetadataOnly: true}, {DropResults: true}} {
			o.Policy, o.Mode = parsed, mode
			r, l := record(t, o), newLink("stdio", "s")
			sent := [][2]string{{"rm", personal}, {"rm", ""}, {"ls", personal}, {"ls", personal}, {"ls", ""}}
			for _, c := range sent {
				r.exchange(l, callLine(1, c[0], c[1]), resultLine(1, ssn, ""))
			}
			testkit.OK(t, r.Close())
			text, err := os.ReadFile(r.path)
			testkit.OK(t, err)
			replay, compared := parsed.NewEnforcer(mode), 0
			for line := range strings.Lines(string(text)) {
				c, err := toolcall.Parse(line)
				testkit.OK(t, err)
				decision, _ := replay.Before(&c)
				if outcome, _ := replay.After(&c, decision.Outcome); outcome.Evaluated() {
					compared++
					if !outcome.Agrees(c.Live) {
						t.Errorf("the replay gives %+v for %s", outcome, line)
					}
				}
			}
			if compared < 2 {
				t.Errorf("in %s, only %d calls were compared", mode, compared)
			}
		}
	}
}
