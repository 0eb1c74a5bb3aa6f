package rollout

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
)

// How much of a held call's arguments a person sees while it waits, and afterwards.
const (
	shownArguments = 8000
	keptArguments  = 200
)

// ErrFrozen refuses a held call whose agent was frozen while it waited.
var ErrFrozen = errors.New("its agent was frozen")

var errNobodyAsked = errors.New("no person could be asked")

// A Reason is why a call is held.
type Reason struct {
	// Rule says it in words.
	Rule string
	// Suspended is the digest of the rolled-back policy, if that alone holds the call.
	// Confirming the rollback then lets the call run.
	Suspended string
}

// Hold waits until the call may run. Anything else, a lost connection included, refuses it.
func (f *Follower) Hold(ctx context.Context, call *toolcall.Call, why Reason) error {
	held := f.describe(call, why)
	stopAnswering, err := f.answerFor(call)
	if err != nil {
		return errNobodyAsked
	}
	defer stopAnswering()
	key := heldPrefix + call.ID
	if err := briefly(ctx, func(ctx context.Context) error { return f.put(ctx, key, held) }); err != nil {
		return errNobodyAsked
	}
	for held.Outcome == "" {
		time.Sleep(pollEvery)
		ending := f.ending(ctx, call.Agent, why, held.Expires)
		err := briefly(ctx, func(ctx context.Context) error { return f.settle(ctx, &held, ending) })
		if err != nil && !errors.Is(err, errOvertaken) && !ending.Runs() {
			held.Outcome = ending // NATS is away, which is no reason to go on waiting
		}
	}
	if held.Who != "" {
		if held.Approved && slices.Contains(f.Plan().Frozen, call.Agent) {
			held.Outcome = Frozen
		}
		_ = briefly(ctx, func(ctx context.Context) error { return f.put(ctx, key, held.ended(held.Outcome)) })
	}
	return refusals[held.Outcome]
}

// settle gives the call a person's answer as its outcome, or else the ending, which may be empty.
func (f *Follower) settle(ctx context.Context, held *Held, ending Outcome) error {
	key := heldPrefix + held.ID
	revision, err := f.get(ctx, key, held)
	switch {
	case err != nil:
		return err
	case revision == 0:
		return errors.New("the call has been erased")
	case held.Who != "":
		held.Outcome = held.answer()
	case ending != "":
		// The revision keeps this from overruling a person who has just decided.
		if err := f.update(ctx, key, held.ended(ending), revision); err != nil {
			return err
		}
		held.Outcome = ending
	}
	return nil
}

// refusals has what the agent is told of each outcome that does not let the call run.
var refusals = map[Outcome]error{
	Refused:   errors.New("a person refused it"),
	TimedOut:  errors.New("no person approved it in time"),
	Cancelled: errors.New("no person approved it in time"),
	Frozen:    ErrFrozen,
}

// ending is the outcome that needs no person, if there is one by now.
func (f *Follower) ending(ctx context.Context, agent string, why Reason, expires time.Time) Outcome {
	plan := f.Plan().Of(agent)
	switch {
	case ctx.Err() != nil:
		return Cancelled
	case slices.Contains(plan.Frozen, agent):
		return Frozen
	case time.Now().After(expires):
		return TimedOut
	case plan.Stage == RolledBack && !plan.HoldsDenied && plan.Policy.Digest == why.Suspended:
		return Released
	}
	return ""
}

func (f *Follower) describe(call *toolcall.Call, why Reason) Held {
	masker, plan := mask.Default(), f.Plan().Of(call.Agent)
	held := Held{
		ID:        call.ID,
		Tool:      masker.Name(call.Tool),
		Agent:     masker.Name(call.Agent),
		Session:   masker.Name(call.Session),
		Arguments: masker.Excerpt(jsontree.Parse(string(call.Arguments)), shownArguments),
		Made:      call.Time,
		Expires:   time.Now().Add(plan.HoldTimeout).UTC(),
		Rule:      masker.Text(why.Rule),
		Rollout:   plan.Name,
	}
	held.Cut = strings.HasSuffix(held.Arguments, "…")
	if call.Session != "" {
		held.SessionKey = policy.SessionKey(call.Session)
	}
	return held
}

// ended keeps enough of the call to tell it from others.
func (h Held) ended(outcome Outcome) Held {
	h.Outcome, h.Arguments = outcome, human.Clip(h.Arguments, keptArguments)
	if h.Ended.IsZero() {
		h.Ended = time.Now().UTC()
	}
	return h
}
