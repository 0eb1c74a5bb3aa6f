package decide

import (
	"encoding/json"
	"testing"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// memory keeps decisions.
type memory struct {
	outcomes map[int64]string
	rows     []run.DecisionRow
}

func (m *memory) AddOutcome(id int64, body string) error { m.outcomes[id] = body; return nil }
func (m *memory) Add(d run.DecisionRow) error            { m.rows = append(m.rows, d); return nil }
func (m *memory) Finish() error                          { return nil }
func (m *memory) Settle() error                          { return nil }

func decided(t testing.TB, tools ...string) []byte {
	t.Helper()
	candidate, err := policy.Parse("p.yaml", "rules:\n  - {type: tool_blocklist, blocked: [rm]}\n")
	if err != nil {
		t.Fatal(err)
	}
	r := run.New()
	r.Add(run.NewSubject(run.Baseline, policy.AllowAll()))
	r.Add(run.NewSubject(run.Candidate, candidate))
	var records []record.Record
	for i, tool := range tools {
		records = append(records, record.Record{Call: toolcall.Call{Tool: tool}, Seq: int64(i + 1), Digest: int64(-i)})
	}
	batch, err := New(r).Decide(t.Context(), records, new(policy.Sessions))
	if err != nil {
		t.Fatal(err)
	}
	return batch
}

func TestEachSubjectDecidesEachCall(t *testing.T) {
	got := &memory{outcomes: map[int64]string{}}
	if err := Store(decided(t, "ls", "rm"), got); err != nil {
		t.Fatal(err)
	}
	want := []struct {
		seq, subject int64
		action       toolcall.Action
	}{{1, 0, toolcall.Allow}, {1, 1, toolcall.Allow}, {2, 0, toolcall.Allow}, {2, 1, toolcall.Deny}}
	if len(got.rows) != len(want) {
		t.Fatalf("%d rows, want %d", len(got.rows), len(want))
	}
	for i, row := range got.rows {
		var outcome engine.Outcome
		if err := json.Unmarshal([]byte(got.outcomes[row.Enforce]), &outcome); err != nil {
			t.Fatal(err)
		}
		if row.Seq != want[i].seq || row.Subject != want[i].subject || outcome.Action != want[i].action {
			t.Errorf("row %d is %+v with %s, want %+v", i, row, outcome.Action, want[i])
		}
	}
}

func FuzzStore(f *testing.F) {
	batch := decided(f, "ls", "rm")
	f.Add(batch)
	f.Add(batch[:len(batch)-3])
	f.Fuzz(func(t *testing.T, batch []byte) {
		const rowSize = 9 * 8
		got := &memory{outcomes: map[int64]string{}}
		err := Store(batch, got)
		if len(got.rows)*rowSize > len(batch) {
			t.Errorf("%d bytes gave %d rows", len(batch), len(got.rows))
		}
		if err == nil && len(got.rows) > 0 && Store(batch[:len(batch)-1], got) == nil {
			t.Error("a batch that is cut short was taken")
		}
	})
}
