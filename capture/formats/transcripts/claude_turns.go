package transcripts

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// claudeTurns gathers the rows of each of the model's messages into one turn. Every row repeats the usage so far.
type claudeTurns struct {
	queue *reader.Queue
	byID  map[[2]string]*reader.Turn // by session and message
	// clocks has one for the main agent and for each sub-agent, since these run at the same time.
	clocks map[string]*turnClock
}

// A turnClock times one agent's turns, each from the row that it answers to its own last row.
type turnClock struct {
	// asked is when the model last got something to answer. It is zero once an answer has begun.
	asked time.Time
	// running is the latest turn, which started at since.
	running *reader.Turn
	since   time.Time
}

func (t *claudeTurns) clock(agentID string) *turnClock {
	clock := t.clocks[agentID]
	if clock == nil {
		clock = &turnClock{}
		t.clocks[strings.Clone(agentID)] = clock
	}
	return clock
}

// ask notes a row that the model will answer. A result may come while the message that called for it is still
// being written, but a prompt ends that message.
func (t *claudeTurns) ask(r claudeRow, isPrompt bool) {
	clock := t.clock(r.agentID)
	if r.at.After(clock.asked) {
		clock.asked = r.at
	}
	if isPrompt {
		clock.running = nil
	}
}

// answer takes a row of the model's, and gives its turn. That is nil if the row has no usage.
func (t *claudeTurns) answer(r claudeRow) *reader.Turn {
	var id, model string
	var usage gjson.Result
	r.message.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "id":
			id = value.Str
		case "model":
			model = value.Str
		case "usage":
			usage = value
		}
		return true
	})
	id = cmp.Or(id, r.uuid)
	if id == "" || !usage.IsObject() {
		return nil
	}
	clock := t.clock(r.agentID)
	turn := t.byID[[2]string{r.session, id}]
	switch {
	case turn == nil:
		turn = t.queue.NewTurn(r.session, r.agent, id)
		turn.Model = strings.Clone(model)
		t.byID[[2]string{strings.Clone(r.session), turn.ID}] = turn
		*clock = turnClock{running: turn, since: clock.asked}
	case turn != clock.running:
		clock.running = nil // a resumed session writes its rows again, with new times
	}
	message.AnthropicUsage(usage).Raise(&turn.Turn)
	turn.CostUSD = cmp.Or(message.Dollars(r.cost), turn.CostUSD)
	if turn == clock.running {
		turn.Lasted(clock.since, r.at)
	}
	return turn
}
