package policy

import (
	"context"
	"fmt"
	"slices"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A session has two memories for each policy, in this order.
const (
	inMonitor = iota
	inEnforce
	modes
)

// Replayer decides recorded calls with several policies in one pass, in MONITOR and in ENFORCE. It executes no tool.
// It belongs to one goroutine.
type Replayer struct {
	mode      toolcall.Mode
	workspace engine.Workspace
	policies  []replayed
	// needs is what the policies need together.
	needs engine.Needs
	// alone is the memory of a call without a session.
	alone []engine.Memory
	// marked has the outcomes of the calls that a policy was made from.
	marked engine.Outcomes
}

// replayed is one policy of a Replayer.
type replayed struct {
	engine  engine.Engine
	decider engine.Decider
	ordered bool
	fitted  fitted
	// batch has the answers that are yet to be given, of a decider that takes all calls at once.
	batch []engine.Answer
}

// NewReplayer prepares the policies. If mode is ENFORCE, an external policy is not asked about MONITOR,
// and gives ENFORCE's decision for both.
func NewReplayer(mode toolcall.Mode, policies ...*Policy) *Replayer {
	r := &Replayer{mode: mode, alone: make([]engine.Memory, modes*len(policies))}
	for _, p := range policies {
		decider := p.engine.Start(&r.workspace)
		r.policies = append(r.policies, replayed{
			engine: p.engine, decider: decider, ordered: p.Needs().Order, fitted: readFitted(p.sources),
		})
		r.needs = r.needs.Union(p.Needs())
	}
	return r
}

// Replay decides the calls in order. It hands each answer to each, with the positions of its call and its policy.
// The calls must be valid records, as [toolcall.Parse] gives. Their sessions' state is kept in sessions.
func (r *Replayer) Replay(
	ctx context.Context, calls []*toolcall.Call, sessions *Sessions, each func(call, policy int, answer Answer),
) error {
	if err := sessions.fit(len(r.alone)); err != nil {
		return err
	}
	var shared []engine.Memory
	if r.needs.Order {
		shared = sessions.of(sharedKey)
	}
	for i := range r.policies {
		if batcher, ok := r.policies[i].decider.(engine.Batcher); ok {
			ofTools := slices.DeleteFunc(slices.Clone(calls), (*toolcall.Call).IsFetch)
			r.policies[i].batch = batcher.ReplayBatch(ctx, ofTools, r.mode)
		}
	}
	for n, call := range calls {
		if err := ctx.Err(); err != nil {
			return err
		}
		own, err := r.memoriesOf(call, sessions)
		if err != nil {
			return err
		}
		r.workspace.Put(call)
		for i := range r.policies {
			answer, err := r.policies[i].answer(call, i*modes, own, shared)
			if err != nil {
				return err
			}
			if fitted := r.policies[i].fitted; len(fitted) > 0 {
				fitted.mark(call, &answer, &r.marked)
			}
			each(n, i, answer)
		}
	}
	return nil
}

func (r *Replayer) memoriesOf(call *toolcall.Call, sessions *Sessions) ([]engine.Memory, error) {
	if call.Session == "" {
		clear(r.alone)
		return r.alone, nil
	}
	if r.needs.History && sessions.shelf != nil {
		if err := sessions.shelf.admit(sessions, call); err != nil {
			return nil, err
		}
	}
	return sessions.of(SessionKey(call.Session)), nil
}

// answer decides the workspace's call. The policy's memories start at first.
func (p *replayed) answer(call *toolcall.Call, first int, own, shared []engine.Memory) (engine.Answer, error) {
	if len(p.batch) > 0 && !call.IsFetch() {
		answer := p.batch[0]
		p.batch = p.batch[1:]
		return answer, nil
	}
	if !p.ordered {
		shared = own
	}
	var states [modes]engine.State
	for mode := range states {
		states[mode] = engine.State{Own: &own[first+mode], Shared: &shared[first+mode]}
		for _, memory := range [...]*engine.Memory{states[mode].Own, states[mode].Shared} {
			if err := memory.Wake(p.engine); err != nil {
				return engine.Answer{}, fmt.Errorf("restoring a session of %s: %w", p.engine.Name(), err)
			}
		}
	}
	return engine.Replay(deciderOf(call, p.engine, p.decider), states[inMonitor], states[inEnforce]), nil
}

// Close stops the programs of external policies.
func (r *Replayer) Close() {
	for _, p := range r.policies {
		if closer, ok := p.decider.(engine.Closer); ok {
			closer.Close()
		}
	}
}

// Answer is a policy's decision on a recorded call in MONITOR and in ENFORCE. The supported API shows it by this name.
type Answer = engine.Answer
