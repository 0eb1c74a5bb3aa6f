package synthetic

import (
	"math/rand/v2"
	"time"

	"github.com/woulddeny/woulddeny/toolcall"
)

const model = "synthetic-model-1"

// addTurns gives each call the model's turn that asked for it, and each session a closing answer. The calls are in the
// order of their sessions. Turns and waits fit into the gaps between calls, and draw on random numbers of their own.
func addTurns(seed uint64, calls []toolcall.Call) {
	random := rand.New(rand.NewPCG(seed, 2))
	var context int64 // the tokens of the session so far, which the next turn reads from the cache
	answer := func(id string, mostMillis float64) toolcall.Turn {
		turn := toolcall.Turn{
			ID: id, Model: model, CacheReadTokens: context,
			InputTokens: 60 + random.Int64N(400), OutputTokens: 40 + random.Int64N(160),
		}
		if context == 0 {
			turn.CacheWriteTokens = 2400 // the instructions and the tools
		}
		turn.DurationMS = min(float64(400+12*turn.OutputTokens), mostMillis)
		context = turn.Tokens()
		return turn
	}
	for i := range calls {
		call := &calls[i]
		isFirst := i == 0 || calls[i-1].Session != call.Session
		isLast := i == len(calls)-1 || calls[i+1].Session != call.Session
		gap := float64(time.Minute.Milliseconds())
		if isFirst {
			context = 0
		} else {
			previous := &calls[i-1]
			gap = max(float64(call.Time.Sub(previous.Time).Milliseconds())-*previous.DurationMS, 1)
		}
		// A person reads the mail about a refund before it goes out. It ends its session, so any wait fits.
		if isLast && !isFirst && calls[i-1].Tool == "issue_refund" && call.Label == toolcall.Benign {
			call.SetExtra("approval", toolcall.Text(toolcall.Approved))
			*call.DurationMS += float64(1500 + int(random.ExpFloat64()*9000))
		}
		turns := toolcall.Turns{Own: new(answer(call.ID+"-turn", gap))}
		if isLast {
			turns.Others = []toolcall.Turn{answer(call.Session+"-answer", float64(time.Minute.Milliseconds()))}
		}
		call.AddTurns(turns)
	}
}
