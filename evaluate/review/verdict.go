package review

import (
	"encoding/json"
	"iter"
	"slices"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/internal/metrics"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/store"
)

// lazyTally is the tally, which catches up with the labels only when a result is wanted.
type lazyTally struct {
	tally *metrics.Tally
	// counted has each call's label as the tally knows it.
	counted []decided.Label
	// brief and full are nil while they are out of date.
	brief, full *report.Result
}

// quickCalls is how many calls can be counted again within a click.
const quickCalls = 20_000

// sessions yields where each session starts and ends among the calls.
func (v *Review) sessions() iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for start, end := 0, 1; start < len(v.calls); end++ {
			if end < len(v.calls) && v.calls[end].Session == v.calls[start].Session {
				continue
			}
			if !yield(start, end) {
				return
			}
			start = end
		}
	}
}

// relabelled finds the sessions that the tally has with other labels, and counts their calls.
func (v *Review) relabelled() (spans [][2]int, calls int) {
	for start, end := range v.sessions() {
		for i := start; i < end; i++ {
			if v.calls[i].Label != v.lazy.counted[i] {
				spans, calls = append(spans, [2]int{start, end}), calls+end-start
				break
			}
		}
	}
	return spans, calls
}

// Ready reports whether Result will answer at once.
func (v *Review) Ready() bool {
	if v.lazy.brief != nil {
		return true
	}
	if v.once {
		return len(v.calls) <= quickCalls
	}
	_, calls := v.relabelled()
	return calls <= quickCalls
}

// takeSavedResult spares a review for one use the counting, if the run's saved report is current.
func (v *Review) takeSavedResult(s *store.Store) error {
	if !v.once || v.run.Live {
		return nil
	}
	saved, err := s.Report(v.run, v.revision)
	if err != nil || saved == "" {
		return err
	}
	v.lazy.brief = new(report.Result)
	return json.Unmarshal([]byte(saved), v.lazy.brief)
}

func (v *Review) catchUp() *metrics.Tally {
	if v.once { // a tally from which no session can be taken out is a third of the work
		tally := metrics.NewTally(v.run, metrics.Options{Masker: v.masker})
		var c decided.Call
		for i := range v.calls {
			v.calls[i].Unpack(&c)
			tally.Add(&c)
		}
		return tally
	}
	if tally := v.lazy.tally; tally != nil {
		// Taking a session out and putting it in again is twice the work of counting it.
		if spans, calls := v.relabelled(); calls < len(v.calls)/2 {
			for _, span := range spans {
				v.replace(span[0], span[1])
			}
		} else {
			v.lazy.tally = nil
		}
	}
	if v.lazy.tally == nil || !v.lazy.tally.Exact() {
		v.countAfresh()
	}
	return v.lazy.tally
}

func (v *Review) replace(start, end int) {
	now := v.unpacked(nil, start, end)
	before := slices.Clone(now)
	for i := range before {
		before[i].Label, v.lazy.counted[start+i] = v.lazy.counted[start+i], before[i].Label
	}
	v.lazy.tally.Replace(before, now)
}

// unpacked gives the calls from start to end, in the room of an earlier list.
func (v *Review) unpacked(room []decided.Call, start, end int) []decided.Call {
	calls := slices.Grow(room[:0], end-start)[:end-start]
	for i := range calls {
		v.calls[start+i].Unpack(&calls[i])
	}
	return calls
}

func (v *Review) countAfresh() {
	v.lazy.tally = metrics.NewTally(v.run, metrics.Options{Masker: v.masker})
	v.lazy.counted = slices.Grow(v.lazy.counted[:0], len(v.calls))
	var session []decided.Call
	for start, end := range v.sessions() {
		session = v.unpacked(session, start, end)
		v.lazy.tally.Replace(nil, session)
	}
	for i := range v.calls {
		v.lazy.counted = append(v.lazy.counted, v.calls[i].Label)
	}
}

// Result is the verdict with the current labels, without breakdowns or examples. A review knows nothing of a live
// run's later calls, so it gives such a run no go: ask the folder for that verdict.
func (v *Review) Result() *report.Result {
	if v.lazy.brief == nil {
		v.lazy.brief = v.unlessLive(v.catchUp().Brief(v.remarks))
	}
	return v.lazy.brief
}

// Report is Result with its breakdowns.
func (v *Review) Report() *report.Result {
	if v.lazy.full == nil {
		v.lazy.full = v.unlessLive(v.catchUp().Result(v.remarks))
	}
	return v.lazy.full
}

// Candidate is the judgement of the candidate under review.
func (v *Review) Candidate() report.Candidate {
	name, candidates := v.run.Subjects[v.subject].Name, v.Result().Candidates
	return candidates[slices.IndexFunc(candidates, func(c report.Candidate) bool { return c.Name == name })]
}

func (v *Review) unlessLive(result *report.Result) *report.Result {
	if !v.run.Live {
		return result
	}
	return report.Standing(result, []string{"this is a live run as it was when its review was opened"}, nil)
}
