package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/enforce/approval"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/replay/plan"
	"github.com/woulddeny/woulddeny/thresholds"
)

const (
	// DefaultHoldTimeout is how long a held call waits, unless the user says otherwise.
	DefaultHoldTimeout = 2 * time.Minute
	// Patience is enough for an Operator, since serve looks at a stage about once a second.
	Patience = 3 * time.Second
)

// Operator is a person who asks for the transitions that need evidence.
type Operator struct {
	Author
	// Seen, if set, is the Version of the state that a promotion or an end is meant for.
	Seen string
	// FindGo looks up a policy's GO.
	FindGo func(context.Context, approval.Request) (approval.Approval, error)
	// Force is the reason for going on without evidence, or is empty.
	Force string
	// Thresholds, if set, is the file or preset whose GO a promotion asks for.
	Thresholds string
	// Patience is how long a promotion waits for serve to count calls that have only just arrived.
	Patience time.Duration
}

// Proposal is a rollout as a person describes it.
type Proposal struct {
	// Agents are the patterns of a team's rollout, and Name is what to call it. The default rollout has neither.
	Name   string
	Agents []string
	// Policy and Approved are policy files, and Thresholds a file or a preset. Approved may be empty.
	Policy, Approved, Thresholds string
	Settings                     engine.Settings
	CanaryTools, HighRisk        []string
	CanaryPercent                float64
	HoldTimeout                  time.Duration
	SilenceRollsBack             bool
	// Loaded stands in for the file of Policy.
	Loaded *run.Subject
	// LoadedApproved and LoadedLimits stand in for those of Approved and Thresholds.
	LoadedApproved *run.Subject
	LoadedLimits   *thresholds.Thresholds
	// KeepLimits prefers the thresholds, hold timeout and SilenceRollsBack that these agents' last rollout had,
	// but for LoadedLimits and a HoldTimeout that is set.
	KeepLimits bool
	// PromoteThresholds, if set, takes the place of the presets that canary and enforce ask for.
	PromoteThresholds string
}

// Start begins a proposal's rollout.
func (o Operator) Start(ctx context.Context, store *Store, p Proposal) (State, error) {
	teams, revision, err := store.teams(ctx)
	if err != nil {
		return State{}, err
	}
	own, err := teamFor(teams, strings.TrimSpace(p.Name), p.Agents)
	if err != nil {
		return State{}, err
	}
	others, err := store.Named("").State(ctx)
	if err != nil {
		return State{}, err
	}
	scope := others.Scope
	if own.Name != "" {
		scope = run.Scope{Agents: own.Agents}
	}
	start, err := o.starting(ctx, p, scope)
	if err != nil {
		return State{}, err
	}
	return store.Named(own.Name).Change(ctx, o.Author, func(s *State) error {
		if own.Name == "" || s.underWay() {
			return start(s)
		}
		if others.Stage == Canary {
			return errors.New("these agents are in the default rollout's canary; promote it or roll it back first")
		}
		s.takeOver(own, others)
		if err := start(s); err != nil {
			return err
		}
		// The name is claimed already if an earlier start got no further than that, or has ended.
		teams = slices.DeleteFunc(teams, func(t team) bool { return t.Name == own.Name })
		return store.update(ctx, teamsKey, append(teams, own), revision)
	})
}

// starting reads a proposal's files and gives the transition that begins its rollout.
func (o Operator) starting(ctx context.Context, p Proposal, scope run.Scope) (Transition, error) {
	files := plan.Plan{Baseline: p.Approved, Candidates: []string{p.Policy}, Settings: p.Settings}
	candidate := p.Loaded
	if candidate == nil {
		var err error
		if candidate, err = files.LoadFiles(run.Candidate, p.Policy); err != nil {
			return nil, err
		}
	}
	if err := candidate.Policy.CheckEnforceable(); err != nil {
		return nil, err
	}
	if inRange := p.CanaryPercent > 0 && p.CanaryPercent < 100; !inRange || len(p.CanaryTools) == 0 {
		return nil, errors.New("name the tools to enforce first, read-only ones, with --canary-tools, " +
			"and keep --canary-percent between 0 and 100")
	}
	limits, err := thresholds.Load(p.Thresholds, thresholds.Defaults{Preset: "rollback"})
	if err != nil {
		return nil, err
	}
	terms := Terms{
		Policy:           PolicyOf(candidate),
		Limits:           cmp.Or(p.LoadedLimits, limits),
		CanaryTools:      p.CanaryTools,
		CanaryShare:      p.CanaryPercent / 100,
		HighRisk:         p.HighRisk,
		HoldTimeout:      p.HoldTimeout,
		SilenceRollsBack: p.SilenceRollsBack,
	}
	var evidence string
	if p.PromoteThresholds != "" {
		terms.PromoteLimits = map[string]*thresholds.Thresholds{}
		for _, stage := range []string{Canary, Enforce} {
			if terms.PromoteLimits[stage], err = limitsOf(stage, p.PromoteThresholds, candidate.Policy); err != nil {
				return nil, err
			}
		}
		evidence += "; promotion thresholds: " + p.PromoteThresholds
	}
	approved := p.LoadedApproved
	if p.Approved != "" {
		if approved, err = files.LoadFiles(run.Baseline, p.Approved); err != nil {
			return nil, err
		}
	}
	if approved != nil {
		if err := approved.Policy.CheckEnforceable(); err != nil {
			return nil, err
		}
		terms.Approved = PolicyOf(approved)
		// It is enforced from this moment on, so it needs a GO of its own.
		grounds, err := o.grounds(ctx, approval.Request{Digest: terms.Approved.Digest, Scope: scope, Restart: true})
		if err != nil {
			return nil, fmt.Errorf("--approved: %w", err)
		}
		evidence += "; " + terms.Approved.Name + ": " + grounds.text
	}
	return func(s *State) error {
		if p.KeepLimits && s.Limits != nil {
			terms.Limits, terms.HoldTimeout = cmp.Or(p.LoadedLimits, s.Limits), cmp.Or(p.HoldTimeout, s.HoldTimeout)
			terms.PromoteLimits, terms.SilenceRollsBack = s.PromoteLimits, s.SilenceRollsBack
		}
		if p.KeepLimits {
			terms.HoldTimeout = cmp.Or(terms.HoldTimeout, DefaultHoldTimeout)
		}
		s.Last.Evidence = "rollback thresholds: " + terms.Limits.Name + evidence
		return s.Start(terms)
	}, nil
}

// Promote moves to the next stage. That takes a recent GO that also meets the new stage's thresholds, min_samples from
// the stage that it leaves and, to leave the canary, a healthy canary.
func (o Operator) Promote(ctx context.Context, store *Store) (State, error) {
	if o.Force == "" {
		// The wait comes first, so that the GO is not older than the samples.
		store.awaitSamples(ctx, o.Patience)
	}
	return store.Change(ctx, o.Author, func(s *State) error {
		if o.Seen != "" && o.Seen != s.Version() {
			return ErrChanged
		}
		before := *s
		if err := s.Promote(); err != nil {
			return err
		}
		progress, progressErr := store.Progress(ctx, before)
		request := approval.Request{Digest: s.Policy.Digest, Scope: s.Scope, Agents: progress.agents}
		var err error
		if request.Limits, err = o.limitsFor(s); err != nil {
			return err
		}
		grounds, err := o.grounds(ctx, request)
		if err != nil {
			return err
		}
		s.Last.Evidence = grounds.text
		switch s.Stage {
		case Canary:
			s.Last.Caveat = s.canaryAhead(slices.Concat(o.deniedTools(ctx, request, grounds), progress.deniedTools))
		case Enforce:
			s.Last.Caveat = progress.canarySoFar()
		}
		if o.Force != "" {
			return nil
		}
		if progressErr != nil {
			return progressErr
		}
		if !progress.enough() {
			return progress.shortfall(before.Stage)
		}
		s.Last.Evidence += "; " + o.samples(ctx, store, before, progress, grounds.position) + " in " + before.Stage
		if !before.Enforcing() {
			s.CostCeiling = grounds.costCeiling
			return nil
		}
		health, err := store.Health(ctx, before)
		if err != nil {
			return err
		}
		if problem := cmp.Or(health.Breach(), health.Unknown); problem != "" {
			return errors.New("the canary is not known to be healthy: " + problem)
		}
		s.Last.Evidence += fmt.Sprintf("; no breach in %d canary calls", health.CanaryCalls)
		return nil
	})
}

// samples says how many the stage had. It lets serve count up to the position of the GO, so that the record has both
// figures from the same moment.
func (o Operator) samples(ctx context.Context, store *Store, state State, known Progress, position uint64) string {
	for deadline := time.Now().Add(o.Patience); ; stream.Sleep(ctx, pollEvery) {
		health, err := store.Health(ctx, state)
		if err == nil && health.Position >= position {
			return human.Count(max(health.Samples, known.Samples), known.Unit)
		}
		if err != nil || time.Now().After(deadline) {
			return "at least " + human.Count(known.Samples, known.Unit)
		}
	}
}

// grounds are a recent GO, or the reason for doing without.
type grounds struct {
	text        string
	costCeiling float64
	position    uint64
	deniedTools []string
}

func (o Operator) grounds(ctx context.Context, request approval.Request) (grounds, error) {
	if o.Force != "" {
		return grounds{text: forcedPrefix + o.Force}, nil
	}
	found, err := o.FindGo(ctx, request)
	if err != nil {
		return grounds{}, err
	}
	return grounds{
		text: found.String(), costCeiling: found.CostCeiling, position: found.Position, deniedTools: found.DeniedTools,
	}, nil
}
