// Package shadow replays calls through a run's subjects. It executes no tool.
package shadow

import (
	"context"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/internal/record"
	"github.com/woulddeny/woulddeny/internal/rules"
	"github.com/woulddeny/woulddeny/internal/run"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Answer is one subject's decision on one call, in both modes.
type Answer struct {
	Monitor, Enforce rules.Decision
	// Took is negative if the decision was not timed.
	Took time.Duration
}

func same(outcome *rules.Outcome, took time.Duration) Answer {
	return Answer{rules.Decision{Outcome: outcome}, rules.Decision{Outcome: outcome}, took}
}

// Memories has a Memory for MONITOR and one for ENFORCE for each subject.
type Memories []rules.Memory

// Keeper has the state of some sessions, by Record.Group. It starts one that is new with that many memories.
type Keeper interface {
	Of(group int64, size int) Memories
}

// Sessions is a Keeper whose sessions can be saved and forgotten.
type Sessions map[int64]Memories

// Of finds or starts a session.
func (s Sessions) Of(group int64, size int) Memories {
	if s[group] == nil {
		s[group] = make(Memories, size)
	}
	return s[group]
}

// Packed is a Keeper for millions of sessions. It takes half the memory, and little of the collector's time.
type Packed struct {
	index  map[int64]int32
	blocks []Memories
}

// Of finds or starts a session.
func (p *Packed) Of(group int64, size int) Memories {
	const perBlock = 1024
	at, known := p.index[group]
	if !known {
		if at = int32(len(p.index)); at == 0 {
			p.index = map[int64]int32{}
		}
		if p.index[group] = at; at%perBlock == 0 {
			p.blocks = append(p.blocks, make(Memories, perBlock*size))
		}
	}
	return p.blocks[at/perBlock][int(at%perBlock)*size:][:size]
}

// GlobalGroup holds the memory of policies whose scope is global.
const GlobalGroup = 0

// Replayer decides batches for every subject in one pass. It belongs to one goroutine.
type Replayer struct {
	subjects []*run.Subject
	engine   rules.Engine
	deciders []*rules.Decider
	// engines has, for an external subject, its process for ENFORCE and then the one for MONITOR, if that is asked for.
	engines [][]*external
	ordered bool
	out     Encoder
}

// NewReplayer prepares the run's subjects.
func NewReplayer(r *run.Run) *Replayer {
	p := &Replayer{subjects: r.Subjects, ordered: r.Ordered(), deciders: make([]*rules.Decider, len(r.Subjects))}
	p.engines = make([][]*external, len(r.Subjects))
	for i, s := range r.Subjects {
		if s.Policy != nil {
			p.deciders[i] = p.engine.Add(s.Policy)
		} else if s.Command != "" {
			for _, mode := range slices.Compact([]toolcall.Mode{toolcall.Enforce, r.Mode}) {
				p.engines[i] = append(p.engines[i], &external{subject: s, mode: mode})
			}
		}
	}
	return p
}

// Close stops the external engines.
func (p *Replayer) Close() {
	for _, engine := range slices.Concat(p.engines...) {
		engine.stop(time.Second)
	}
}

// askEngines has each external subject decide the whole batch.
func (p *Replayer) askEngines(ctx context.Context, records []record.Record) [][]Answer {
	answers := make([][]Answer, len(p.subjects))
	for i, engines := range p.engines {
		for n, engine := range engines {
			if n == 0 {
				answers[i] = make([]Answer, len(records))
			}
			for at, d := range engine.decide(ctx, records) {
				a := &answers[i][at]
				if n == 0 {
					a.Enforce = d.decision
				} else if a.Took >= 0 && d.took >= 0 {
					a.Enforce.Wait += a.Took - d.took // so that the two add up to ENFORCE's own time
				}
				a.Monitor, a.Took = d.decision, d.took
				a.Monitor.Wait = 0
			}
		}
	}
	return answers
}

// Replay decides records in order and returns the batch of decisions, which lasts until the next call.
func (p *Replayer) Replay(ctx context.Context, records []record.Record, sessions Keeper) ([]byte, error) {
	p.out.Reset()
	var global Memories
	if p.ordered {
		global = sessions.Of(GlobalGroup, 2*len(p.subjects))
	}
	external := p.askEngines(ctx, records)
	alone := make(Memories, 2*len(p.subjects))
	for n := range records {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		r, own := &records[n], alone
		if clear(alone); r.Session != "" {
			own = sessions.Of(r.Group(), len(alone))
		}
		p.engine.Read(&r.Call)
		for i, s := range p.subjects {
			var a Answer
			if external[i] != nil {
				a = external[i][n]
			} else if s.Policy == nil {
				a = recorded(r.Live)
			} else {
				shared := own
				if s.Policy.Global {
					shared = global
				}
				a.Monitor, a.Enforce, a.Took = p.deciders[i].Replay(
					rules.State{Own: &own[2*i], Shared: &shared[2*i]}, rules.State{Own: &own[2*i+1], Shared: &shared[2*i+1]})
			}
			p.out.Add(r, i, a)
		}
	}
	return p.out.Batch(), nil
}

var ungoverned = rules.Outcome{Action: toolcall.Allow, ReasonCodes: []string{"UNGOVERNED"}}.Sealed()

// recorded turns a live decision into an answer. Nothing stopped a call that has none.
func recorded(live *toolcall.Live) Answer {
	if live == nil || live.Action == "" {
		return same(ungoverned, -1)
	}
	took := time.Duration(-1)
	if live.EvaluationTimeMS != nil && live.Mode != toolcall.Observe { // in OBSERVE, AG2 times the tool itself
		took = time.Duration(min(*live.EvaluationTimeMS, 1e9) * 1e6)
	}
	return same(rules.OutcomeOf(live, run.RecordedClock), took)
}
