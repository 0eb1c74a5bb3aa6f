package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/internal/mask"
)

// heldTimeout bounds each request to NATS about a held call.
const heldTimeout = 2 * time.Second

// heldID is the form of the ids that a proxy gives. Anything else could be a wildcard in a key.
var heldID = regexp.MustCompile(`^[a-z]+$`)

// Held is a call that waits for a person, or did. Its arguments are masked.
type Held struct {
	ID        string    `json:"id"`
	Tool      string    `json:"tool"`
	Agent     string    `json:"agent,omitempty"`
	Session   string    `json:"session,omitempty"`
	Arguments string    `json:"arguments"`
	Made      time.Time `json:"made,omitzero"`
	Expires   time.Time `json:"expires"`
	// Cut says that the arguments go on. Reveal gives them all.
	Cut bool `json:"cut,omitempty"`
	// Rule says why the call is held, and SessionKey finds its session among the stored calls.
	Rule       string `json:"rule,omitempty"`
	SessionKey int64  `json:"session_key,omitempty,string"`
	// Rollout is the Name of the rollout that the call's agent is in.
	Rollout string `json:"rollout,omitempty"`
	// Who is set once someone has decided.
	Who      string `json:"who,omitempty"`
	Approved bool   `json:"approved,omitempty"`
	// Why is that person's reason, where [Store.Ended] knows it.
	Why string `json:"-"`
	// Outcome is set by whoever held the call, once the wait has Ended.
	Outcome Outcome   `json:"outcome,omitempty"`
	Ended   time.Time `json:"ended,omitzero"`
}

func (h Held) waiting() bool { return h.Who == "" && h.Outcome == "" && !time.Now().After(h.Expires) }

// maskedHere masks a call again, since this process may have a policy that the proxy has not.
func (h Held) maskedHere() Held {
	masker := mask.Default()
	h.Tool, h.Agent, h.Session = masker.Again(h.Tool), masker.Again(h.Agent), masker.Again(h.Session)
	h.Arguments, h.Rule = masker.Again(h.Arguments), masker.Again(h.Rule)
	return h
}

// briefly gives a request its own short time, even if the call that it is about has been cancelled.
func briefly(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), heldTimeout)
	defer cancel()
	return request(ctx)
}

// Held lists the calls that are waiting, soonest to time out first.
func (s *Store) Held(ctx context.Context) ([]Held, error) {
	held, err := list[Held](ctx, s, heldPrefix)
	held = slices.DeleteFunc(held, func(h Held) bool { return !h.waiting() })
	if len(held) > 0 {
		err = errors.Join(err, s.loadDetectors(ctx))
	}
	waits := make([]bool, len(held))
	var asking sync.WaitGroup
	for i, h := range held {
		asking.Go(func() { waits[i] = s.proxyWaits(ctx, h) })
	}
	asking.Wait()
	waiting := []Held{}
	for i, h := range held {
		if waits[i] {
			waiting = append(waiting, h.maskedHere())
		}
	}
	slices.SortFunc(waiting, func(a, b Held) int { return a.Expires.Compare(b.Expires) })
	return waiting, err
}

// loadDetectors makes the masker know the rollout's policies, for the calls that are shown beside a held one.
func (s *Store) loadDetectors(ctx context.Context) error {
	states, err := s.States(ctx)
	for _, state := range states {
		for _, p := range []*Policy{state.Policy, state.Approved} {
			if p != nil && strings.Contains(p.Source, "detectors") {
				_, _ = p.unpack() // a person must be able to decide, even if only the proxy can read the policy
			}
		}
	}
	return err
}

func (s *Store) waitingCall(ctx context.Context, id string) (held Held, revision uint64, err error) {
	if heldID.MatchString(id) {
		revision, err = s.get(ctx, heldPrefix+id, &held)
	}
	switch {
	case err != nil:
	case revision == 0:
		err = fmt.Errorf("no call %s is waiting", id)
	case !held.waiting():
		if held.Who != "" {
			held.Outcome = cmp.Or(held.Outcome, held.answer())
		}
		err = fmt.Errorf("no call %s is waiting: %s", id, held.Fate())
	case !s.proxyWaits(ctx, held):
		err = fmt.Errorf("no call %s is waiting; the proxy that held it does not answer", id)
	}
	return held, revision, err
}

// Decide approves or refuses a waiting call.
func (s *Store) Decide(ctx context.Context, id string, approve bool, by Author) error {
	held, revision, err := s.waitingCall(ctx, id)
	if err != nil {
		return err
	}
	held.Who, held.Approved, held.Ended = cmp.Or(by.Who, "unknown"), approve, time.Now().UTC()
	err = s.update(ctx, heldPrefix+id, held, revision)
	if errors.Is(err, errOvertaken) {
		_, _, fate := s.waitingCall(ctx, id)
		return cmp.Or(fate, err)
	}
	if err != nil {
		return err
	}
	held = held.maskedHere()
	held.Arguments = "" // the history is never pruned
	event := by.event()
	event.Rollout = held.Rollout
	event.What, event.Evidence, event.Held = "refuse "+held.Tool, "call "+id, &held
	if approve {
		event.What = "approve " + held.Tool
	}
	return s.addToHistory(ctx, event)
}
