// Package recorder writes the records of live calls from a goroutine of its own, so that a slow disk or an absent
// receiver never delays a call. What it cannot write, it counts.
package recorder

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/toolcall"
)

const (
	// gatherTime is how long records collect before they are written.
	gatherTime = 20 * time.Millisecond
	// holdBackTime is how long a record waits for the earlier calls of its session.
	holdBackTime = 30 * time.Second
	// MaxBacklog bounds the memory of records that wait. From a quarter of it on, order gives way.
	MaxBacklog = 64 << 20
	// recordOverhead is about what a record takes besides its arguments and result.
	recordOverhead = 1 << 10
)

// A Sink keeps records.
type Sink interface {
	// Write takes JSON Lines, and the number of calls that have newly gone unrecorded.
	Write(lines []byte, lost int) error
	Close() error
}

// A Place in the order of decisions is reserved when a call begins, and filled when it ends.
// Replay charges budgets in the order of the records, so within a session they keep this order.
type Place struct {
	serial  uint64
	session string
	filled  time.Time
	record  *toolcall.Call // nil in a filled place if it was dropped
	size    int
}

// A Recorder is safe for concurrent use.
type Recorder struct {
	// Pending, if set before the first record, is told when something comes to be unwritten, and when nothing is.
	// It is called under a lock.
	Pending func(bool)

	sinks []Sink
	warn  func(string, ...any)
	// owed has, for each sink, the losses that it could not yet be told of.
	owed []int

	mu            sync.Mutex
	places        []*Place
	backlog, lost int
	whyLost       string
	// reserved counts places and losses. The sinks have the first written of them, or the count of those that are lost.
	reserved, written uint64

	wake, stop, done chan struct{}
}

// New starts recording. Close must follow.
func New(sinks []Sink, warn func(string, ...any)) *Recorder {
	r := &Recorder{
		sinks: sinks,
		warn:  warn,
		owed:  make([]int, len(sinks)),
		wake:  make(chan struct{}, 1),
		stop:  make(chan struct{}),
		done:  make(chan struct{}),
	}
	go r.keepFlushing()
	return r
}

func (r *Recorder) keepFlushing() {
	defer close(r.done)
	for {
		select {
		case <-r.wake:
			select {
			case <-r.stop:
			case <-time.After(gatherTime):
			}
		case <-time.After(time.Second): // for records that were held back, and sinks that failed
		case <-r.stop:
			r.flush()
			return
		}
		r.flush()
	}
}

// Reserve gives the next place. Fill must follow.
func (r *Recorder) Reserve(session string) *Place {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := &Place{serial: r.nextSerial(), session: session}
	r.places = append(r.places, at)
	return at
}

// Fill hands over a record, which the caller must not change any more.
func (r *Recorder) Fill(at *Place, record *toolcall.Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	at.filled, at.session = time.Now(), record.Session
	size := len(record.Arguments) + len(record.Result) + recordOverhead
	if r.backlog+size <= MaxBacklog {
		at.record, at.size = record, size
		r.backlog += size
	} else {
		r.lost++
		r.whyLost = "calls come faster than they can be written"
	}
	r.nudge()
}

// Lose counts a call or a result that goes unrecorded.
func (r *Recorder) Lose(why string) { r.LoseMany(1, why) }

// LoseMany counts several.
func (r *Recorder) LoseMany(calls int, why string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.nextSerial() // so that Await covers the loss
	r.lost += calls
	r.whyLost = why
	r.nudge()
}

func (r *Recorder) nudge() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// ready takes the records whose turn has come. No place before the one numbered next is left.
func (r *Recorder) ready() (records []*toolcall.Call, next uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	crowded := r.backlog > MaxBacklog/4
	// behind has the sessions with an earlier record that is not yet taken.
	behind := map[string]bool{}
	r.places = slices.DeleteFunc(r.places, func(at *Place) bool {
		running := at.filled.IsZero()
		heldBack := behind[at.session] && !crowded && now.Sub(at.filled) < holdBackTime
		if running || heldBack {
			if at.session != "" {
				behind[at.session] = true
			}
			return false
		}
		r.backlog -= at.size
		if at.record != nil {
			records = append(records, at.record)
			at.record = nil // the place may be kept for AwaitPlace
		}
		return true
	})
	if len(r.places) > 0 {
		return records, r.places[0].serial
	}
	return records, r.reserved
}

// linesOf gives records as JSON Lines.
func (r *Recorder) linesOf(records []*toolcall.Call) (lines []byte) {
	for _, record := range records {
		line, err := encode(record)
		if err != nil {
			r.Lose("a call's record is refused: " + err.Error())
			// The rest of it still counts towards its session's budget.
			record.Result = ""
			line, err = encode(record)
			if err != nil {
				continue
			}
		}
		lines = append(append(lines, line...), '\n')
	}
	return lines
}

// flush gives every sink the records that are ready, and the count of those that it will never get.
func (r *Recorder) flush() {
	records, next := r.ready()
	lines := r.linesOf(records)
	r.mu.Lock()
	lost, why := r.lost, r.whyLost
	r.lost = 0
	r.mu.Unlock()
	if lost > 0 {
		r.warn("%d forwarded but not recorded: %s", lost, why)
	}
	for i, sink := range r.sinks {
		if len(lines) == 0 && lost+r.owed[i] == 0 {
			continue
		}
		err := sink.Write(lines, lost+r.owed[i])
		if err == nil {
			r.owed[i] = 0
			continue
		}
		if r.owed[i] == 0 {
			r.warn("cannot record: %v; calls go on, and are counted as dropped", err)
		}
		r.owed[i] += lost + bytes.Count(lines, []byte("\n"))
	}
	if r.mostOwed() == 0 {
		r.noteWritten(next)
	}
}

func (r *Recorder) mostOwed() (lost int) {
	for _, owed := range r.owed {
		lost = max(lost, owed)
	}
	return lost
}

// encode gives only lines that a reader will take.
func encode(record *toolcall.Call) ([]byte, error) {
	line, err := record.MarshalJSON()
	if err == nil {
		_, err = toolcall.Parse(string(line))
	}
	return line, err
}

// Close writes everything out, and closes the sinks.
func (r *Recorder) Close() (err error) {
	close(r.stop)
	<-r.done
	if lost := r.mostOwed(); lost > 0 {
		err = fmt.Errorf("%d calls were not recorded, and the recording does not say so; "+
			"free some disk space and record again", lost)
	}
	for _, sink := range r.sinks {
		err = errors.Join(err, sink.Close())
	}
	return err
}
