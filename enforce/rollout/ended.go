package rollout

import (
	"context"
	"errors"
	"slices"
	"time"
)

// An Outcome is how a held call's wait ended.
type Outcome string

// A call runs if it was Approved, or Released by the confirming of a rollback.
const (
	Approved  Outcome = "approved"
	Released  Outcome = "released"
	Refused   Outcome = "refused"
	TimedOut  Outcome = "timed out"
	Frozen    Outcome = "blocked by a freeze"
	Cancelled Outcome = "cancelled"
)

// Runs reports whether the call goes on to its tool.
func (o Outcome) Runs() bool { return o == Approved || o == Released }

// The calls whose wait has ended stay in the bucket for a while. The history has people's decisions for good.
const (
	mostEnded    = 20
	endedLasts   = 24 * time.Hour
	proxysLeeway = 5 * time.Second
)

func (h Held) answer() Outcome {
	if h.Approved {
		return Approved
	}
	return Refused
}

// Fate says what became of a call whose wait has ended.
func (h Held) Fate() string {
	switch h.Outcome {
	case Approved:
		return h.Who + " has approved it"
	case Refused:
		return h.Who + " has refused it"
	case Released:
		return "it ran when the rollback was confirmed"
	case Frozen:
		return "its agent was frozen, so it did not run"
	case Cancelled:
		return "its agent stopped waiting, so it did not run"
	}
	return "nobody decided in time, so it did not run"
}

// allEnded has the latest first.
func (s *Store) allEnded(ctx context.Context) ([]Held, error) {
	all, err := list[Held](ctx, s, heldPrefix)
	var ended []Held
	for _, h := range all {
		switch {
		case h.Outcome != "":
		case h.Who != "":
			h.Outcome = h.answer()
		case time.Since(h.Expires) > proxysLeeway: // its proxy has died
			h.Outcome, h.Ended = TimedOut, h.Expires
		default:
			continue
		}
		ended = append(ended, h)
	}
	slices.SortFunc(ended, latestFirst)
	return ended, err
}

func latestFirst(a, b Held) int { return b.Ended.Compare(a.Ended) }

// Ended lists the held calls whose wait ended last, the latest first.
func (s *Store) Ended(ctx context.Context) ([]Held, error) {
	ended, endedErr := s.allEnded(ctx)
	if len(ended) > 0 {
		endedErr = errors.Join(endedErr, s.loadDetectors(ctx))
	}
	history, historyErr := s.History(ctx)
	history = slices.DeleteFunc(history, func(e Event) bool { return e.Held == nil })
	for _, e := range history[max(0, len(history)-mostEnded):] {
		at := slices.IndexFunc(ended, func(h Held) bool { return h.ID == e.Held.ID })
		if at < 0 {
			at, ended = len(ended), append(ended, *e.Held)
			ended[at].Outcome, ended[at].Ended = e.Held.answer(), e.At
		}
		ended[at].Who, ended[at].Why = e.Name(), e.Why
	}
	slices.SortFunc(ended, latestFirst)
	ended = ended[:min(len(ended), mostEnded)]
	for i := range ended {
		ended[i] = ended[i].maskedHere()
	}
	return ended, errors.Join(endedErr, historyErr)
}

// ForgetEnded deletes the ended calls that are no longer listed. Without keepArguments, the rest lose theirs.
func (s *Store) ForgetEnded(ctx context.Context, keepArguments bool) error {
	ended, err := s.allEnded(ctx)
	for i, h := range ended {
		switch age := time.Since(h.Ended); {
		case age < proxysLeeway: // its proxy may not have read the decision yet
		case i >= mostEnded || age > endedLasts:
			err = errors.Join(err, s.kv.Delete(ctx, heldPrefix+h.ID))
		case !keepArguments && h.Arguments != "":
			h.Arguments = ""
			err = errors.Join(err, s.put(ctx, heldPrefix+h.ID, h))
		}
	}
	return err
}
