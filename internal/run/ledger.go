package run

import (
	"errors"
	"time"

	"github.com/woulddeny/woulddeny/internal/record"
)

// StoredTraffic is the selection of all stored calls. A selection lists calls in traffic order, each once.
// A run's number names a selection of its own, which lasts for one pass.
const StoredTraffic = 0

// ErrNotFound says that no stored run has the name that was asked for.
var ErrNotFound = errors.New("no such run; `woulddeny runs` lists them, and `woulddeny check` makes one")

// Ledger is all that replay knows of a data folder. It is one connection, for one goroutine at a time.
type Ledger interface {
	// Write makes all of do's changes or none, while nothing else writes. Every other change belongs in one.
	Write(do func() error) error
	// Loading runs do with the database tuned for a bulk load.
	Loading(do func() error) error
	// LoadingFiles is Loading for a load that reads no stored calls.
	LoadingFiles(do func() error) error

	// NewCalls starts adding calls.
	NewCalls() (CallWriter, error)
	// Calls reads stored calls. The record is reused.
	Calls(which Reading, each func(*record.Record) error) error
	// Count is the number of calls in a selection.
	Count(selection int64) (int64, error)
	// Unselect removes a run's own selection.
	Unselect(selection int64) error
	// Sources lists where the stored traffic since a time came from.
	Sources(since time.Time) ([]record.Source, error)

	// NumberRun gives a run its number, within the Write that first uses it.
	NumberRun(r *Run) error
	// AddRun stores a run's description.
	AddRun(r *Run) error
	// NewDecisions starts adding a run's decisions.
	NewDecisions(r *Run) DecisionWriter
	// DecidedSessions reads, in order, the calls of some sessions that a run has decided. Without any it reads all.
	DecidedSessions(r *Run, groups []int64, each func(*record.Record) error) error
	// DropDecisions removes a run's decisions.
	DropDecisions(r *Run) error
}

// Reading says which stored calls are wanted. Each session comes whole and in order.
type Reading struct {
	Selection int64
	// Since and Until, if set, leave out the sessions that have no call in that period.
	Since, Until time.Time
	// AnyOrder allows the sessions to be mixed otherwise than in the traffic, which saves a sort.
	AnyOrder bool
	// WithoutResults allows the results to be left out.
	WithoutResults bool
}

// CallWriter adds records, and is the one place that says which of them are the same call.
type CallWriter interface {
	// FirstSeq is the Seq that the first record must have. The others follow it without a gap.
	FirstSeq() int64
	Add(r *record.Record) error
	// Reconcile compares the files that were added, before Finish, and adds to their doubts.
	// It reports whether two of the new records may be of the same call, or one has changed its key.
	Reconcile(sources []record.Source) (overlap bool, err error)
	// Finish notes the sources and puts the new records into the selections, which then hold each call once.
	Finish(sources []record.Source, selections ...int64) error
	// Settle is Finish for live records, which join the stored traffic. It says what became of them.
	Settle() (Settled, error)
}

// Settled is what some records changed in the stored traffic.
type Settled struct {
	// AllNew says that each record is a new call, under the Seq that it was given.
	AllNew bool
	// Changed lists the earlier calls that a record added to.
	Changed []Change
	// Adopted says that a record repeats one that a file brought, whose call has thereby become a live one.
	Adopted bool
}

// Change is a call before and after a later record added to it. It keeps its Seq.
type Change struct{ Before, After record.Record }

// DecisionTaker is handed one run's decisions.
type DecisionTaker interface {
	// AddOutcome gives the JSON of an outcome that decisions name by its id.
	AddOutcome(id int64, body string) error
	Add(d DecisionRow) error
}

// Counter adds up a check's decisions as they come, so that its result need not read them back.
type Counter interface {
	// Expect takes a partition's next calls. Their decisions follow, call by call and subject by subject.
	Expect(partition int, calls []record.Record)
	DecisionTaker
	// End says that no more calls come.
	End()
}

// DecisionWriter adds one run's decisions.
type DecisionWriter interface {
	DecisionTaker
	Finish() error
	// Settle is Finish for a live run, which decides a call again if it or its session changes.
	// The latest decision on the call as it is now replaces the others.
	Settle() error
}

// DecisionRow is one subject's decision on one call, on the stream and in the database.
// Seq and Subject identify it within its run.
type DecisionRow struct {
	// Record is the digest of the record that was decided.
	Subject, Seq, Record int64
	// Monitor and Enforce are the ids of the outcomes.
	Monitor, Enforce int64
	// Nanos is negative if the decision was not timed. WaitNanos is what ENFORCE adds to it.
	Nanos, WaitNanos         int64
	MonitorCost, EnforceCost float64
}
