package proxy

import (
	"bytes"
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
	// maxBacklog bounds the memory of records that wait. From a quarter of it on, order gives way.
	maxBacklog = 64 << 20
	// recordOverhead is about what a record takes besides its arguments and result.
	recordOverhead = 1 << 10
)

// A place in the order of decisions is reserved when a call begins, and filled when it ends.
// Replay charges budgets in the order of the records, so within a session they keep this order.
type place struct {
	session string
	filled  time.Time
	record  *toolcall.Call // nil in a filled place if it was dropped
	size    int
}

// A recorder writes records to the sinks from a goroutine of its own.
type recorder struct {
	sinks []Sink
	warn  func(string, ...any)
	// owed has, for each sink, the losses that it could not yet be told of.
	owed []int

	mu            sync.Mutex
	places        []*place
	backlog, lost int
	whyLost       string

	wake, stop, done chan struct{}
}

func newRecorder(sinks []Sink, warn func(string, ...any)) *recorder {
	r := &recorder{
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

func (r *recorder) keepFlushing() {
	defer close(r.done)
	for {
		select {
		case <-r.wake:
			waitFor(r.stop, gatherTime)
		case <-time.After(time.Second): // for records that were held back, and sinks that failed
		case <-r.stop:
			r.flush()
			return
		}
		r.flush()
	}
}

func (r *recorder) reserve(session string) *place {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := &place{session: session}
	r.places = append(r.places, at)
	return at
}

func (r *recorder) fill(at *place, record *toolcall.Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	at.filled, at.session = time.Now(), record.Session
	size := len(record.Arguments) + len(record.Result) + recordOverhead
	if r.backlog+size <= maxBacklog {
		at.record, at.size = record, size
		r.backlog += size
	} else {
		r.lost++
		r.whyLost = "calls come faster than they can be written"
	}
	nudge(r.wake)
}

// lose counts a call or a result that goes unrecorded.
func (r *recorder) lose(why string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lost++
	r.whyLost = why
	nudge(r.wake)
}

func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// ready takes the records whose turn has come.
func (r *recorder) ready() (records []*toolcall.Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	crowded := r.backlog > maxBacklog/4
	// behind has the sessions with an earlier record that is not yet taken.
	behind := map[string]bool{}
	r.places = slices.DeleteFunc(r.places, func(at *place) bool {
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
		}
		return true
	})
	return records
}

// readyLines takes the records whose turn has come, as JSON Lines.
func (r *recorder) readyLines() (lines []byte) {
	for _, record := range r.ready() {
		line, err := encode(record)
		if err != nil {
			r.lose("a call's record is refused: " + err.Error())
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
func (r *recorder) flush() {
	lines := r.readyLines()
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
}

// encode gives only lines that a reader will take.
func encode(record *toolcall.Call) ([]byte, error) {
	line, err := record.MarshalJSON()
	if err == nil {
		_, err = toolcall.Parse(string(line))
	}
	return line, err
}

func (r *recorder) close() error {
	close(r.stop)
	<-r.done
	lost := 0
	for _, owed := range r.owed {
		lost = max(lost, owed)
	}
	if lost > 0 {
		return fmt.Errorf("%d calls were not recorded, and the recording does not say so; "+
			"free some disk space and record again", lost)
	}
	return nil
}
