package shadow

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
	"github.com/woulddeny/woulddeny/internal/record"
	"github.com/woulddeny/woulddeny/internal/rules"
	"github.com/woulddeny/woulddeny/internal/run"
	"github.com/woulddeny/woulddeny/toolcall"
)

// An external engine is another program that decides calls; docs/engines.md has the protocol.
// Each mode has a process of its own, so that an engine with state sees every call once.
type external struct {
	subject *run.Subject
	mode    toolcall.Mode
	process *child.Process
	replies *bufio.Scanner
	// failure is the outcome of every call after the first fault: a restarted engine would have lost its state.
	failure *rules.Outcome
}

const externalBatch = 256

type externalDecision struct {
	decision rules.Decision
	took     time.Duration
}

func (x *external) decide(ctx context.Context, records []record.Record) (all []externalDecision) {
	for batch := range slices.Chunk(records, externalBatch) {
		if x.failure == nil {
			decided, err := x.ask(ctx, batch)
			if err == nil {
				all = append(all, decided...)
				continue
			}
			x.failure = rules.Unevaluated("the engine " + err.Error())
			x.stop(0)
		}
		for range batch {
			all = append(all, externalDecision{rules.Decision{Outcome: x.failure}, -1})
		}
	}
	return all
}

func (x *external) ask(ctx context.Context, batch []record.Record) (_ []externalDecision, err error) {
	if x.process == nil {
		if x.process, err = child.Start([]string{"sh", "-c", x.subject.Command}, os.Stderr); err != nil {
			return nil, fmt.Errorf("did not start: %w", err)
		}
		x.replies = bufio.NewScanner(x.process.Stdout)
		x.replies.Buffer(nil, toolcall.MaxSize)
	}
	request := fmt.Appendf(nil, `{"protocol":1,"mode":%q,"calls":[`, x.mode)
	for i := range batch {
		call := batch[i].Call
		call.Label, call.Live = "", nil // an engine must not see the answers
		line, err := call.MarshalJSON()
		if err != nil {
			return nil, err
		}
		request = append(append(request, line...), ',')
	}
	request = append(request[:len(request)-1], "]}\n"...)

	start, process, answered := time.Now(), x.process, make(chan bool, 1)
	go func() { _, _ = process.Stdin.Write(request) }() // an engine that stops reading shows as one that does not answer
	go func() { answered <- x.replies.Scan() }()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(x.subject.Timeout):
		return nil, fmt.Errorf("gave no answer within %v (--engine-timeout)", x.subject.Timeout)
	case ok := <-answered:
		if !ok {
			return nil, errors.New("ended without an answer")
		}
	}
	return x.readReply(batch, time.Since(start))
}

func (x *external) readReply(batch []record.Record, elapsed time.Duration) (all []externalDecision, err error) {
	reply := struct {
		Decisions []json.RawMessage
		*run.Terms
	}{Terms: &x.subject.Terms}
	if json.Unmarshal(x.replies.Bytes(), &reply) != nil {
		return nil, errors.New(`printed something other than {"decisions": […]}; logs belong on stderr`)
	} else if len(reply.Decisions) != len(batch) {
		return nil, fmt.Errorf("answered %d of %d calls", len(reply.Decisions), len(batch))
	}
	for i, raw := range reply.Decisions {
		var live toolcall.Live
		var more struct {
			ID   *string
			Cost float64 `json:"cumulative_cost"`
			Wait float64 `json:"wait_ms"`
		}
		if err := errors.Join(live.UnmarshalJSON(raw), json.Unmarshal(raw, &more)); err != nil || live.Action == "" {
			return nil, errors.New("gave a decision without a valid action, or with a field of the wrong type")
		} else if more.ID != nil && *more.ID != batch[i].ID {
			return nil, errors.New("answered the calls in another order")
		}
		took := elapsed / time.Duration(len(batch))
		if live.EvaluationTimeMS != nil {
			took = time.Duration(min(*live.EvaluationTimeMS, 1e9) * 1e6)
		}
		wait := time.Duration(min(max(more.Wait, 0), 1e9) * 1e6)
		all = append(all, externalDecision{rules.Decision{Outcome: rules.OutcomeOf(&live, "engine"), Cost: more.Cost, Wait: wait}, took})
	}
	return all, nil
}

func (x *external) stop(patience time.Duration) {
	if x.process != nil {
		x.process.Stop(patience)
		_ = x.process.Stdout.Close()
		x.process = nil
	}
}
