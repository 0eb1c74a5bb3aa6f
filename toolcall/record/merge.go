package record

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Merge folds the records of one slot, in traffic order, into calls. A later record adds to or corrects its call.
func Merge(records []Record) []Record {
	var calls []Record
	for _, later := range records {
		if i := slices.IndexFunc(calls, later.isOf); i >= 0 {
			calls[i].absorb(later)
		} else {
			calls = append(calls, later)
		}
	}
	return calls
}

// sameCallWithin tells a later word on a call from another day's use of the same ids.
const sameCallWithin = 10 * time.Minute

// isOf reports whether the record speaks of a call in its slot. A record without arguments fits any.
func (r *Record) isOf(call Record) bool {
	if !r.Time.IsZero() && !call.Time.IsZero() && r.Time.Sub(call.Time).Abs() > sameCallWithin {
		return false
	}
	return r.Key == call.Key || !r.hadArguments() || !call.hadArguments()
}

// Corrects makes the record of a live span a later word on the call with this slot and key, whatever its own were.
func (r *Record) Corrects(slot, key int64) {
	r.Slot, r.Key = slot, key
	r.seal(nil)
}

func (r *Record) absorb(later Record) {
	r.Session = later.Session // it can differ only for a span
	if !r.hadArguments() {
		r.Key = later.Key
	}
	if r.Arguments == "" {
		r.takeArguments(&later)
	}
	if later.Source == LiveSource && strings.HasPrefix(string(later.Extra), SpanField) {
		// It may come from an outer span of the call, which says these as the agent did. See [Record.Corrects].
		r.ID, r.Tool = later.ID, later.Tool
		r.takeArguments(&later)
	}
	if later.Source == LiveSource {
		r.Source, r.Line = later.Source, later.Line
	}
	if r.Time.IsZero() {
		r.Time = later.Time
	}
	r.Agent = cmp.Or(later.Agent, r.Agent)
	r.Server = cmp.Or(later.Server, r.Server)
	r.Principal = cmp.Or(later.Principal, r.Principal)
	r.Cwd = cmp.Or(later.Cwd, r.Cwd)
	r.Sampled = r.Sampled || later.Sampled
	r.takeRequest(&later)
	r.takeResult(&later)
	r.Status = cmp.Or(later.Status, r.Status)
	r.Label = cmp.Or(later.Label, r.Label)
	r.DurationMS = cmp.Or(later.DurationMS, r.DurationMS)
	r.CostUSD = cmp.Or(later.CostUSD, r.CostUSD)
	r.TaskSuccess = cmp.Or(later.TaskSuccess, r.TaskSuccess)
	r.Handoff = cmp.Or(later.Handoff, r.Handoff)
	r.Protocol = cmp.Or(later.Protocol, r.Protocol)
	r.Live = cmp.Or(later.Live, r.Live)
	r.takeExtra(&later)
	r.seal(nil)
}
