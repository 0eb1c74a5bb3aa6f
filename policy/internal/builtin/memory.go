package builtin

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/history"
	"github.com/woulddeny/woulddeny/policy/origin"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A recollection is what rate limits and CEL remember of a session.
type recollection struct {
	// windows has, for each rate limit, the latest times that took a slot, in Unix nanoseconds.
	windows map[int][]int64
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
	// origins is empty unless a rule asks where values came from.
	origins origin.Slot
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

func originsOf(m *engine.Memory) *origin.Slot { return &recollectionOf(m).origins }

func ledgerOf(m *engine.Memory) *origin.Ledger { return originsOf(m).Ledger() }

func (p *Policy) readsOrigins() bool {
	return len(optionsOf[*origins](p)) > 0 ||
		slices.ContainsFunc(optionsOf[*expression](p), func(c *expression) bool { return c.syntax.origins })
}

func (h *recollection) add(call *toolcall.Call, price float64) {
	h.calls++
	h.spent += price
	if !slices.Contains(h.tools, call.Tool) {
		h.tools = append(h.tools, strings.Clone(call.Tool))
	}
}

func (h *recollection) setWindow(limit int, window []int64) {
	if h.windows == nil {
		h.windows = map[int][]int64{}
	}
	h.windows[limit] = window
}

// These stand where the number of windows would, which they cannot be.
const spendingFollows, ledgerFollows = -1, -2

// Save writes the ledger and the spending, if there are any, and then the fields in their order, each list after its
// length. The log, if there is one, is the rest.
func (h *recollection) Save() []byte {
	var out []byte
	if h.origins.Held != nil {
		out = h.origins.Held.AppendTo(record.AppendInts(out, ledgerFollows))
	}
	if h.spending != nil {
		out = h.spending.appendTo(record.AppendInts(out, spendingFollows))
	}
	windows := 0
	for i := range h.windows {
		windows = max(windows, i+1)
	}
	out = record.AppendInts(out, int64(windows))
	for i := range windows {
		window := h.windows[i]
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
	if windows == ledgerFollows {
		ledger, err := origin.Read(in)
		if err != nil {
			return nil, err
		}
		h.origins.Held, windows = ledger, in.Int()
	}
	if windows == spendingFollows {
		h.spending = new(spending)
		h.spending.read(in)
		windows = in.Int()
	}
	for i := 0; int64(i) < windows && in.Err() == nil; i++ {
		var window []int64
		for times := in.Int(); times > 0 && in.Err() == nil; times-- {
			window = append(window, in.Int())
		}
		if window != nil {
			h.setWindow(i, window)
		}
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
