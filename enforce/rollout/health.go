package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/thresholds"
)

// healthLasts is how long a report of health stays current.
const healthLasts = 5 * time.Minute

// Health is the rollback thresholds applied to the calls since the stage began.
type Health struct {
	Since time.Time `json:"since"`
	At    time.Time `json:"at"`
	// Position is the last arrival that is counted.
	Position    uint64              `json:"position,omitempty"`
	Checks      []thresholds.Result `json:"checks"`
	Calls       int64               `json:"calls"`
	CanaryCalls int64               `json:"canary_calls"`
	// Samples counts the stage's sessions, or its calls if that is the thresholds' unit.
	// In the canary it counts only those that the policy was enforced on.
	Samples int64 `json:"samples"`
	// Agents made the stage's calls.
	Agents []report.Agent `json:"agents,omitempty"`
	// Unreviewed says that some of the stage's denials have no label of their own.
	Unreviewed bool `json:"unreviewed_denials,omitempty"`
	// CanaryDenials counts the CanaryCalls that were denied or asked about.
	// DeniedTools are those of which the policy would deny a call of the stage, or ask about one.
	CanaryDenials int64    `json:"canary_denials"`
	DeniedTools   []string `json:"denied_tools,omitempty"`
	// Doubt describes what looks like an outage, but proves no breach. Culprit is that of the breach, or else of this.
	Doubt   string         `json:"doubt,omitempty"`
	Culprit report.Culprit `json:"culprit,omitzero"`
	// Unknown says why there is no current evidence. That is not health.
	Unknown string `json:"blind,omitempty"`
}

// Breach describes the first check that fails, if one does.
func (h Health) Breach() string {
	for _, check := range h.Checks {
		if check.Status == thresholds.Fail {
			return fmt.Sprintf("%s: %s", check.Check, check.Reason)
		}
	}
	return ""
}

// Watched is a copy of a live run that asks the rollout's question. Any one check can set off a rollback, on the
// whole stage or in its windows, so all these share the risk that the confidence allows.
func (s *State) Watched(r run.Run) *run.Run {
	limits := *s.Limits
	limits.Confidence = stats.Method{Confidence: limits.Confidence}.Split(2 * len(limits.Checks)).Confidence
	r.Thresholds, r.Arrived, r.Filter = &limits, s.Since, r.Filter.For(s.Scope)
	return &r
}

// Unwatched says why a live run, which may be nil, cannot tell the rollout's health, or is empty.
func (s *State) Unwatched(r *run.Run) string {
	if r != nil && r.Judges(s.Policy.Digest) {
		return ""
	}
	return "serve is not replaying the version of " + s.Policy.Name +
		" that is being rolled out; give it that one as --candidate"
}

// HealthOf reads the result of a Watched run.
func (s *State) HealthOf(result *report.Result) Health {
	h := Health{Since: s.Since}
	for _, c := range result.Candidates {
		if c.Digest != s.Policy.Digest {
			continue
		}
		h.Checks = c.Checks
		h.Calls, h.Agents = result.Traffic.Calls, result.Traffic.Agents
		h.CanaryCalls = result.Traffic.Canary
		h.Samples = s.samplesOf(result.Traffic, c)
		if seen := c.Watch; seen != nil {
			h.CanaryDenials, h.DeniedTools = seen.CanaryDenials, seen.DeniedTools
			h.Doubt, h.Culprit = seen.Doubt, seen.Culprit
		}
		h.Unreviewed = hasUnreviewed(c.Metrics) || hasUnreviewed(c.EnforceMetrics)
	}
	return h
}

// Report publishes the health of a stage, and rolls back if it is a breach in a stage that enforces.
func (s *Store) Report(ctx context.Context, state State, h Health) error {
	h.At = time.Now().UTC()
	why := h.Breach()
	if why == "" && state.SilenceRollsBack {
		why = h.Unknown
	}
	if why != "" && state.Enforcing() {
		by := Author{Who: "serve", Why: why, Verified: true}
		if _, err := s.Named(state.Name).Change(ctx, by, h.rollBack); err != nil {
			return err
		}
	}
	return s.put(ctx, keyOf(healthKey, state.Name), h)
}

// rollBack is the transition that a breach leads to.
func (h Health) rollBack(s *State) error {
	if !s.Enforcing() || !s.Since.Equal(h.Since) {
		return errors.New("the stage changed meanwhile")
	}
	s.Last.Evidence = fmt.Sprintf("%d calls since %s, %d of them in the canary",
		h.Calls, h.Since.Format(time.RFC3339), h.CanaryCalls)
	if err := s.RollBack(); err != nil {
		return err
	}
	if h.Breach() != "" {
		s.Culprit = h.Culprit
	}
	s.HoldsDenied = h.mayRestOnUnreviewedDenials()
	if s.HoldsDenied {
		s.Last.Evidence += "; denials may be unreviewed, so such calls are held"
	}
	return nil
}

// Health is what serve last reported of the state's stage.
func (s *Store) Health(ctx context.Context, state State) (Health, error) {
	var h Health
	_, err := s.get(ctx, keyOf(healthKey, state.Name), &h)
	switch {
	case !h.Since.Equal(state.Since) || time.Since(h.At) > healthLasts:
		h = Health{Unknown: "serve has not looked at this stage lately"}
	case h.Unknown != "":
		// The reason that serve gave comes first.
	case h.Doubt != "":
		h.Unknown = "there may be an outage: " + h.Doubt
	case state.Stage == Canary && h.CanaryCalls == 0:
		h.Unknown = "the canary has enforced on no call yet; see that --canary-tools match the traffic"
	case h.Calls == 0:
		h.Unknown = "no call made since the stage began has been judged; " +
			"if calls are arriving, check their senders' clocks"
	case state.Stage == Canary && !state.progressOf(h).enough():
		h.Unknown = "it has only " + state.progressOf(h).String()
	}
	return h, err
}

// Once calls do unless it has already succeeded for this occasion of that kind, also in an earlier process.
func (s *Store) Once(ctx context.Context, kind, occasion string, do func() error) error {
	var done string
	if _, err := s.get(ctx, keyOf(oncePrefix+kind, s.name), &done); err != nil || done == occasion {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	return s.put(ctx, keyOf(oncePrefix+kind, s.name), occasion)
}
