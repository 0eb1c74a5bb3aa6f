package described

import (
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// A turn says where an object has an answer of the model. The calls inside the object are the turn's.
type turn struct {
	when                   condition
	id, model, usage, cost path
	// late, if set, holds if the object was written after its calls had run, so that its time is not the answer's.
	late condition
}

// readTurn allows for an answer that is written again as it gains its usage and its calls.
func (r *reading) readTurn(t *turn, object gjson.Result, here scope) *reader.Turn {
	id := t.id.text(object)
	if id == "" || !t.when(object) {
		return nil
	}
	key := [2]string{here.session, id}
	found := r.modelTurns[key]
	if found == nil {
		found = r.queue.NewTurn(cmp.Or(here.session, r.unnamed), here.agent, id)
		r.modelTurns[key] = found
		if t.late == nil || !t.late(object) {
			found.Lasted(r.lastTime, here.time)
		}
	}
	found.Model = cmp.Or(t.model.text(object), found.Model)
	found.CostUSD = cmp.Or(message.Dollars(t.cost.in(object)), found.CostUSD)
	message.UsageOf(t.usage.in(object)).Raise(&found.Turn)
	return found
}

func (r *reading) noteTime(at time.Time) {
	if at.After(r.lastTime) {
		r.lastTime = at
	}
}
