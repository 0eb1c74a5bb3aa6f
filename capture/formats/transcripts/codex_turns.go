package transcripts

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// codexTurns pairs the model's items with the token_count events that say what they took. What Codex itself calls a
// turn is longer: all the work on one request of the user's.
//
// The event follows its items, or in some versions stands before them. It is repeated whenever the rate limits are.
type codexTurns struct {
	queue *reader.Queue
	model string
	// total is the thread's running total at the latest event.
	total message.Usage
	// asked is when the model last got something to answer, and since is that time for the open turn.
	asked, since time.Time
	// open takes the model's items. It is nil between turns.
	open *reader.Turn
	// interrupted says that a message or a compaction has come since the open turn's last item.
	interrupted bool
	// script is the latest turn that started a script, whose calls are its calls too.
	script *reader.Turn
}

func (t *codexTurns) follow(here row, kind string, payload gjson.Result) {
	switch kind {
	case "turn_context":
		t.model = strings.Clone(payload.Get("model").Str)
	case "compacted":
		t.asked, t.interrupted = here.at, true
	case "event_msg":
		if payload.Get("type").Str == "token_count" {
			t.count(here, payload.Get("info"))
		}
	case "response_item":
		switch item := payload.Get("type").Str; {
		case strings.HasSuffix(item, "_output"):
			t.asked = here.at
		case item == "message" && payload.Get("role").Str != "assistant":
			t.asked, t.interrupted = here.at, true
		case item == "message", item == "reasoning", strings.HasSuffix(item, "_call"):
			t.answer(here)
		}
	}
}

func (t *codexTurns) start(here row) {
	t.open = t.queue.NewTurn(here.session, here.agent, "")
	t.since, t.asked, t.interrupted = t.asked, time.Time{}, false
}

// answer takes an item of the model's.
func (t *codexTurns) answer(here row) {
	if t.open == nil || t.interrupted {
		t.start(here)
	}
	if !t.isCounted() { // items that follow their event were written after their tools had run
		t.open.Lasted(t.since, here.at)
	}
}

func (t *codexTurns) isCounted() bool { return t.open.ID != "" }

func (t *codexTurns) count(here row, info gjson.Result) {
	before, total := t.total, message.UsageOf(info.Get("total_token_usage"))
	if total == before || total == (message.Usage{}) {
		return
	}
	t.total = total
	last := message.UsageOf(info.Get("last_token_usage"))
	hasItems := t.open != nil && !t.isCounted()
	if !hasItems {
		if before == (message.Usage{}) && last != total {
			return // a fork repeats the count that it has inherited
		}
		t.start(here)
		t.open.Lasted(t.since, here.at)
	}
	// Neither a line nor a time would be the same in a fork's copy.
	t.open.ID = reader.TurnID(xxh3.Hash(fmt.Append(nil, here.session, total, last)))
	t.open.Model = t.model
	last.Raise(&t.open.Turn)
	if hasItems {
		t.open = nil
	}
}
