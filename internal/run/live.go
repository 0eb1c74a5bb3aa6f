package run

import (
	"time"

	"github.com/woulddeny/woulddeny/internal/record"
)

// LiveOptions are what serve was asked to do.
type LiveOptions struct {
	// Plan without candidates only records.
	Plan Plan
	// Window is how far back, by arrival, the verdict looks.
	Window time.Duration
	// SessionIdle is how long a session's state outlasts its last call.
	SessionIdle time.Duration
	// Silence is how long without a call rules out go; 0 is for ever.
	Silence time.Duration
	// Retain and MaxSize, in bytes, limit what stays stored; 0 is no limit.
	Retain  time.Duration
	MaxSize int64
	// MaxBacklog is how many bytes of calls may wait to be stored and decided.
	MaxBacklog int64
	// Replay decides calls in this process too, not only in workers.
	Replay bool
}

// SessionOutcome is how a session ended, told after its last call.
type SessionOutcome struct {
	Session     string `json:"session"`
	TaskSuccess *bool  `json:"task_success"`
	Handoff     *bool  `json:"handoff"`
}

// LiveLedger is what a live run needs of a data folder besides.
type LiveLedger interface {
	Ledger

	// TuneForServing suits the database to many small writes.
	TuneForServing() error
	// IndexCalls reads the keys of all stored calls, after which adding live ones costs only what is new.
	IndexCalls() error
	// Position is the last message of a stream that is stored.
	Position(stream string) (uint64, error)
	// SavePosition belongs in the Write that stores the messages.
	SavePosition(stream string, sequence uint64) error

	// LastSeq is the place of the last record in traffic order. It grows with every write of calls.
	LastSeq() (int64, error)
	// LastArrival is when the latest live call was stored, or zero.
	LastArrival() (time.Time, error)
	// HeardFrom reports whether a live call of an agent was stored since a time.
	HeardFrom(agent string, since time.Time) (bool, error)
	// LiveCallsFrom reads the live calls from a Seq on, in order.
	LiveCallsFrom(seq int64, each func(*record.Record) error) error
	// LiveSessions reads the live calls of some sessions, named by Record.Group, in order.
	LiveSessions(groups []int64, each func(*record.Record) error) error
	// LiveWindow reads, in order, the live sessions that had a call arrive since a time.
	LiveWindow(since time.Time, each func(*record.Record) error) error
	// Arrivals reads, in any order and without results, the live records stored since a time and after a Seq.
	Arrivals(since time.Time, afterSeq int64, each func(*record.Record) error) error
	// UnsettledSessions is LiveWindow for the sessions with a call that the run has not decided as it is now.
	UnsettledSessions(r *Run, since time.Time, each func(*record.Record) error) error
	// CountUndecided counts the live calls in the run's window, up to a Seq, that lack a subject's decision.
	CountUndecided(r *Run, lastSeq int64) (int64, error)

	// AddLoss notes live records that were rejected or dropped. LiveLoss adds them up since a time.
	AddLoss(source record.Source) error
	LiveLoss(since time.Time) (record.Source, error)
	// AddOutcomes stores outcomes. The latest word on a session counts, and outranks its calls'.
	AddOutcomes(outcomes []SessionOutcome) error

	// LiveRun finds a stored run by its id, without its parsed policies, or gives ErrNotFound.
	LiveRun(id string) (*Run, error)
	// LiveRuns lists the live runs that no other has replaced, without their parsed policies.
	LiveRuns() ([]*Run, error)
	// UpdateRun saves a change to a live run's description.
	UpdateRun(r *Run) error
	// LabelsMark changes whenever the labels that a run can see do.
	LabelsMark(r *Run) (int64, error)

	// Retain deletes what is older than a time, and then the oldest calls past a size. Zero is no limit.
	// It makes Writes of its own.
	Retain(before time.Time, maxBytes int64) error
}
