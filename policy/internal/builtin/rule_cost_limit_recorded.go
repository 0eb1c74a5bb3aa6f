package builtin

import (
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"slices"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

const (
	recordedSetting = "counts: recorded"

	noCost        = "neither the call nor its turn has a recorded cost_usd"
	noEarlierCost = "an earlier call of the session has no recorded cost_usd"
)

// recordedBudget is a cost_limit that spends what a session's calls and turns were recorded to cost.
type recordedBudget struct{ MaxUSD float64 }

func (*recordedBudget) needs() engine.Needs { return engine.Needs{Session: true, Costs: true} }

func (b *recordedBudget) bind(r *reader) check {
	denied, limit := finding{codes: []string{"BUDGET_EXCEEDED"}}, billionths(b.MaxUSD)
	return func(state engine.State) finding {
		session := spendingOf(state.Own)
		turn, _ := toolcall.TurnsIn(r.call.Extra)
		switch {
		case session.total+session.unbooked(turn) >= limit: // the turn that asks for a call has been paid for
			return denied
		case r.call.Session == "":
			return finding{unknown: noSession}
		case r.call.Sampled:
			return finding{unknown: sampled}
		case lacksCost(r.call, turn):
			return finding{unknown: noCost}
		case session.incomplete:
			return finding{unknown: noEarlierCost}
		}
		return finding{}
	}
}

func (b *recordedBudget) reads(call *toolcall.Call, _ *mask.Masker) string {
	turn, _ := toolcall.TurnsIn(call.Extra)
	return fmt.Sprintf("the recorded cost so far, $%v of $%v", new(spending).unbooked(turn)/1e9, b.MaxUSD)
}

func (b *recordedBudget) phrases() []string {
	return []string{fmt.Sprintf("limit $%v", b.MaxUSD), recordedSetting}
}

func (*recordedBudget) beyondAG2(*Policy) []string { return []string{recordedSetting} }

// ag2Arguments is never asked, since the export refuses the setting. It tells that TealTiger has the rule's type.
func (*recordedBudget) ag2Arguments() []string { return nil }

func (b *recordedBudget) hides(id string, later *rule) (problems []string, wholly bool) {
	if other, ok := later.Options.(*recordedBudget); ok && other.MaxUSD >= b.MaxUSD {
		return []string{"hidden: " + id + " is reached first"}, false
	}
	return nil, false
}

// billionths are whole numbers, so that ten costs of 0.1 use up a budget of 1.
func billionths(dollars float64) float64 { return math.Round(dollars * 1e9) }

func lacksCost(call *toolcall.Call, turn *toolcall.Turn) bool {
	return call.CostUSD == nil && (turn == nil || turn.CostUSD == nil)
}

// spending is what a session was recorded to cost so far.
type spending struct {
	// total is in billionths of a dollar.
	total float64
	// incomplete says that a call ran whose cost is not known, so that total may be too low.
	incomplete bool
	// turns has the hashes of the ids of the turns in total.
	turns map[int64]bool
}

// spendingOf finds or starts a session's spending.
func spendingOf(m *engine.Memory) *spending {
	h := recollectionOf(m)
	if h.spending == nil {
		h.spending = &spending{turns: map[int64]bool{}}
	}
	return h.spending
}

func turnKey(turn *toolcall.Turn) int64 {
	hash := fnv.New64a()
	hash.Write([]byte(turn.ID))
	return int64(hash.Sum64())
}

// unbooked is what a turn, which may be nil, would add to the total.
func (s *spending) unbooked(turn *toolcall.Turn) float64 {
	if turn == nil || turn.CostUSD == nil || s.turns[turnKey(turn)] {
		return 0
	}
	return billionths(*turn.CostUSD)
}

func (s *spending) bookTurn(turn *toolcall.Turn) {
	cost := s.unbooked(turn)
	s.total += cost
	if cost > 0 && turn.ID != "" { // without an id, nothing says that two turns are one
		s.turns[turnKey(turn)] = true
	}
}

// book adds the turns that are recorded with a call, and the call's own cost if it runs.
func (s *spending) book(call *toolcall.Call, runs bool) {
	turn, others := toolcall.TurnsIn(call.Extra)
	s.bookTurn(turn)
	for i := range others {
		s.bookTurn(&others[i])
	}
	if !runs {
		return
	}
	if call.CostUSD != nil {
		s.total += billionths(*call.CostUSD)
	}
	s.incomplete = s.incomplete || lacksCost(call, turn)
}

func (s *spending) appendTo(out []byte) []byte {
	var incomplete int64
	if s.incomplete {
		incomplete = 1
	}
	out = record.AppendInts(out, int64(math.Float64bits(s.total)), incomplete, int64(len(s.turns)))
	return record.AppendInts(out, slices.Sorted(maps.Keys(s.turns))...)
}

func (s *spending) read(in *record.Cursor) {
	s.total = math.Float64frombits(uint64(in.Int()))
	s.incomplete = in.Int() != 0
	s.turns = map[int64]bool{}
	for turns := in.Int(); turns > 0 && in.Err() == nil; turns-- {
		s.turns[in.Int()] = true
	}
}
