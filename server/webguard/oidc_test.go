package webguard

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestARoleComesFromGroupsOrAVerifiedAddress(t *testing.T) {
	o := OIDC{
		GroupsClaim: "groups", Viewers: []string{"*"},
		Reviewers: []string{"security", "group:ops@example.com"}, Approvers: []string{"lead@example.com"},
	}
	const tooMany = `"_claim_names": {"groups": "src1"}`
	for members, want := range map[string]string{
		`"groups": ["security"]`:                                          "reviewer",
		`"groups": ["ops@example.com"]`:                                   "reviewer",
		`"groups": ["lead@example.com"]`:                                  "viewer",
		`"email": "ops@example.com", "email_verified": true`:              "viewer",
		`"email": "lead@example.com"`:                                     "viewer",
		`"email": "Lead@example.com", "email_verified": true`:             "approver",
		`"hasgroups": true`:                                               "too many groups",
		tooMany:                                                           "too many groups",
		tooMany + `, "email": "lead@example.com", "email_verified": true`: "approver",
	} {
		var claims map[string]any
		testkit.OK(t, json.Unmarshal([]byte(`{"sub": "7", `+members+"}"), &claims))
		person, err := o.personOf(claims)
		got := person.Role.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", members, got, want)
		}
	}
}
