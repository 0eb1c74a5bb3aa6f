package learn

import (
	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/text/destination"
	"github.com/woulddeny/woulddeny/policy/origin"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// ledgers follows the latest sessions. One that comes back after it was dropped starts anew, and its values are then
// listed where a field would have done.
type ledgers struct {
	recent, older map[int64]*origin.Ledger
	bytes         int
}

// ledgerBytes of text make the recent ledgers the older ones.
const ledgerBytes = 32 << 20

func (all *ledgers) of(r *record.Record) *origin.Ledger {
	const perCall = 200
	all.bytes += len(r.UserRequest) + len(r.Arguments) + len(r.Result) + perCall
	if all.recent == nil || all.bytes > ledgerBytes {
		all.recent, all.older, all.bytes = map[int64]*origin.Ledger{}, all.recent, 0
	}
	session := r.Group()
	if all.recent[session] == nil {
		all.recent[session] = all.older[session]
	}
	if all.recent[session] == nil {
		all.recent[session] = new(origin.Ledger)
	}
	return all.recent[session]
}

// A traced value has what would vouch for it.
type traced struct {
	origin.Value
	requested bool
	fields    []origin.Place
}

// A tracer looks up one call's values. Its ledger is nil if the call has no session, or only a sample of one.
type tracer struct{ ledger *origin.Ledger }

func tracerOf(ledger *origin.Ledger, call *toolcall.Call) tracer {
	if call.Session == "" || call.Sampled {
		return tracer{}
	}
	return tracer{ledger}
}

func (t tracer) trace(v origin.Value) traced {
	if t.ledger == nil {
		return traced{Value: v}
	}
	return traced{Value: v, requested: t.ledger.Requested(v), fields: t.ledger.Fields(v)}
}

// destinations are those that either type of rule would find in a text.
func (t tracer) destinations(path, text string) (all []traced) {
	seen := map[string]bool{}
	add := func(v origin.Value) {
		if !seen[v.Text] {
			seen[v.Text] = true
			all = append(all, t.trace(v))
		}
	}
	origin.Destinations(path, text, add)
	destination.Find(text, func(kind destination.Kind, written string) {
		add(origin.Value{Path: path, Kind: kind, Text: destination.Normal(kind, written), Written: written})
	})
	return all
}

func (t tracer) recipients(path, text string) (all []traced) {
	origin.Recipients(path, text, func(v origin.Value) { all = append(all, t.trace(v)) })
	return all
}

// quoted gives an argument that is no destination, if an earlier result has it in free text.
func (t tracer) quoted(path string, leaf jsontree.Value) *traced {
	v, ok := origin.Quotable(path, leaf)
	if !ok || t.ledger == nil {
		return nil
	}
	if _, isQuoted := t.ledger.Quote(v); !isQuoted {
		return nil
	}
	return new(t.trace(v))
}
