package running

import (
	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/toolcall"
)

func (w *writer) turns(turns *decided.Turns) {
	w.bools(turns != nil)
	if turns == nil {
		return
	}
	w.bools(turns.Own != nil)
	if turns.Own != nil {
		w.turn(turns.Own)
	}
	w.ints(int64(len(turns.Others)))
	for i := range turns.Others {
		w.turn(&turns.Others[i])
	}
}

func (w *writer) turn(t *toolcall.Turn) {
	w.texts(t.ID, t.Model)
	w.ints(t.InputTokens, t.CacheReadTokens, t.CacheWriteTokens, t.OutputTokens)
	w.floats(t.DurationMS)
	w.maybeFloats(t.CostUSD)
}

func (r *reader) turns() *decided.Turns {
	if !r.bool() {
		return nil
	}
	turns := new(decided.Turns)
	if r.bool() {
		turns.Own = new(r.turn())
	}
	for range r.int() {
		turns.Others = append(turns.Others, r.turn())
	}
	return turns
}

func (r *reader) turn() toolcall.Turn {
	return toolcall.Turn{
		ID: r.text(), Model: r.text(),
		InputTokens: r.int(), CacheReadTokens: r.int(), CacheWriteTokens: r.int(), OutputTokens: r.int(),
		DurationMS: r.float(), CostUSD: r.maybeFloat(),
	}
}
