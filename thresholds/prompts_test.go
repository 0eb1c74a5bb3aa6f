package thresholds_test

import (
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/thresholds"
)

func TestALimitOnPromptsPerSessionIsANumber(t *testing.T) {
	for check, mistake := range map[string]string{
		"prompts_per_session, max: 12":       "",
		"prompts_per_session_delta, max: -1": "",
		"prompts_per_session, max: 5%":       "not a percentage",
		"prompts_per_session, max: -1":       "never below 0",
	} {
		_, err := thresholds.Parse("limits", "checks: [{metric: "+check+"}]")
		if (err == nil) != (mistake == "") || err != nil && !strings.Contains(err.Error(), mistake) {
			t.Errorf("%s: %v", check, err)
		}
	}
}
