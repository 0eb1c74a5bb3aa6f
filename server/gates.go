package server

import (
	"context"
	"net/http"
	"time"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/server/webguard"
	"github.com/woulddeny/woulddeny/thresholds"
)

// gateTimeout is how long a gate waits for the rollout's state and health, once it has the verdict.
const gateTimeout = 3 * time.Second

// argo always answers 200, since Argo Rollouts reads the verdict in the body.
func (s *server) argo(w http.ResponseWriter, r *http.Request) {
	webguard.JSON(w, http.StatusOK, s.gate(r))
}

// flagger answers 200 only on the given verdict, since Flagger reads nothing but the status.
func (s *server) flagger(yes thresholds.Verdict) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer := s.gate(r)
		status := http.StatusForbidden
		if answer.Verdict == yes {
			status = http.StatusOK
		}
		webguard.JSON(w, status, answer)
	}
}

// gate is the live verdict on all that was acknowledged before the question. While a policy is enforced, a go also
// needs the rollback thresholds to have seen the same calls.
func (s *server) gate(r *http.Request) verdictAnswer {
	answer := s.verdict(r, s.live.Covering)
	ctx, cancel := context.WithTimeout(r.Context(), gateTimeout)
	defer cancel()
	state, err := s.rollouts.State(ctx)
	if err == nil && state.Enforcing() && answer.Verdict == thresholds.Go {
		if why := s.whyNotHealthy(ctx, answer.Position, state); why != "" {
			answer.lower(thresholds.Inconclusive, "The rollout is not known to be healthy: "+why)
		}
		state, err = s.rollouts.State(ctx)
		if state.Stage == rollout.RolledBack { // for those very calls
			answer = s.verdict(r, s.live.Covering)
		}
	}
	switch {
	case err != nil:
		answer.lower(thresholds.Inconclusive, "The rollout's state cannot be read.")
	case state.Stage == rollout.RolledBack && answer.Digest == "":
		// Without a verdict to give, a deployment tool must still hear of the rollback.
		answer.lower(thresholds.NoGo, state.Policy.Name+" was rolled back: "+state.RolledBackFor)
	}
	return answer
}

// whyNotHealthy waits for the rollback thresholds to see the calls up to a position. It is empty if all is well.
func (s *server) whyNotHealthy(ctx context.Context, position uint64, state rollout.State) string {
	if !s.watcher.await(ctx, position) {
		return "its latest calls have not been judged yet"
	}
	health, err := s.rollouts.Health(ctx, state)
	now, stateErr := s.rollouts.State(ctx)
	switch {
	case err != nil || stateErr != nil:
		return "its state cannot be read"
	case !now.Since.Equal(state.Since):
		return "its stage has just changed"
	}
	return health.Unknown
}

// lower changes the answer only for the worse.
func (a *verdictAnswer) lower(to thresholds.Verdict, reason string) {
	if thresholds.Worst(a.Verdict, to) != a.Verdict {
		a.Verdict, a.Reason = to, reason
	}
}
