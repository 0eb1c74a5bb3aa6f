package builtin

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/history"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A recollection is what rate limits and CEL remember of a session.
type recollection struct {
	// windows has, for each rate limit, the latest times that took a slot, in Unix nanoseconds.
	windows [][]int64
	// latest is the latest recorded time of a call that a rate limit covered.
	latest int64
	// delay is how much longer the session has been kept waiting than when it was recorded.
	delay time.Duration

	// The session's calls that ran, their cost and their distinct tools.
	calls int
	spent float64
	tools []string
	// log is nil unless a rule reads session.calls.
	log *history.Log
	// spending is nil unless a budget counts recorded costs.
	spending *spending
}

// recollectionOf finds or starts a memory's recollection.
func recollectionOf(m *engine.Memory) *recollection {
	h, ok := m.History().(*recollection)
	if !ok {
		h = new(recollection)
		m.Keep(h)
	}
	return h
}

// logOf finds or starts the list of a session's calls.
func logOf(m *engine.Memory) *history.Log {
	h := recollectionOf(m)
	if h.log == nil {
		h.log = new(history.Log)
	}
	return h.log
}

func (h *recollection) add(call *toolcall.Call, price float64) {
	h.calls++
	h.spent += price
	if !slices.Contains(h.tools, call.Tool) {
		h.tools = append(h.tools, strings.Clone(call.Tool))
	}
}

// spendingFollows stands where the number of windows would, which it cannot be.
const spendingFollows = -1

// Save writes the spending, if there is any, and then the fields in their order, each list after its length.
// The log, if there is one, is the rest.
func (h *recollection) Save() []byte {
	var out []byte
	if h.spending != nil {
		out = h.spending.appendTo(record.AppendInts(out, spendingFollows))
	}
	out = record.AppendInts(out, int64(len(h.windows)))
	for _, window := range h.windows {
		out = record.AppendInts(out, int64(len(window)))
		out = record.AppendInts(out, window...)
	}
	out = record.AppendInts(out, h.latest, int64(h.delay), int64(h.calls), int64(math.Float64bits(h.spent)))
	out = record.AppendInts(out, int64(len(h.tools)))
	for _, tool := range h.tools {
		out = record.AppendText(out, tool)
	}
	if h.log != nil {
		out = append(out, h.log.Save()...)
	}
	return out
}

// Restore reads a saved history.
func (*Policy) Restore(saved []byte) (engine.History, error) {
	in, h := record.NewCursor(saved), new(recollection)
	windows := in.Int()
	if windows == spendingFollows {
		h.spending = new(spending)
		h.spending.read(in)
		windows = in.Int()
	}
	for ; windows > 0 && in.Err() == nil; windows-- {
		var window []int64
		for times := in.Int(); times > 0 && in.Err() == nil; times-- {
			window = append(window, in.Int())
		}
		h.windows = append(h.windows, window)
	}
	h.latest = in.Int()
	h.delay = time.Duration(in.Int())
	h.calls = int(in.Int())
	h.spent = math.Float64frombits(uint64(in.Int()))
	for tools := in.Int(); tools > 0 && in.Err() == nil; tools-- {
		h.tools = append(h.tools, strings.Clone(in.Text()))
	}
	if !in.More() {
		return h, in.Err()
	}
	log, err := history.Restore(in.Rest())
	h.log = log
	return h, err
}
