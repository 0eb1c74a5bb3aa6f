package engine

import (
	"strings"
	"sync"
	"sync/atomic"
)

// A Memo remembers what a policy has worked out for a name in the traffic, such as the rules that can apply to a tool.
// It is safe to share, and the zero value is ready.
type Memo[V any] struct {
	known sync.Map
	count atomic.Int64
}

// Of gives the value for a name, and works it out if need be.
func (m *Memo[V]) Of(name string, workOut func() V) V {
	const most, longest = 10_000, 256 // traffic can invent names without end
	if len(name) > longest {
		return workOut()
	}
	if value, ok := m.known.Load(name); ok {
		return value.(V)
	}
	if m.count.Add(1)%most == 0 {
		m.known.Clear()
	}
	value := workOut()
	m.known.Store(strings.Clone(name), value) // a call's texts are reused
	return value
}

// Only lists the items that pass a test, in their order.
func Only[T any](items []T, passes func(T) bool) (kept []T) {
	for _, item := range items {
		if passes(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
