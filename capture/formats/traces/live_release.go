package traces

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A Release is the calls that are new or have changed, in order of their start.
type Release struct {
	Records []record.Record
	// Source counts the calls that are new, and those that were rejected.
	Source record.Source
	// Entry must be added once the records are safe. Until then, the next release has them again.
	Entry []byte
}

// Release gives the calls of the traces that have waited long enough, or of all that wait. It is nil if there are none.
func (g *Gatherer) Release(ctx context.Context, now time.Time, all bool) (*Release, error) {
	var due []*liveTrace
	for _, t := range g.waiting {
		if all || t.isDue(now) {
			due = append(due, t)
		}
	}
	if len(due) == 0 {
		return nil, nil
	}
	slices.SortFunc(due, func(a, b *liveTrace) int {
		return cmp.Or(cmp.Compare(a.pieces[0].position, b.pieces[0].position), cmp.Compare(a.id, b.id))
	})

	release := &Release{}
	out := reader.NewSink(ctx, record.LiveSource, record.LiveSource, func(r *record.Record) error {
		release.Records = append(release.Records, *r)
		return nil
	})
	out.MarkLive()
	r := releaser{
		forest: newForest(out, &memoryTexts{}), traces: g.traces, release: release,
		accounts: map[uint64]account{}, limits: map[uint64]lengthLimit{},
	}
	for _, t := range due {
		r.addTrace(t)
	}
	for _, at := range r.calls() {
		if err := r.sendIfChanged(&r.nodes[at]); err != nil {
			return nil, err
		}
	}
	release.Source = out.Source
	release.Source.Calls = r.newCalls
	var err error
	release.Entry, err = (&entry{Accounts: slices.Collect(maps.Values(r.accounts))}).encode()
	return release, err
}

// A releaser is the forest of the traces that are due.
type releaser struct {
	*forest
	// These are by trace.
	traces   map[uint64]*liveTrace
	accounts map[uint64]account
	limits   map[uint64]lengthLimit

	release  *Release
	newCalls int64
}

func (r *releaser) addTrace(t *liveTrace) {
	a := account{Trace: t.id, Oldest: t.pieces[0].position, Sent: map[uint64]sentCall{}}
	var limit lengthLimit
	for i := range t.pieces {
		p := &t.pieces[i]
		r.addPiece(p)
		limit.merge(lengthLimit{longest: p.Longest, count: p.LongestCount, cutJSON: p.CutJSON})
		a.Oldest = min(a.Oldest, p.position)
		if !p.released {
			a.Positions = append(a.Positions, p.position)
		}
	}
	slices.Sort(a.Positions)
	r.accounts[t.id], r.limits[t.id] = a, limit
}

// What a late span can show to be wrong, but cannot correct.
const (
	groupByTrace        = " came too late; have the collector group spans by trace"
	countedTwiceDoubt   = "a call was counted twice, because the span that joins two of its spans" + groupByTrace
	otherArgumentsDoubt = "a call was given the arguments of another, because the model's span" + groupByTrace
)

func (r *releaser) sendIfChanged(outermost *node) error {
	earlier := r.sentSightings(outermost)
	name, sum := r.spanName(outermost), r.sum(outermost)
	if len(earlier) > 0 {
		name = earlier[0]
	}
	before, known := r.traces[outermost.trace].sent[name]
	if known && before.Sum == sum {
		return nil
	}
	if len(earlier) > 1 {
		r.out.Doubt(countedTwiceDoubt)
	}

	r.limit = r.limits[outermost.trace]
	call, ok, err := r.assemble(outermost)
	if err != nil {
		return err
	}
	sent := before
	if ok {
		if err := r.out.Accept(0, call); err != nil {
			return err
		}
		records := r.release.Records
		sent = r.follow(before, &records[len(records)-1])
	}
	sent.Sum = sum
	r.accounts[outermost.trace].Sent[name] = sent
	return nil
}

// follow gives a record the key under which its call was released before, if it was. An outer span may not have been
// there then, and with that span's key the call would count twice.
func (r *releaser) follow(before sentCall, later *record.Record) sentCall {
	hasArguments := later.Arguments != ""
	if before.Slot != 0 {
		later.Time = before.Time // a record from much earlier would be taken for another call
	}
	switch {
	case before.Slot == 0:
		r.newCalls++
	case !before.HasArguments:
		later.Corrects(before.Slot, later.Key)
	default:
		later.Corrects(before.Slot, before.Key)
		if !hasArguments {
			r.out.Doubt(otherArgumentsDoubt)
		}
	}
	return sentCall{
		Slot: later.Slot, Key: later.Key, Time: later.Time, HasArguments: hasArguments || before.HasArguments,
	}
}

// sentSightings names the sightings of a call that have been released as calls, from the outside in.
func (r *releaser) sentSightings(outermost *node) (names []uint64) {
	sent := r.traces[outermost.trace].sent
	if len(sent) == 0 {
		return nil
	}
	for n := range r.sightings(outermost) {
		name := r.spanName(n)
		if n.layer != modelRequest && sent[name].Slot != 0 && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// spanName tells a span from the others of its trace, by its content if it has no id.
func (r *releaser) spanName(n *node) uint64 {
	if n.id != 0 {
		return n.id
	}
	text, _ := r.texts.get(n.offset, n.length) // it is in memory
	return xxh3.HashString(text)
}

// sum is a hash of what later spans can change in a call.
func (r *releaser) sum(outermost *node) uint64 {
	var sightings []uint64
	for n := range r.sightings(outermost) {
		sightings = append(sightings, n.id^n.arguments)
	}
	for _, turn := range r.turns[outermost].all() {
		sightings = append(sightings, turn.id)
	}
	for _, words := range r.words[outermost] {
		sightings = append(sightings, words.callID)
	}
	slices.Sort(sightings)
	return xxh3.Hash(fmt.Appendf(nil, "%v %q %q %q %v", slices.Compact(sightings),
		r.names[outermost.session], r.names[outermost.agent], r.names[outermost.tool],
		outermost.sampled || r.sampled[outermost.session]))
}
