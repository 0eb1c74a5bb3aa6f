package engine

import "errors"

// State is a session's own memory and the one that holds its budget and rate limits.
// They are the same unless the policy needs all calls in one order.
type State struct{ Own, Shared *Memory }

// Memory is what one policy remembers of one session in one mode. A replay holds millions, so it is two words long.
type Memory struct {
	// Cost is what the calls that ran have cost.
	Cost float64
	kept *kept
}

// History is whatever else an engine remembers. Engine.Restore is the inverse of Save.
type History interface {
	Save() []byte
}

// kept is a history, or its saved form until the engine is at hand to restore it.
type kept struct {
	history History
	saved   []byte
}

// SavedMemory is a Memory in a checkpoint. Its fields are a stored format.
type SavedMemory struct {
	Cost    float64
	History []byte
}

// History is nil until the engine keeps one.
func (m *Memory) History() History {
	if m.kept == nil {
		return nil
	}
	return m.kept.history
}

// Keep sets the history.
func (m *Memory) Keep(history History) { m.kept = &kept{history: history} }

// Save returns a copy that later calls do not change.
func (m *Memory) Save() SavedMemory {
	saved := SavedMemory{Cost: m.Cost}
	switch {
	case m.kept == nil:
	case m.kept.history == nil:
		saved.History = m.kept.saved
	default:
		saved.History = m.kept.history.Save()
	}
	return saved
}

// Memory returns the memory that was saved. It must be woken before an engine sees it.
func (s SavedMemory) Memory() Memory {
	m := Memory{Cost: s.Cost}
	if len(s.History) > 0 {
		m.kept = &kept{saved: s.History}
	}
	return m
}

// Wake has the engine restore the history, if that is still in its saved form.
func (m *Memory) Wake(e Engine) error {
	if m.kept == nil || m.kept.history != nil {
		return nil
	}
	history, err := e.Restore(m.kept.saved)
	if err != nil {
		return err
	}
	m.Keep(history)
	return nil
}

// NoHistory gives Restore to an engine that keeps none.
type NoHistory struct{}

// Restore fails, since the history must be another policy's.
func (NoHistory) Restore([]byte) (History, error) {
	return nil, errors.New("the policy keeps no history, so the saved one is another policy's")
}
