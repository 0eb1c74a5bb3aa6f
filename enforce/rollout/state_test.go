package rollout

import (
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestWhichPolicyANewRolloutReturnsTo(t *testing.T) {
	named := &Policy{Name: "named"}
	for _, c := range []struct {
		stage string
		given *Policy
		want  string
	}{
		{Enforce, nil, "current"},
		{Enforce, named, "named"},
		{RolledBack, nil, "earlier"},
		{RolledBack, named, "named"},
		{Monitor, nil, "earlier"},
	} {
		s := State{Stage: c.stage, Terms: Terms{Policy: &Policy{Name: "current"}, Approved: &Policy{Name: "earlier"}}}
		testkit.OK(t, s.Start(Terms{Policy: &Policy{Name: "next"}, Approved: c.given}))
		if s.Approved.Name != c.want {
			t.Errorf("from %s with %v: %s", c.stage, c.given, s.Approved.Name)
		}
	}
}
