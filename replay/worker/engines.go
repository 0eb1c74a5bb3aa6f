package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/replay/internal/decide"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// An external engine keeps its state in its own process, where the log cannot save it. So only the process that has
// seen all of a run's calls may decide the next. If that process is gone, the worker asks serve for a new run, which
// puts the window to a new process.

var (
	errNeedsEngine  = errors.New("leaving the partition to another worker")
	errAwaitsNewRun = errors.New("waiting for serve to start a new run")
)

// engineHistory is what this worker's engine processes have seen of the run.
type engineHistory struct {
	// found says that the subjects have their commands.
	found bool
	// work is the last batch that they were given.
	work uint64
	// leftAt is the last batch that was done when this worker last left the partition to whoever has the history.
	leftAt uint64
}

// A Renewal asks serve to replace a run that has external engines.
type Renewal struct {
	Reason string `json:"reason"`
	// Terms has what each engine has said of itself, by its digest.
	Terms map[string]engine.Terms `json:"terms"`
}

func renewalKey(id string) string { return "renewal." + id }

// AskedRenewal is nil unless a worker has asked for the run to be replaced.
func AskedRenewal(ctx context.Context, streams *stream.Live, r *run.Run) (*Renewal, error) {
	if !r.HasEngine() {
		return nil, nil
	}
	entry, err := streams.Store.Get(ctx, renewalKey(r.ID))
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	renewal := new(Renewal)
	return renewal, json.Unmarshal(entry.Value(), renewal)
}

// decideWithEngines is Decide for a run with external engines. The state is that before the batch.
func (p *partition) decideWithEngines(
	ctx context.Context, records []record.Record, sequence uint64, afresh bool,
) ([]byte, error) {
	current, err := p.streams.Store.Get(ctx, currentKey)
	if err != nil {
		return nil, err
	}
	if string(current.Value()) != p.run.ID {
		// No verdict rests on the batches that are left of a replaced run, and its engines may be gone.
		return p.decider.Decide(ctx, nil, &p.state.sessions)
	}

	if err := p.findEngines(); err != nil {
		return nil, err
	}
	switch {
	case afresh:
		p.decider.Close()
		p.decider = decide.New(p.run)
	case p.engines.work == p.state.work:
	case p.engines.leftAt != p.state.work:
		p.engines.leftAt = p.state.work
		return nil, fmt.Errorf("this worker's external engine has not seen the earlier calls; %w", errNeedsEngine)
	default:
		return nil, p.askRenewal(ctx, "the process of an external engine has gone, and its state with it")
	}
	p.engines.work = sequence
	decisions, err := p.decider.Decide(ctx, records, &p.state.sessions)
	if err != nil {
		return nil, err
	}
	// The terms bear on the verdict, so no decision may count before the run has them.
	for _, s := range p.run.Subjects {
		if s.Clock == run.ExternalClock && statedTerms(s) != s.Terms {
			return nil, p.askRenewal(ctx, "an external engine has stated its price or its budget")
		}
	}
	return decisions, nil
}

// findEngines gives the run's engines their commands, from this process's own command line.
func (p *partition) findEngines() error {
	if p.engines.found {
		return nil
	}
	for _, s := range p.run.Subjects {
		if s.Clock != run.ExternalClock {
			continue
		}
		engine := p.local.Engine(s.Digest)
		if engine == nil {
			return fmt.Errorf("serve uses the engine %s, which this worker was not given with --engine; %w",
				s.Name, errNeedsEngine)
		}
		s.Policy = engine
	}
	p.engines.found = true
	return nil
}

// statedTerms adds to the run's terms what the engine has said since. A stated price stands, or an engine that
// varies it would start one run after another.
func statedTerms(s *run.Subject) engine.Terms {
	terms, said := s.Terms, s.Policy.Terms()
	if terms.CostPerCall == nil {
		terms.CostPerCall = said.CostPerCall
	}
	terms.GlobalBudget = terms.GlobalBudget || said.GlobalBudget
	return terms
}

func (p *partition) askRenewal(ctx context.Context, reason string) error {
	renewal := Renewal{Reason: reason, Terms: map[string]engine.Terms{}}
	for _, s := range p.run.Subjects {
		if s.Clock == run.ExternalClock {
			renewal.Terms[s.Digest] = statedTerms(s)
		}
	}
	body, err := json.Marshal(renewal)
	if err != nil {
		return err
	}
	// The first reason is the true one: the batch comes back until serve has acted.
	_, err = p.streams.Store.Create(ctx, renewalKey(p.run.ID), body)
	if err != nil && !errors.Is(err, jetstream.ErrKeyExists) {
		return err
	}
	p.engines.leftAt = p.state.work
	return errAwaitsNewRun
}
