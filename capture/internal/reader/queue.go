package reader

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
)

const (
	// queueCapacity is how many bytes of calls wait for their results.
	queueCapacity = 48 << 20
	// entryOverhead is about what an entry takes apart from its arguments and result.
	entryOverhead = 800
)

var errStray = errors.New("it holds a tool call in a form other than the file's; convert that with --map")

// A Queue holds calls in order while their results may still come.
// When it is full the oldest go out as they are, which leaves their results unknown.
type Queue struct {
	// IsStray reports whether a document holds a call that the reader passes over, so that it is counted and not
	// lost. If it is nil, a model conversation is one. A call record is always a stray.
	IsStray func(Document) bool
	// Requests go each to the next call of its session.
	Requests Requests

	out     *Sink
	leaving *ahead[parsedRecord]
	entries []*Entry
	index   map[string]*Entry
	size    int

	speakers map[speaker]*speakerTurns
}

// An Entry is a call in a queue.
type Entry struct {
	*toolcall.Call
	Line int64
	// Streamed collects arguments that arrive in parts. If it is not nil, it replaces the call's arguments.
	Streamed []byte
	Answered bool
	// State belongs to the reader.
	State any

	keys []string
	size int
	left bool

	speaker *speakerTurns
	turn    *Turn
	// nearby are the turns that go with this call if they make none.
	nearby []*Turn
}

// HasLeft reports whether the call has left the queue, after which it must not be changed.
func (e *Entry) HasLeft() bool { return e.left }

// NewQueue makes a queue that empties into out.
func NewQueue(out *Sink) *Queue {
	return &Queue{
		out: out, index: map[string]*Entry{}, speakers: map[speaker]*speakerTurns{},
		leaving: newAhead(out, (*parsedRecord).check, out.takeRecord),
	}
}

func hasChatCalls(o *Object) bool { return o.Get("messages.#.tool_calls|0").Exists() }

func isCallRecord(o *Object) bool {
	return o.Get("tool").Type == gjson.String && o.Get("arguments").Exists()
}

// ReadDocuments feeds a file's documents to a reader that fills the queue, and empties the queue at the end.
func (q *Queue) ReadDocuments(in *Input, each func(Document)) error {
	nothing := func(Object) struct{} { return struct{}{} }
	return FillQueue(q, in, nothing, func(d Document, _ struct{}) { each(d) })
}

// FillQueue is [Queue.ReadDocuments] in the two steps of [PrepareDocuments].
func FillQueue[T any](q *Queue, in *Input, prepare func(Object) T, use func(Document, T)) error {
	type item struct {
		prepared T
		isStray  bool
	}
	err := PrepareDocuments(in, q.out, func(d Document) item {
		o := ObjectOf(d.Result)
		return item{prepared: prepare(o), isStray: isCallRecord(&o) || q.IsStray == nil && hasChatCalls(&o)}
	}, func(d Document, it item) error {
		use(d, it.prepared)
		if it.isStray || q.IsStray != nil && q.IsStray(d) {
			q.out.Reject(d.Line, errStray)
		}
		return q.drain(queueCapacity)
	})
	return errors.Join(err, q.empty())
}

// ReadLines is [Queue.ReadDocuments] for a file whose lines are not all JSON.
func (q *Queue) ReadLines(in *Input, each func(line int64, text string)) error {
	err := in.Lines(q.out, func(line int64, text string) error {
		each(line, text)
		return q.drain(queueCapacity)
	})
	return errors.Join(err, q.empty())
}

// Add appends a call, which Find then knows by key.
func (q *Queue) Add(line int64, key string, call *toolcall.Call) *Entry {
	e := &Entry{Call: call, Line: line}
	q.entries = append(q.entries, e)
	e.UserRequest = cmp.Or(e.UserRequest, q.Requests.Take(e.Session))
	q.giveTurns(e)
	q.Alias(e, key)
	q.Keep(e)
	return e
}

// Alias lets Find know an entry by one more key.
func (q *Queue) Alias(e *Entry, key string) {
	q.index[key] = e
	e.keys = append(e.keys, key)
}

// Find is the entry that was last given the key, or nil if there is none or it has left the queue.
func (q *Queue) Find(key string) *Entry { return q.index[key] }

// Forget frees a key. Its entry stays in the queue.
func (q *Queue) Forget(key string) { delete(q.index, key) }

// Keep copies what an entry has taken from a document, so that the document can go. Call it after changing an entry.
func (q *Queue) Keep(e *Entry) {
	texts := [...]*string{
		&e.ID, &e.Session, &e.Agent, &e.Server, &e.Tool, (*string)(&e.Arguments), (*string)(&e.Result),
	}
	size := 0
	for _, text := range texts {
		size += len(*text)
	}
	var block strings.Builder // one allocation for all
	block.Grow(size)
	for _, text := range texts {
		start := block.Len()
		block.WriteString(*text)
		*text = block.String()[start:]
	}
	q.resize(e, entryOverhead+len(e.Arguments)+len(e.Result)+len(e.UserRequest)+len(e.Extra)+len(e.Streamed))
}

// CountTwice says that an entry's State holds another copy of the call, until the next Keep.
func (q *Queue) CountTwice(e *Entry) { q.resize(e, 2*e.size) }

// Stream adds a part of an entry's arguments.
func (q *Queue) Stream(e *Entry, part string) {
	e.Streamed = append(e.Streamed, part...)
	q.resize(e, e.size+len(part))
}

// Answer gives an entry its result, and its status unless it has one.
func (q *Queue) Answer(e *Entry, result gjson.Result, status string) {
	e.Result = Result(result)
	e.Status = cmp.Or(e.Status, status)
	e.Answered = true
	q.Keep(e)
}

func (q *Queue) resize(e *Entry, size int) {
	q.size += size - e.size
	e.size = size
}

func (q *Queue) empty() error {
	if err := q.drain(0); err != nil {
		return err
	}
	return q.leaving.catchUp()
}

// drain sends the oldest calls on until at most size bytes are held.
func (q *Queue) drain(size int) error {
	for len(q.entries) > 0 && q.size > size {
		e := q.entries[0]
		q.entries[0] = nil // or the slice's array would keep it in memory
		q.entries = q.entries[1:]
		q.size -= e.size
		e.left = true
		for _, key := range e.keys {
			if q.index[key] == e {
				delete(q.index, key)
			}
		}
		if e.Streamed != nil {
			e.Arguments = argumentsInText(string(e.Streamed))
		}
		leaving := parsedRecord{line: e.Line, call: *e.Call, turns: q.takeTurns(e)}
		if err := q.leaving.add(leaving, e.size); err != nil {
			return err
		}
	}
	return nil
}
