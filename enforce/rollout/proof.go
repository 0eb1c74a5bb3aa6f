package rollout

import (
	"context"
	"slices"

	"github.com/woulddeny/woulddeny/enforce/approval"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/thresholds"
)

// What a stage asks for, and what a canary can show.

// limitsFor gives the thresholds that the stage just entered asks for, or nil if any GO will do.
func (o Operator) limitsFor(s *State) (*thresholds.Thresholds, error) {
	if o.Force != "" || o.Thresholds == "" && (!s.Enforcing() || s.PromoteLimits != nil) {
		return s.PromoteLimits[s.Stage], nil
	}
	candidate, err := s.Policy.unpack()
	if err != nil {
		return nil, err
	}
	return limitsOf(s.Stage, o.Thresholds, candidate)
}

// limitsOf reads a file or a preset. A file changes the stage's own preset, which the empty name stands for.
func limitsOf(stage, name string, candidate *policy.Policy) (*thresholds.Thresholds, error) {
	defaults := thresholds.Defaults{Preset: stage, Asks: candidate.Terms().Asks}
	if stage == Monitor {
		defaults.Preset = "staging"
	}
	limits, err := thresholds.Load(name, defaults)
	if err == nil && name == "" {
		limits.LeaveUnrecordedAside()
	}
	return limits, err
}

// deniedTools looks even if the step is forced, but then nothing that goes wrong may hold it up.
func (o Operator) deniedTools(ctx context.Context, request approval.Request, found grounds) []string {
	if o.Force == "" || o.FindGo == nil {
		return found.deniedTools
	}
	request.AnyVerdict, request.Limits = true, nil
	seen, _ := o.FindGo(ctx, request)
	return seen.DeniedTools
}

const provesNothing = ", so it cannot show what a denial does to an agent."

// canaryAhead is the caveat on a canary that is about to begin, given the tools that the policy is known to deny.
func (s *State) canaryAhead(deniedTools []string) string {
	if slices.ContainsFunc(deniedTools, glob.NewSet(s.CanaryTools).Match) {
		return ""
	}
	return "In the traffic so far, the canary covers no call that the policy would deny" + provesNothing +
		whereDenialsFall(deniedTools)
}

// canarySoFar is the caveat on a canary that is under way or over.
func (p Progress) canarySoFar() string {
	if p.canaryDenials > 0 {
		return ""
	}
	return "The canary has covered no call that the policy would deny" + provesNothing + whereDenialsFall(p.deniedTools)
}

func whereDenialsFall(tools []string) string {
	if len(tools) == 0 {
		return ""
	}
	return " The policy would deny calls of " + human.List(slices.Compact(slices.Sorted(slices.Values(tools))), 5) + "."
}
