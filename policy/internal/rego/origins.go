package rego

import (
	"time"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/history"
	"github.com/woulddeny/woulddeny/policy/origin"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

const originsField = "origins"

// tracing is the Decider of a policy that reads input.origins. It decides through another, whose memory it holds.
type tracing struct {
	inner   engine.Decider
	decider *decider
}

// traced is such a policy's memory of a session.
type traced struct {
	slot  origin.Slot
	inner engine.Memory
}

func tracedOf(m *engine.Memory) *traced {
	t, ok := m.History().(*traced)
	if !ok {
		t = new(traced)
		m.Keep(t)
	}
	return t
}

// trace wraps a decider, if its policy reads input.origins.
func (d *decider) trace(inner engine.Decider, w *engine.Workspace) engine.Decider {
	if !d.ofRecord.field(originsField) {
		return inner
	}
	d.isRealTime = func() bool { return w.RealTime }
	return origin.Track(&tracing{inner, d}, w, func(m *engine.Memory) *origin.Slot { return &tracedOf(m).slot })
}

func (t *tracing) Before(mode toolcall.Mode, state engine.State) (engine.Decision, time.Duration) {
	memory := tracedOf(state.Own)
	t.decider.ledger = memory.slot.Ledger()
	return t.inner.Before(mode, engine.State{Own: &memory.inner, Shared: &memory.inner})
}

func (t *tracing) After(
	mode toolcall.Mode, state engine.State, before *engine.Outcome,
) (*engine.Outcome, engine.Redaction) {
	memory := tracedOf(state.Own)
	return t.inner.After(mode, engine.State{Own: &memory.inner, Shared: &memory.inner}, before)
}

// addOrigins takes a call that is decided without a session's memory, as one that is explained, for its first.
func (d *decider) addOrigins(in *input, call *toolcall.Call) {
	ledger := d.ledger
	if ledger == nil {
		ledger = new(origin.Ledger)
		ledger.Begin(call)
	}
	list, why := ledger.List(call, d.isRealTime != nil && d.isRealTime())
	if why != "" {
		in.lacks(originsField, why)
		return
	}
	in.set(originsField, d.converter.term(string(list)))
	in.size += len(list)
}

func (t *traced) Save() []byte {
	return append(t.slot.Ledger().AppendTo(nil), t.inner.Save().History...)
}

func restoreTraced(saved []byte) (engine.History, error) {
	in := record.NewCursor(saved)
	ledger, err := origin.Read(in)
	t := &traced{slot: origin.Slot{Held: ledger}}
	if err != nil || !in.More() {
		return t, err
	}
	inner, err := history.Restore(in.Rest())
	t.inner.Keep(inner)
	return t, err
}
