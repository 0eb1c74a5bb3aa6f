//go:build interop

package main

import (
	"os/exec"
	"testing"

	"github.com/woulddeny/woulddeny/internal/testkit"
)

// caseGroups are the groups of the reference material's end-to-end cases that must hold.
var caseGroups = []string{
	"enforcement",
	"evidence",
	"formats",
	"live",
	"origins",
	"policies",
	"protection",
	"readers",
	"rollouts",
	"verdict",
	"masking",
	"coding",
	"engines",
	"gateways",
	"costs",
	// Of the group limits, the cases that compare no times. The benchmarks have the others.
	"cel_step_limit",
}

func TestInteropCaseGroupsHold(t *testing.T) {
	script := testkit.Shared(t, "cases", "run.py")
	binary, err := exec.LookPath("woulddeny")
	testkit.OK(t, err)
	for _, group := range caseGroups {
		t.Run(group, func(t *testing.T) {
			out, err := exec.CommandContext(t.Context(), "python3", script, binary, group).CombinedOutput()
			t.Logf("%s", out)
			testkit.OK(t, err)
		})
	}
}
