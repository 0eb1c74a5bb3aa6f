package external

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/internal/child"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/history"
	"github.com/woulddeny/woulddeny/toolcall"
)

// callsPerRequest is part of the protocol.
const callsPerRequest = 256

// A process is the running program for one mode.
type process struct {
	engine  *Engine
	mode    toolcall.Mode
	child   *child.Process
	replies *bufio.Scanner
	// failure is the outcome of every call after the first fault: a restarted program would have lost its state.
	failure *engine.Outcome
}

type timedDecision struct {
	engine.Decision
	took time.Duration
}

type reply struct {
	Decisions    []json.RawMessage `json:"decisions"`
	CostPerCall  *float64          `json:"cost_per_call"`
	GlobalBudget *bool             `json:"global_budget"`
	// Stateless says that no decision depends on earlier calls.
	Stateless bool `json:"stateless"`
}

// sampled replaces an allowance that may rest on a history with gaps.
var sampled = engine.Unevaluated(history.Sampled +
	`, or have the engine answer with "stateless": true if it does not need them`)

func (p *process) decide(ctx context.Context, calls []*toolcall.Call) []timedDecision {
	all := make([]timedDecision, 0, len(calls))
	for batch := range slices.Chunk(calls, callsPerRequest) {
		if p.failure != nil {
			break
		}
		decided, err := p.ask(ctx, batch)
		if err != nil {
			p.failure = engine.Unevaluated("the engine " + err.Error())
			p.stop(0)
		}
		all = append(all, decided...)
	}
	for len(all) < len(calls) {
		all = append(all, timedDecision{Decision: engine.Decision{Outcome: p.failure}, took: engine.Untimed})
	}
	return all
}

func (p *process) start() error {
	started, err := child.Start([]string{"sh", "-c", p.engine.command}, os.Stderr)
	if err != nil {
		return fmt.Errorf("did not start: %w", err)
	}
	p.child, p.replies = started, bufio.NewScanner(started.Stdout)
	p.replies.Buffer(nil, toolcall.MaxSize)
	return nil
}

func (p *process) ask(ctx context.Context, batch []*toolcall.Call) ([]timedDecision, error) {
	if p.child == nil {
		if err := p.start(); err != nil {
			return nil, err
		}
	}
	request, err := p.request(batch)
	if err != nil {
		return nil, err
	}
	start, stdin, answered := time.Now(), p.child.Stdin, make(chan bool, 1)
	go func() { _, _ = stdin.Write(request) }() // a program that stops reading shows as one that does not answer
	go func() { answered <- p.replies.Scan() }()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(p.engine.timeout):
		return nil, fmt.Errorf("gave no answer within %v (--engine-timeout)", p.engine.timeout)
	case ok := <-answered:
		if !ok {
			return nil, errors.New("ended without an answer")
		}
	}
	return p.readReply(batch, time.Since(start))
}

func (p *process) request(batch []*toolcall.Call) ([]byte, error) {
	request := fmt.Appendf(nil, `{"protocol":1,"mode":%q,"calls":[`, p.mode)
	for i, recorded := range batch {
		call := *recorded
		call.Label, call.Live = "", nil // an engine must not see the answers
		line, err := call.MarshalJSON()
		if err != nil {
			return nil, err
		}
		if i > 0 {
			request = append(request, ',')
		}
		request = append(request, line...)
	}
	request = append(request, ']')
	if waits := recordedWaits(batch); waits != nil {
		list, _ := json.Marshal(waits) // finite numbers
		request = fmt.Appendf(request, `,"recorded_wait_ms":%s`, list)
	}
	return append(request, "}\n"...), nil
}

// recordedWaits has the milliseconds for which a rate limit kept each call when it was recorded, or is nil if none
// waited. A program needs them to read the times of later calls.
func recordedWaits(batch []*toolcall.Call) []float64 {
	var waits []float64
	for i, call := range batch {
		if wait := engine.RecordedWait(call); wait > 0 {
			if waits == nil {
				waits = make([]float64, len(batch))
			}
			waits[i] = float64(wait) / float64(time.Millisecond)
		}
	}
	return waits
}

func (p *process) readReply(batch []*toolcall.Call, elapsed time.Duration) ([]timedDecision, error) {
	var r reply
	if json.Unmarshal(p.replies.Bytes(), &r) != nil {
		return nil, errors.New(`printed something other than {"decisions": […]}; logs belong on stderr`)
	}
	p.engine.note(&r)
	if len(r.Decisions) != len(batch) {
		return nil, fmt.Errorf("answered %d of %d calls", len(r.Decisions), len(batch))
	}
	all := make([]timedDecision, len(batch))
	for i, raw := range r.Decisions {
		decision, err := readDecision(raw, batch[i].ID, elapsed/time.Duration(len(batch)))
		if err != nil {
			return nil, err
		}
		if batch[i].Sampled && !r.Stateless && decision.Evaluated() && !decision.Denied() {
			decision.Outcome = sampled
		}
		all[i] = decision
	}
	return all, nil
}

// readDecision gives a decision that states no time its share of the batch's.
func readDecision(raw json.RawMessage, id string, share time.Duration) (timedDecision, error) {
	var live toolcall.Live
	var more struct {
		ID     *string `json:"id"`
		Cost   float64 `json:"cumulative_cost"`
		WaitMS float64 `json:"wait_ms"`
	}
	err := errors.Join(live.UnmarshalJSON(raw), json.Unmarshal(raw, &more))
	if err != nil || live.Action == "" {
		return timedDecision{}, errors.New("gave a decision without a valid action, or with a field of the wrong type")
	}
	if more.ID != nil && *more.ID != id {
		return timedDecision{}, errors.New("answered the calls in another order")
	}
	d := timedDecision{took: share}
	d.Outcome, d.Cost, d.Wait = engine.OutcomeOf(&live, "engine"), more.Cost, engine.Milliseconds(more.WaitMS)
	if live.EvaluationTimeMS != nil {
		d.took = engine.Milliseconds(*live.EvaluationTimeMS)
	}
	return d, nil
}

func (p *process) stop(patience time.Duration) {
	if p.child != nil {
		p.child.Stop(patience)
		_ = p.child.Stdout.Close()
		p.child = nil
	}
}
