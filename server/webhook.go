package server

import (
	"context"
	"errors"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate/report"
)

const (
	rollbackEvent = "rollback"
	silenceEvent  = "silence"
	doubtEvent    = "doubt"
)

// notify tells the webhook of a rollback, a loss of evidence or a possible outage, until it has been heard.
func (s *server) notify(ctx context.Context) error { return s.eachRollout(ctx, s.notifyOf) }

func (s *server) notifyOf(ctx context.Context, state rollout.State) error {
	if state.Stage == rollout.RolledBack {
		return s.tell(ctx, state, rollbackEvent, state.Notice(), state.Culprit)
	}
	current := s.live.Current()
	if !state.Enforcing() || s.betweenRuns(current) {
		return nil
	}
	why, err := s.whyNoEvidence(ctx, state, current)
	if err != nil {
		return err
	}
	health, err := s.rollouts.Health(ctx, state)
	if err != nil {
		return err
	}
	return errors.Join(
		s.tellOfSpell(ctx, state, silenceEvent, why, report.Culprit{}),
		s.tellOfSpell(ctx, state, doubtEvent, health.Doubt, health.Culprit))
}

// tellOfSpell tells once of each spell in which there is a reason not to trust a stage.
func (s *server) tellOfSpell(ctx context.Context, state rollout.State, event, why string, at report.Culprit) error {
	if why == "" { // forget the last spell, so that the next one is told too
		return s.rollouts.Named(state.Name).Once(ctx, event, "", func() error { return nil })
	}
	return s.tell(ctx, state, event, "woulddeny cannot vouch for "+state.Title()+": "+why, at)
}

// tell logs an event and posts it, once for a stage.
func (s *server) tell(ctx context.Context, state rollout.State, event, text string, at report.Culprit) error {
	return s.rollouts.Named(state.Name).Once(ctx, event, state.Since.String(), func() error {
		s.Log.Warn(text, "event", event, "tool", at.Tool, "rule", at.Rule)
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
			"tool":         at.Tool,
			"rule":         at.Rule,
		})
	})
}
