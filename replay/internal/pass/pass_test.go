package pass

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// memory keeps decisions.
type memory struct {
	outcomes map[int64]string
	rows     []run.DecisionRow
	finished bool
}

func (m *memory) AddOutcome(id int64, body string) error { m.outcomes[id] = body; return nil }
func (m *memory) Add(d run.DecisionRow) error            { m.rows = append(m.rows, d); return nil }
func (m *memory) Finish() error                          { m.finished = true; return nil }

func newPass(t *testing.T, policyText string) (*Pass, *memory) {
	bus, err := stream.Connect(stream.Config{Dir: t.TempDir()})
	testkit.OK(t, err)
	t.Cleanup(bus.Close)
	candidate, err := policy.Parse("p.yaml", policyText)
	testkit.OK(t, err)
	r := run.New()
	r.Add(run.NewSubject(run.Candidate, candidate))
	decisions := &memory{outcomes: map[int64]string{}}
	return &Pass{Bus: bus, Run: r, Decisions: decisions}, decisions
}

func TestEachCallIsDecidedOnceAndInItsSessionsOrder(t *testing.T) {
	const sessions, rounds, allowedRounds = 500, 40, 3
	p, decisions := newPass(t, fmt.Sprintf("rules: [{type: cel, deny_if: session.count >= %d}]", allowedRounds))
	p.Produce = func(_ context.Context, emit func(*record.Record) error) error {
		for seq := range int64(sessions * rounds) {
			call := toolcall.Call{Tool: "poll", Session: fmt.Sprint(seq % sessions)}
			if err := emit(&record.Record{Call: call, Seq: seq}); err != nil {
				return err
			}
		}
		return nil
	}
	produced, err := p.Do(t.Context())
	testkit.OK(t, err)

	seen := map[int64]bool{}
	for _, row := range decisions.rows {
		var outcome engine.Outcome
		testkit.OK(t, json.Unmarshal([]byte(decisions.outcomes[row.Monitor]), &outcome))
		early := row.Seq < sessions*allowedRounds
		if seen[row.Seq] || (outcome.Action == toolcall.Allow) != early {
			t.Fatalf("call %d: %s, decided before: %t", row.Seq, outcome.Action, seen[row.Seq])
		}
		seen[row.Seq] = true
	}
	if produced != sessions*rounds || len(seen) != sessions*rounds || !decisions.finished {
		t.Errorf("%d produced, %d decided, finished: %t", produced, len(seen), decisions.finished)
	}
}

func TestAFailingSourceFinishesNothing(t *testing.T) {
	p, decisions := newPass(t, "rules: []")
	broken := errors.New("the disk went away")
	p.Produce = func(context.Context, func(*record.Record) error) error { return broken }
	if _, err := p.Do(t.Context()); !errors.Is(err, broken) || decisions.finished {
		t.Errorf("error %v, finished: %t", err, decisions.finished)
	}
}
