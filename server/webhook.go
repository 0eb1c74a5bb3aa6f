package server

import (
	"context"

	"github.com/woulddeny/woulddeny/enforce/rollout"
)

const (
	rollbackEvent = "rollback"
	silenceEvent  = "silence"
)

// notify tells the webhook of a rollback, or of a loss of evidence, until it has been heard.
func (s *server) notify(ctx context.Context) error { return s.eachRollout(ctx, s.notifyOf) }

func (s *server) notifyOf(ctx context.Context, state rollout.State) error {
	if state.Stage == rollout.RolledBack {
		return s.tell(ctx, state, rollbackEvent, state.Notice())
	}
	current := s.live.Current()
	if !state.Enforcing() || s.betweenRuns(current) {
		return nil
	}
	why, err := s.whyNoEvidence(ctx, state, current)
	if err != nil {
		return err
	}
	if why != "" {
		return s.tell(ctx, state, silenceEvent, "woulddeny cannot vouch for "+state.Title()+": "+why)
	}
	// Forget the last spell of silence, so that the next one is told too.
	return s.rollouts.Named(state.Name).Once(ctx, silenceEvent, "", func() error { return nil })
}

// tell logs an event and posts it, once for a stage.
func (s *server) tell(ctx context.Context, state rollout.State, event, text string) error {
	return s.rollouts.Named(state.Name).Once(ctx, event, state.Since.String(), func() error {
		s.Log.Warn(text, "event", event)
		if s.Webhook == "" {
			return nil
		}
		return s.poster.post(ctx, s.Webhook, map[string]any{
			"event":        event,
			"text":         text,
			"rollout":      state.Label(),
			"policy":       state.Policy.Name,
			"digest":       state.Policy.Digest,
			"since":        state.Since,
			"holds_denied": state.HoldsDenied,
		})
	})
}
