// Package history keeps a session's earlier calls for the rules that read them: session.calls in CEL, and
// input.history in Rego. docs/history.md describes what those rules see.
//
// A decider has one Keeper, and each session one Log in each mode. The decider reads the log, and then calls Add unless
// the call is stopped. Once the call has ended it calls End. Its engine sets Needs.Session and Needs.History.
package history

import (
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Limits on one session's log.
const (
	// MostCalls is how many calls it lists. After one more it is of no use.
	MostCalls = 50_000
	// MostBytes is the room for names, arguments and results. Arguments and results that do not fit are left out.
	MostBytes = 4 << 20
)

// Running is the status of a call that has begun and not ended.
const Running = "running"

// Why a rule that reads earlier calls cannot be evaluated.
const (
	NoSession  = "the call has no session"
	Sampled    = "earlier calls may be missing, since the traffic is sampled or lacks a sub-agent; record every call"
	OutOfOrder = "the call is out of time order; give the files oldest first, or sort the calls by time"
	TooLong    = "the session has passed the history's limit of 50,000 calls or 4 MiB"
)

// Call is an earlier call. An empty field was not recorded, is not read by the policy, or did not fit.
type Call struct {
	Tool, Status string
	Time         time.Time
	Arguments    toolcall.JSON
	// Result is decoded where the tool gave JSON as text.
	Result toolcall.JSON
	// ArgumentsCut and ResultCut say that the field was recorded, and did not fit.
	ArgumentsCut, ResultCut bool
	// Converted is for the engine's own form of the call. It is not saved, and is dropped when the call changes.
	Converted any

	// key tells which call has ended. Only a running call has one.
	key int64
}

// Log is the calls of one session that ran, oldest first. The zero value is empty.
type Log struct {
	calls []Call
	// bytes counts the calls' texts, and running those that have not ended.
	bytes, running int
	// latest is the latest time of any call.
	latest time.Time
	// overflowed says that a call could not be listed, so none is kept.
	overflowed bool
	index      any
}

// Of finds or starts the log of an engine that remembers nothing else.
func Of(memory *engine.Memory) *Log {
	log, ok := memory.History().(*Log)
	if !ok {
		log = new(Log)
		memory.Keep(log)
	}
	return log
}

// Calls are valid until the log changes.
func (l *Log) Calls() []Call { return l.calls }

// Unusable says why the log is not the list of the calls that ran before this one. It is empty if it is.
func (l *Log) Unusable(call *toolcall.Call) string {
	switch {
	case call.Session == "":
		return NoSession
	case call.Sampled:
		return Sampled
	case l.overflowed:
		return TooLong
	}
	return ""
}

// Precedes reports whether a recorded call was over well before one in the log began. Calls were then decided without
// it, so a rule that reads the log should answer OutOfOrder, whether or not it needs the log for this call.
func (l *Log) Precedes(call *toolcall.Call) bool { return EndedBefore(call, l.latest) }

// EndedBefore reports whether a recorded call was over well before a time.
func EndedBefore(call *toolcall.Call, latest time.Time) bool {
	// Recorders write parallel calls as they end, and do not all say how long they took.
	const slack = time.Minute
	if call.Time.IsZero() || latest.IsZero() {
		return false
	}
	end := call.Time.Add(slack)
	if call.DurationMS != nil {
		end = end.Add(engine.Milliseconds(*call.DurationMS))
	}
	if call.Live != nil && call.Live.EvaluationTimeMS != nil {
		end = end.Add(engine.Milliseconds(*call.Live.EvaluationTimeMS))
	}
	return latest.After(end)
}

func (l *Log) add(c Call) {
	if l.overflowed || len(l.calls) == MostCalls || !l.take(len(c.Tool)+len(c.Status)) {
		*l = Log{overflowed: true}
		return
	}
	c.Arguments, c.ArgumentsCut = l.fit(c.Arguments)
	c.Result, c.ResultCut = l.fit(c.Result)
	l.calls = append(l.calls, c)
	l.note(&c)
}

func (l *Log) note(c *Call) {
	if c.key != 0 {
		l.running++
	}
	if c.Time.After(l.latest) {
		l.latest = c.Time
	}
}

// take claims room, if there is that much.
func (l *Log) take(size int) bool {
	if l.bytes+size > MostBytes {
		return false
	}
	l.bytes += size
	return true
}

// fit takes room for a value. It leaves a share for the names of later calls, which most rules read first.
func (l *Log) fit(value toolcall.JSON) (kept toolcall.JSON, cut bool) {
	const forValues = MostBytes * 3 / 4
	if value != "" && l.bytes+len(value) > forValues {
		return "", true
	}
	l.bytes += len(value)
	return value, false
}

// findRunning is the position of the latest running call with that key, or -1.
func (l *Log) findRunning(key int64) int {
	for at, left := len(l.calls)-1, l.running; left > 0; at-- {
		switch l.calls[at].key {
		case key:
			return at
		case 0:
		default:
			left--
		}
	}
	return -1
}

func (l *Log) end(at int, status string, result toolcall.JSON) {
	c := &l.calls[at]
	l.running--
	l.bytes += len(status) - len(c.Status)
	c.Status, c.Converted, c.key = status, nil, 0
	c.Result, c.ResultCut = l.fit(result)
}

func (l *Log) removeRunning(at int) {
	l.running--
	l.bytes -= l.calls[at].size()
	l.calls = slices.Delete(l.calls, at, at+1)
}

func (c *Call) size() int { return len(c.Tool) + len(c.Status) + len(c.Arguments) + len(c.Result) }
