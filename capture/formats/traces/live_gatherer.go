package traces

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	// settleTime is how long the spans of a trace that seems whole wait for others.
	settleTime = 500 * time.Millisecond
	// patience is how long they wait while a parent is missing. It is twice the SDKs' usual delay between exports.
	patience = 10 * time.Second
)

// A Gatherer makes of a live sender's requests the calls that one file of them all would give.
//
// A trace's spans come in any order, and its root, which often names the session, may come hours after its first call.
// So new spans are held only briefly. Their calls are then released with what is known, and the trace is remembered.
// When more of it arrives, the calls that have changed are released again under the same keys.
//
// Its state is the sum of the entries that were added. An owner that stores them in order can build it again.
// It is not safe for concurrent use.
type Gatherer struct {
	traces map[uint64]*liveTrace
	// waiting has the traces with pieces that are not released.
	waiting map[uint64]*liveTrace
	// entries are in order of position, and size is their bytes.
	entries []addedEntry
	size    int64
}

type addedEntry struct {
	position uint64
	size     int64
	at       time.Time
	traces   []*liveTrace
}

type liveTrace struct {
	id     uint64
	pieces []piece
	// sent has the calls that were released, by the span that names each.
	sent map[uint64]sentCall
	// since is when the trace began to wait.
	since time.Time
	// lacksParent is known for the first checked pieces.
	lacksParent bool
	checked     int
}

// NewGatherer has no traces.
func NewGatherer() *Gatherer {
	return &Gatherer{traces: map[uint64]*liveTrace{}, waiting: map[uint64]*liveTrace{}}
}

// Size is the bytes of the entries that are not forgotten.
func (g *Gatherer) Size() int64 { return g.size }

// Waiting reports whether any span is not released yet.
func (g *Gatherer) Waiting() bool { return len(g.waiting) > 0 }

// Add takes an entry from [ReadRequest] or [Gatherer.Release] that has been stored at a position.
func (g *Gatherer) Add(position uint64, data []byte, now time.Time) error {
	var e entry
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&e); err != nil {
		return fmt.Errorf("stored spans cannot be read: %w", err)
	}
	added := addedEntry{position: position, size: int64(len(data)), at: now}
	for _, p := range e.Pieces {
		p.position = position
		added.traces = append(added.traces, g.addPiece(p, now))
	}
	for _, a := range e.Accounts {
		g.settle(a)
	}
	at, _ := slices.BinarySearchFunc(g.entries, position, func(e addedEntry, position uint64) int {
		return cmp.Compare(e.position, position)
	})
	g.entries = slices.Insert(g.entries, at, added)
	g.size += added.size
	return nil
}

func (g *Gatherer) addPiece(p piece, now time.Time) *liveTrace {
	t := g.traces[p.Trace]
	if t == nil {
		t = &liveTrace{id: p.Trace}
		g.traces[t.id] = t
	}
	t.pieces = append(t.pieces, p)
	if g.waiting[t.id] == nil {
		t.since = now
		g.waiting[t.id] = t
	}
	return t
}

// settle notes that pieces of a trace were released.
func (g *Gatherer) settle(a account) {
	t := g.traces[a.Trace]
	if t == nil {
		return
	}
	isListed := func(p piece) bool {
		_, found := slices.BinarySearch(a.Positions, p.position)
		return found
	}
	if slices.ContainsFunc(t.pieces, func(p piece) bool { return p.position == a.Oldest }) {
		for i := range t.pieces {
			t.pieces[i].released = t.pieces[i].released || isListed(t.pieces[i])
		}
		t.remember(a.Sent)
	} else {
		// The trace was forgotten before a restart. Its later pieces alone would give its calls the wrong session.
		t.pieces, t.checked = slices.DeleteFunc(t.pieces, isListed), 0
	}
	if !slices.ContainsFunc(t.pieces, func(p piece) bool { return !p.released }) {
		delete(g.waiting, t.id)
	}
}

func (t *liveTrace) remember(sent map[uint64]sentCall) {
	if t.sent == nil {
		t.sent = sent
		return
	}
	maps.Copy(t.sent, sent)
}

// zeroParent is how some exporters write that a span has none.
var zeroParent = hashOrZero("0000000000000000")

func (t *liveTrace) isDue(now time.Time) bool {
	waited := now.Sub(t.since)
	return waited >= patience || waited >= settleTime && t.seemsWhole()
}

// seemsWhole reports whether the parent of each span is there.
func (t *liveTrace) seemsWhole() bool {
	if t.checked == len(t.pieces) {
		return !t.lacksParent
	}
	present := map[uint64]bool{0: true, zeroParent: true}
	for _, p := range t.pieces {
		for _, s := range p.Spans {
			present[s.ID] = true
		}
	}
	t.checked = len(t.pieces)
	t.lacksParent = slices.ContainsFunc(t.pieces, func(p piece) bool {
		return slices.ContainsFunc(p.Spans, func(s keptSpan) bool { return !present[s.Parent] })
	})
	return !t.lacksParent
}

// Forget drops the oldest entries with their traces, while they are from before a time or the size is above a limit.
// It stops at a trace that is waiting. The entries up to the position that it returns need no longer be stored.
func (g *Gatherer) Forget(before time.Time, limit int64) (position uint64) {
	isWaiting := func(t *liveTrace) bool { return g.waiting[t.id] == t }
	for len(g.entries) > 0 {
		oldest := g.entries[0]
		if !oldest.at.Before(before) && g.size <= limit || slices.ContainsFunc(oldest.traces, isWaiting) {
			break
		}
		for _, t := range oldest.traces {
			if g.traces[t.id] == t {
				delete(g.traces, t.id)
			}
			t.pieces, t.sent = nil, nil // later entries still point to it
		}
		g.entries[0] = addedEntry{}
		g.entries = g.entries[1:]
		g.size -= oldest.size
		position = oldest.position
	}
	return position
}
