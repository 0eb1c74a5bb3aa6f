// Package decide puts batches of calls to a run's policies, and packs the decisions for the stream.
// It executes no tool.
package decide

import (
	"context"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Decider decides calls for every subject of a run in one pass. It belongs to one goroutine.
type Decider struct {
	replayer *policy.Replayer
	// readers has an entry for each subject.
	readers         []payloadReader
	withoutPayloads bool
	calls           []*toolcall.Call
	out             encoder
}

// New prepares the run's subjects.
func New(r *run.Run) *Decider {
	d := &Decider{replayer: policy.NewReplayer(r.Mode, r.Policies()...), withoutPayloads: r.WithoutPayloads}
	for _, s := range r.Subjects {
		d.readers = append(d.readers, payloadReader{
			Needs: s.Policy.Needs(), external: s.Clock == run.ExternalClock,
			readsQueries: s.Policy.ReadsQueries() || s.Implied || s.Clock == run.RecordedClock,
		})
	}
	return d
}

// Decide decides records in order. The batch of decisions that it returns lasts until the next call.
func (d *Decider) Decide(ctx context.Context, records []record.Record, sessions *policy.Sessions) ([]byte, error) {
	d.calls = d.calls[:0]
	for i := range records {
		d.calls = append(d.calls, &records[i].Call)
	}
	d.out.reset()
	err := d.replayer.Replay(ctx, d.calls, sessions, func(call, subject int, answer policy.Answer) {
		r := &records[call]
		if d.withoutPayloads || r.Fingerprints != "" {
			answer.Monitor.Outcome = d.heedingPayloads(answer.Monitor.Outcome, r, d.readers[subject])
			answer.Enforce.Outcome = d.heedingPayloads(answer.Enforce.Outcome, r, d.readers[subject])
		}
		if !d.readers[subject].readsQueries && r.LacksTool() {
			answer.Monitor.Outcome, answer.Enforce.Outcome = noTool, noTool
		}
		d.out.add(r, subject, answer)
	})
	if err != nil {
		return nil, err
	}
	return d.out.finish(), nil
}

// Close stops the external engines.
func (d *Decider) Close() { d.replayer.Close() }
