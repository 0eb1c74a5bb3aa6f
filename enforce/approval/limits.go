package approval

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/thresholds"
)

// A shortfall is a GO that does not meet a request's Limits.
type shortfall struct {
	limits *thresholds.Thresholds
	why    error
}

func (s shortfall) Error() string {
	return fmt.Sprintf("the policy's GO does not meet the thresholds of this step (%s): %v", s.limits.Title(), s.why)
}

// metInFolder judges the runs that gave a GO again, so nobody has to replay the traffic for each stage. One of them
// must meet the limits, and none may fail them.
func (s Source) metInFolder(ctx context.Context, request Request, runs []*run.Run) (Approval, error) {
	var found Approval
	var whyNone error
	for _, r := range runs {
		result, err := s.Folder.ResultUnder(ctx, r.ID, request.Scope, request.Limits.Over(r.Thresholds))
		if err != nil {
			return Approval{}, err
		}
		another, err := request.in(result)
		if r.BeingServed() {
			another.Position = result.Position
		}
		switch {
		case slices.ContainsFunc(result.Candidates, request.isNoGo):
			return Approval{}, shortfall{request.Limits, err}
		case err != nil:
			whyNone = cmp.Or(whyNone, err)
		case another.Judged.After(found.Judged):
			found = another
		}
	}
	if found.Run == "" {
		return Approval{}, shortfall{request.Limits, whyNone}
	}
	return found, nil
}

func (q Request) isNoGo(c report.Candidate) bool {
	return c.Digest == q.Digest && c.Verdict == thresholds.NoGo
}

// metInFile goes by the report's own thresholds, since a report cannot be judged again.
func (q Request) metInFile(result *report.Result, found Approval) (Approval, error) {
	if !result.Thresholds.Implies(q.Limits) {
		why := fmt.Errorf("the report was judged by looser ones (%s); check with these", result.Thresholds.Title())
		return Approval{}, shortfall{q.Limits, why}
	}
	return found, nil
}

func unmeasured(c report.Candidate) (checks []string) {
	for _, check := range c.Checks {
		if check.Status == thresholds.NotMeasured {
			checks = append(checks, check.String())
		}
	}
	return checks
}

func deniedTools(c report.Candidate) (tools []string) {
	for _, change := range slices.Concat(c.NewlyDenied, c.StillDenied, c.NewlyAsked, c.StillAsked) {
		tools = append(tools, change.Tool)
	}
	return tools
}
