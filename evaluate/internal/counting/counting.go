// Package counting adds up a check while its calls are decided, so that they need not be read back and sorted.
//
// A tally takes each session whole, and nothing in the traffic says that a session has ended. So a session waits
// until it has been quiet for a while. If it goes on after all, or anything else turns up that only the store can
// settle, the counter gives up, and the run is read back as any stored run is. Both ways give the same result.
package counting

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/metrics"
	"github.com/woulddeny/woulddeny/evaluate/internal/store/decided"
	"github.com/woulddeny/woulddeny/internal/record"
	"github.com/woulddeny/woulddeny/internal/run"
	"github.com/woulddeny/woulddeny/policy"
)

// Counter is a run.Counter. It belongs to one goroutine.
type Counter struct {
	// tally is nil once the counter has given up.
	tally    *metrics.Tally
	subjects int
	labels   map[int64]decided.Label
	outcomes map[int64]*policy.Outcome
	names    map[string]string
	sessions sessions
	calls    int64
	ended    bool

	// expected are the calls of the current batch that lack an answer. The first has answered of them in current.
	expected  []record.Record
	partition int
	current   *decided.Call
	answered  int
}

// New starts counting a run, with the labels that are known now.
func New(r *run.Run, options metrics.Options, labels map[int64]decided.Label) *Counter {
	c := &Counter{
		tally: metrics.NewTally(r, options), subjects: len(r.Subjects), labels: labels,
		outcomes: map[int64]*policy.Outcome{policy.Allowed.ID: policy.Allowed}, names: map[string]string{},
	}
	c.sessions = newSessions(r.Ordered(), c.tally.Add)
	return c
}

func (c *Counter) giveUp() { *c = Counter{} }

// GaveUp reports whether the run must be read back, whatever else comes.
func (c *Counter) GaveUp() bool { return c.tally == nil }

// Expect takes a partition's next calls. Their decisions must follow.
func (c *Counter) Expect(partition int, calls []record.Record) {
	if len(c.expected) > 0 {
		c.giveUp()
	}
	if c.tally != nil {
		c.expected, c.partition = calls, partition
	}
}

// AddOutcome notes an outcome that decisions name by its id.
func (c *Counter) AddOutcome(id int64, body string) error {
	if c.tally == nil || c.outcomes[id] != nil {
		return nil
	}
	c.outcomes[id] = new(policy.Outcome)
	return json.Unmarshal([]byte(body), c.outcomes[id])
}

// Add takes the next subject's decision on the next call.
func (c *Counter) Add(d run.DecisionRow) error {
	if c.tally != nil && !c.add(d) {
		c.giveUp()
	}
	return nil
}

func (c *Counter) add(d run.DecisionRow) (ok bool) {
	if len(c.expected) == 0 {
		return false
	}
	r := &c.expected[0]
	if d.Seq != r.Seq || d.Record != r.Digest || d.Subject != int64(c.answered) {
		return false
	}
	if c.answered == 0 && !c.begin(r) {
		return false
	}
	answer := decided.Answer{
		Monitor: c.outcome(d.Monitor), Enforce: c.outcome(d.Enforce),
		Took: time.Duration(d.Nanos), Wait: time.Duration(d.WaitNanos),
	}
	c.current.Answers[c.answered] = answer
	c.answered++
	if c.answered == c.subjects {
		c.expected, c.answered = c.expected[1:], 0
		c.calls++
	}
	return answer.Monitor != nil && answer.Enforce != nil
}

func (c *Counter) outcome(id int64) *policy.Outcome {
	if id == policy.Allowed.ID {
		return policy.Allowed
	}
	return c.outcomes[id]
}

// begin puts a call into its session, as the store would give it.
func (c *Counter) begin(r *record.Record) (ok bool) {
	// Whether a handle was issued depends on all earlier calls, and the sums of cohorts on the order of the sessions.
	if r.Protocol != nil && r.Protocol.HandleSent != "" || r.Live != nil && r.Live.Cohort != "" {
		return false
	}
	group := r.Group()
	call := c.sessions.next(c.partition, group)
	if call == nil {
		return false
	}
	*call = decided.Call{
		Session: group, Seq: r.Seq, Record: r.Digest, Key: r.Key, HasSession: r.Session != "",
		Tool: c.own(r.Tool), Agent: c.own(r.Agent), Status: c.own(r.Status), Time: r.Time,
		Label: decided.LabelOf(r.Label), Cost: r.CostUSD, Duration: r.DurationMS,
		Success: r.TaskSuccess, Handoff: r.Handoff, Protocol: r.Protocol, Live: r.Live,
		Answers: slices.Grow(call.Answers[:0], c.subjects)[:c.subjects],
	}
	call.Relabel(c.labels)
	c.current = call
	return len(c.names) < metrics.MostNames // past that, which names are told apart depends on the order
}

// own is a copy of a name, which would otherwise keep its batch in memory.
func (c *Counter) own(name string) string {
	kept, known := c.names[name]
	if !known {
		kept = strings.Clone(name)
		c.names[kept] = kept
	}
	return kept
}

// End counts the sessions that still wait.
func (c *Counter) End() {
	if len(c.expected) > 0 {
		c.giveUp()
	}
	c.sessions.endAll()
	c.sessions, c.ended = sessions{}, true
}

// Finish gives the tally of all calls, if the store agrees on the number of decisions and on the labels.
// Otherwise it gives nil.
func (c *Counter) Finish(storedDecisions int64, labels map[int64]decided.Label) *metrics.Tally {
	defer c.giveUp()
	complete := c.ended && storedDecisions == c.calls*int64(c.subjects)
	if c.tally == nil || !complete || !maps.Equal(labels, c.labels) {
		return nil
	}
	return c.tally
}
