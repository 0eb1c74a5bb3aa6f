package thresholds

import (
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func parsed(t *testing.T, text string) *Thresholds {
	limits, err := Parse("t", text)
	testkit.OK(t, err)
	return limits
}

func TestWhichThresholdsImplyTheCanarys(t *testing.T) {
	for text, want := range map[string]bool{
		"extends: canary":  true,
		"extends: staging": false,
		"{extends: canary, checks: [{metric: false_positive_rate, max: 1%}]}": true,
		"{extends: canary, checks: [{metric: false_positive_rate, max: 3%}]}": false,
		"{extends: canary, checks: [{metric: false_positive_rate, min: 0}]}":  false,
		"{extends: canary, confidence: 0.9}":                                  false,
		"{extends: canary, min_samples: 10}":                                  false,
	} {
		if parsed(t, text).Implies(parsed(t, "extends: canary")) != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}

func TestAStagesPresetKeepsHowTheEvidenceIsCounted(t *testing.T) {
	own := parsed(t, `{extends: coding, accept: [t-0123456789],
  checks: [{metric: parity_mismatch_rate, max: 1%}, {metric: false_positive_rate, max: 50%}]}`)
	stage := parsed(t, "extends: enforce")
	both := stage.Over(own)
	if !both.EqualSessions || !both.NewDenialsOnly || len(both.Accept) != 1 || !both.Limits("parity_mismatch_rate") {
		t.Errorf("lost something: %+v", both)
	}
	if !both.Implies(stage) || stage.Limits("parity_mismatch_rate") {
		t.Errorf("the stage's limits have changed: %+v", both)
	}
}
