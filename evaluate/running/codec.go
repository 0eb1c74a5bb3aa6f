package running

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A codec turns amendments into bytes and back. Only the codec that wrote them can read them.
// It must carry every field of decided.Call, and a test holds it to that.
type codec struct {
	subjects int
	// Outcomes are written as numbers, since the metrics tell them apart by their address.
	outcomes []*engine.Outcome
	numbers  map[*engine.Outcome]int64
}

func newCodec(subjects int) *codec {
	return &codec{subjects: subjects, numbers: map[*engine.Outcome]int64{}}
}

func (c *codec) number(o *engine.Outcome) int64 {
	n, known := c.numbers[o]
	if !known {
		n = int64(len(c.outcomes))
		c.numbers[o], c.outcomes = n, append(c.outcomes, o)
	}
	return n
}

func (c *codec) encode(to []byte, a amendment) []byte {
	w := writer(to)
	w.ints(int64(len(a.gone)), int64(len(a.calls)))
	w.ints(a.gone...)
	for i := range a.calls {
		call := &a.calls[i]
		w.ints(call.Seq, call.Record, call.Key, call.Time.Unix(), int64(call.Time.Nanosecond()))
		w.texts(call.Tool, call.Agent, call.Status, jsonOf(call.Protocol), jsonOf(call.Live))
		w.floats(float64(call.Label.Low), float64(call.Label.Mid), float64(call.Label.High))
		w.maybeFloats(call.Cost, call.Duration)
		w.maybeBools(call.Success, call.Handoff)
		w.bools(call.HasSession, call.HandleIssued, call.Coding != nil)
		if who := call.Coding; who != nil {
			w.texts(who.Developer, who.Repository, who.Mode, who.Approval)
		}
		w.turns(call.Turns)
		for _, answer := range call.Answers {
			w.ints(c.number(answer.Monitor), c.number(answer.Enforce), int64(answer.Took), int64(answer.Wait))
		}
	}
	return w
}

func (c *codec) decode(data []byte, session int64) amendment {
	r := reader(data)
	gone, calls := r.int(), int(r.int())
	a := amendment{gone: make([]int64, gone), calls: make([]decided.Call, calls)}
	for i := range a.gone {
		a.gone[i] = r.int()
	}
	answers := make([]decided.Answer, calls*c.subjects)
	for i := range a.calls {
		call := &a.calls[i]
		call.Session, call.Seq, call.Record, call.Key = session, r.int(), r.int(), r.int()
		call.Time = time.Unix(r.int(), r.int()).UTC()
		call.Tool, call.Agent, call.Status = r.text(), r.text(), r.text()
		call.Protocol = record.FromJSON[toolcall.Protocol](r.text())
		call.Live = record.FromJSON[toolcall.Live](r.text())
		call.Label = decided.Label{Low: float32(r.float()), Mid: float32(r.float()), High: float32(r.float())}
		call.Cost, call.Duration = r.maybeFloat(), r.maybeFloat()
		call.Success, call.Handoff = r.maybeBool(), r.maybeBool()
		call.HasSession, call.HandleIssued = r.bool(), r.bool()
		if r.bool() {
			call.Coding = &decided.Coding{Developer: r.text(), Repository: r.text(), Mode: r.text(), Approval: r.text()}
		}
		call.Turns = r.turns()
		call.Answers, answers = answers[:c.subjects], answers[c.subjects:]
		for n := range call.Answers {
			call.Answers[n] = decided.Answer{
				Monitor: c.outcomes[r.int()], Enforce: c.outcomes[r.int()],
				Took: time.Duration(r.int()), Wait: time.Duration(r.int()),
			}
		}
	}
	return a
}

func jsonOf[T any](part *T) string {
	if part == nil {
		return ""
	}
	text, _ := json.Marshal(part) // it was read from JSON
	return string(text)
}

type writer []byte

func (w *writer) ints(numbers ...int64) {
	for _, n := range numbers {
		*w = binary.AppendVarint(*w, n)
	}
}

func (w *writer) floats(numbers ...float64) {
	for _, f := range numbers {
		*w = binary.LittleEndian.AppendUint64(*w, math.Float64bits(f))
	}
}

func (w *writer) texts(texts ...string) {
	for _, text := range texts {
		w.ints(int64(len(text)))
		*w = append(*w, text...)
	}
}

func (w *writer) bools(flags ...bool) {
	for _, flag := range flags {
		if flag {
			w.ints(1)
		} else {
			w.ints(0)
		}
	}
}

func (w *writer) maybeFloats(numbers ...*float64) {
	for _, f := range numbers {
		w.bools(f != nil)
		if f != nil {
			w.floats(*f)
		}
	}
}

func (w *writer) maybeBools(flags ...*bool) {
	for _, flag := range flags {
		w.bools(flag != nil)
		if flag != nil {
			w.bools(*flag)
		}
	}
}

type reader []byte

func (r *reader) take(size int) []byte {
	data := (*r)[:size]
	*r = (*r)[size:]
	return data
}

func (r *reader) int() int64 {
	n, size := binary.Varint(*r)
	r.take(size)
	return n
}

func (r *reader) float() float64 { return math.Float64frombits(binary.LittleEndian.Uint64(r.take(8))) }

func (r *reader) text() string { return string(r.take(int(r.int()))) }

func (r *reader) bool() bool { return r.int() != 0 }

func (r *reader) maybeFloat() *float64 {
	if !r.bool() {
		return nil
	}
	return new(r.float())
}

func (r *reader) maybeBool() *bool {
	if !r.bool() {
		return nil
	}
	return new(r.bool())
}
