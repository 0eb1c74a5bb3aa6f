package intake

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
)

// A queue holds calls in order while their results may still come. When it is
// full the oldest go out as they are, which leaves their results unknown.
type queue struct {
	out     *sink
	entries []*entry
	index   map[string]*entry
	size    int
}

type entry struct {
	*toolcall.Call
	line int64
	// streamed collects arguments that arrive in pieces.
	streamed []byte
	answered bool
	// state belongs to the reader.
	state any
	keys  []string
	size  int
}

const queueCapacity = 48 << 20

func newQueue(out *sink) *queue { return &queue{out: out, index: map[string]*entry{}} }

// add appends a call, which find then knows by key.
func (q *queue) add(line int64, key string, call *toolcall.Call) *entry {
	e := &entry{Call: call, line: line}
	q.entries = append(q.entries, e)
	q.alias(e, key)
	q.keep(e)
	return e
}

func (q *queue) alias(e *entry, key string) { q.index[key], e.keys = e, append(e.keys, key) }

func (q *queue) find(key string) *entry { return q.index[key] }

// keep copies what an entry has taken from a document, so that the document can go.
func (q *queue) keep(e *entry) {
	for _, field := range []*string{&e.ID, &e.Session, &e.Agent, &e.Server, &e.Tool, (*string)(&e.Arguments), (*string)(&e.Result)} {
		*field = strings.Clone(*field)
	}
	size := 800 + len(e.Arguments) + len(e.Result) + len(e.streamed)
	q.size, e.size = q.size+size-e.size, size
}

// answer gives an entry its result.
func (q *queue) answer(e *entry, result gjson.Result, status string) {
	e.Result, e.Status, e.answered = resultOf(result), cmp.Or(e.Status, status), true
	q.keep(e)
}

// drain sends calls on until at most that much is held.
func (q *queue) drain(to int) error {
	for len(q.entries) > 0 && q.size > to {
		e := q.entries[0]
		q.entries[0], q.entries, q.size = nil, q.entries[1:], q.size-e.size
		for _, key := range e.keys {
			if q.index[key] == e {
				delete(q.index, key)
			}
		}
		if e.streamed != nil {
			e.Arguments = argumentsIn(string(e.streamed))
		}
		if err := q.out.foreign(e.line, *e.Call); err != nil {
			return err
		}
	}
	return nil
}

// strayCall notices a call that the file's reader passes over, so that it is counted and not lost.
func strayCall(d document, format string) bool {
	if d.Get("tool").Type == gjson.String && d.Get("arguments").Exists() {
		return true
	} else if format != "chat" {
		return d.Get("messages.#.tool_calls|0").Exists()
	}
	// Bedrock's, Gemini's and the Vercel AI SDK's messages.
	return slices.ContainsFunc([]string{`"toolUse":`, `"functionCall":`, `"tool-call"`, `"toolInvocation":`}, func(mark string) bool {
		at := strings.Index(d.Raw, mark)
		return at > 0 && d.Raw[at-1] != '\\'
	})
}

// readInOrder feeds a file's documents to a reader that fills a queue.
func (in *input) readInOrder(q *queue, each func(document)) error {
	err := in.documents(q.out, func(d document) error {
		if each(d); strayCall(d, q.out.Format) {
			q.out.reject(d.line, errors.New("it holds a tool call in a form other than the file's; convert that with --map"))
		}
		return q.drain(queueCapacity)
	})
	return errors.Join(err, q.drain(0))
}

// foreign takes a call that a reader has put together, and holds it to the rules of a call record.
func (s *sink) foreign(line int64, call toolcall.Call) error {
	record, err := call.MarshalJSON()
	if err != nil {
		s.reject(line, errors.New("its arguments or result are not valid JSON"))
		return nil
	}
	return s.parse(line, string(record))
}
