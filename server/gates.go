package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/server/webguard"
	"github.com/woulddeny/woulddeny/thresholds"
)

const (
	// gateTimeout is how long a gate waits for the rollouts' health, once it has the verdict.
	gateTimeout = 3 * time.Second
	// stateTimeout is how long it waits for their states.
	stateTimeout = time.Second
)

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
	states, err := s.gatedRollouts(r)
	if errors.Is(err, errBadRequest) {
		return s.verdictIn(nil, err, "")
	}
	answer := s.gateVerdict(r, states)
	ctx, cancel := context.WithTimeout(r.Context(), gateTimeout)
	defer cancel()
	if err == nil { // they may have moved while the verdict caught up
		states, err = s.gatedRollouts(r)
	}
	for _, state := range states {
		if err == nil && state.Enforcing() && answer.Verdict == thresholds.Go {
			if why := s.whyNotHealthy(ctx, answer.Position, state); why != "" {
				answer.lower(thresholds.Inconclusive, "The rollout is not known to be healthy: "+why)
			}
			state, err = s.rollouts.Named(state.Name).State(ctx)
			if state.Stage == rollout.RolledBack { // for those very calls
				again := s.gateVerdict(r, states)
				answer.lower(again.Verdict, again.Reason)
			}
		}
		if state.Stage == rollout.RolledBack && answer.Digest == "" {
			// Without a verdict to give, a deployment tool must still hear of the rollback.
			answer.lower(thresholds.NoGo, state.Title()+" was rolled back: "+state.RolledBackFor)
		}
	}
	if err != nil {
		answer.lower(thresholds.Inconclusive, "The rollout's state cannot be read.")
	}
	return answer
}

// gatedRollouts are those that a request is about: the one that it names, the one that its agent is in, or else all.
func (s *server) gatedRollouts(r *http.Request) ([]rollout.State, error) {
	agent, err := wantedAgent(r)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), stateTimeout)
	defer cancel()
	states, err := s.rollouts.States(ctx)
	if err != nil {
		return nil, err
	}
	labels, named := r.URL.Query()["rollout"]
	states = slices.DeleteFunc(states, func(state rollout.State) bool {
		return named && state.Label() != labels[0] || agent != "" && !state.Matcher()(agent)
	})
	if named && (len(labels) > 1 || len(states) == 0) {
		return nil, fmt.Errorf("%w: rollout= names one rollout, and agent= one of its agents", errBadRequest)
	}
	return states, nil
}

// gateVerdict answers for one rollout's own agents and policy, if the request picks that rollout from among others.
func (s *server) gateVerdict(r *http.Request, states []rollout.State) verdictAnswer {
	query := r.URL.Query()
	picked := len(states) == 1 && (query.Has("rollout") || query.Has("agent") && !states[0].Everyone())
	if !picked {
		return s.verdict(r, s.live.Covering)
	}
	state := states[0]
	scope := state.Scope
	if query.Has("agent") {
		scope = run.Scope{Agents: []string{glob.Escape(query.Get("agent"))}}
	}
	result, err := s.live.CoveringScope(r.Context(), scope)
	answer := s.verdictIn(result, err, cmp.Or(wantedCandidate(r), state.Policy.Digest))
	answer.Agent, answer.Rollout = query.Get("agent"), state.Label()
	return answer
}

// whyNotHealthy waits for the rollback thresholds to see the calls up to a position. It is empty if all is well.
func (s *server) whyNotHealthy(ctx context.Context, position uint64, state rollout.State) string {
	if !s.watcher.await(ctx, state.Name, position) {
		return "its latest calls have not been judged yet"
	}
	health, err := s.rollouts.Health(ctx, state)
	now, stateErr := s.rollouts.Named(state.Name).State(ctx)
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
