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

// gate is the live verdict on all that was acknowledged before the question, held down by the rollout's state.
func (s *server) gate(r *http.Request) verdictAnswer {
	wanted := wantedCandidate(r)
	answer := s.verdict(r, s.live.Covering)
	ctx, cancel := context.WithTimeout(r.Context(), gateTimeout)
	defer cancel()
	state, err := s.rollouts.State(ctx)
	switch {
	case err != nil:
		answer.lower(thresholds.Inconclusive, "The rollout's state cannot be read.")
	case state.Stage == rollout.RolledBack && s.speaksFor(answer, wanted, state.Policy.Digest):
		answer.lower(thresholds.NoGo, state.Policy.Name+" was rolled back: "+state.RolledBackFor)
	case state.Enforcing() && answer.Verdict == thresholds.Go:
		s.lowerByHealth(ctx, &answer, wanted, state)
	}
	return answer
}

// lowerByHealth keeps a go only if the rollback thresholds have seen the same calls as the verdict.
func (s *server) lowerByHealth(ctx context.Context, answer *verdictAnswer, wanted string, state rollout.State) {
	const unknown = "The rollout is not known to be healthy: "
	if !s.watcher.await(ctx, answer.Position) {
		answer.lower(thresholds.Inconclusive, unknown+"its latest calls have not been judged yet")
		return
	}
	health, err := s.rollouts.Health(ctx, state)
	now, stateErr := s.rollouts.State(ctx)
	switch {
	case err != nil || stateErr != nil:
		answer.lower(thresholds.Inconclusive, "The rollout's state cannot be read.")
	case now.Stage == rollout.RolledBack && s.speaksFor(*answer, wanted, now.Policy.Digest):
		answer.lower(thresholds.NoGo, now.Policy.Name+" was rolled back: "+now.RolledBackFor)
	case !now.Since.Equal(state.Since):
		answer.lower(thresholds.Inconclusive, unknown+"its stage has just changed")
	case health.Unknown != "":
		answer.lower(thresholds.Inconclusive, unknown+health.Unknown)
	}
}

// speaksFor reports whether an answer covers a policy. Asked of no candidate in particular, it covers them all.
func (s *server) speaksFor(answer verdictAnswer, wanted, digest string) bool {
	if answer.Digest == "" || answer.Digest == digest {
		return true
	}
	current := s.live.Current()
	return wanted == "" && (current == nil || current.Judges(digest))
}

// lower changes the answer only for the worse.
func (a *verdictAnswer) lower(to thresholds.Verdict, reason string) {
	if thresholds.Worst(a.Verdict, to) != a.Verdict {
		a.Verdict, a.Reason = to, reason
	}
}
