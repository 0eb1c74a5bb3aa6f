package policy_test

import (
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
)

func TestOnlyAChangedDefaultReplacesTheBaselinesMode(t *testing.T) {
	const plain, accepting = `{"permissions": {}}`, `{"permissions": {"defaultMode": "acceptEdits"}}`
	for _, c := range []struct{ before, after, want string }{
		{plain, accepting, "default"}, {accepting, plain, "acceptEdits"}, {accepting, accepting, ""},
		{"rules: []", accepting, "default"}, {accepting, "rules: []", ""},
	} {
		before, err := policy.Parse("old.json", c.before)
		testkit.OK(t, err)
		after, err := policy.Parse("new.json", c.after)
		testkit.OK(t, err)
		got, err := after.Replacing(before)
		testkit.OK(t, err)
		if got.Settings().FormerMode != c.want || got.Digest() != after.Digest() {
			t.Errorf("%+v: got %q", c, got.Settings().FormerMode)
		}
	}
}
