package policy_test

import (
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// FuzzParse holds that any text is refused, or else is a policy that works and loads again with the same digest.
func FuzzParse(f *testing.F) {
	f.Add(testdata(f, "every.yaml"))
	f.Add(testdata(f, "beyond.yaml"))
	f.Add(oneCallAMinute)
	f.Add("\ufeff" + `{"rules": [{"type": "tool_allowlist", "allowed": ["[a-", "\ud83d"]}]}`)
	f.Add("rules:\r\n- &a {type: pii_block}\r\n- {<<: *a, validate: yes}\r\n- *a")
	f.Add(`{detectors: {secrets: ['(?<!a)\d{2,}|x']}, rules: [{type: secret_detection}, {type: output_scan}]}`)
	call := toolcall.Call{Tool: "send", Arguments: `{"body": "900-12-3456", "n": [1]}`, Result: `"mei@example.com"`}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := policy.Parse("p.yaml", text)
		if err != nil {
			return
		}
		again, err := policy.Restore(engine.Settings{}, p.Sources()...)
		testkit.OK(t, err)
		if differences := policy.Compare(p, again); again.Digest() != p.Digest() || differences != nil {
			t.Errorf("loaded again, digest %s became %s: %v", p.Digest(), again.Digest(), differences)
		}
		p.Lint()
		_, _ = p.Export("ag2") // may refuse
		p.Explain(call, policy.ExplainOptions{})
	})
}
