package engine

import "github.com/woulddeny/woulddeny/toolcall"

// Workspace holds the call that several policies are deciding, and lets them share the work of reading it.
// It belongs to one goroutine.
type Workspace struct {
	// RealTime says that waits really happen, so that later calls' times include them,
	// and that calls come in their true order.
	RealTime bool

	call   *toolcall.Call
	serial uint64
	shared []any
}

// Put makes call the current one.
func (w *Workspace) Put(call *toolcall.Call) {
	w.call = call
	w.serial++
}

// Call is the current call. Its texts may be reused, so a decider clones those that it keeps.
func (w *Workspace) Call() *toolcall.Call { return w.call }

// Serial changes with every Put, which tells a decider that what it has read is out of date.
func (w *Workspace) Serial() uint64 { return w.serial }

// Shared returns the workspace's one value of type T, which starts as the zero value.
func Shared[T any](w *Workspace) *T {
	for _, value := range w.shared {
		if found, ok := value.(*T); ok {
			return found
		}
	}
	made := new(T)
	w.shared = append(w.shared, made)
	return made
}
