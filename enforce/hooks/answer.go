package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/capture/formats/transcripts"
	"github.com/woulddeny/woulddeny/enforce/desk"
	"github.com/woulddeny/woulddeny/toolcall"
)

// What `woulddeny hook` and serve tell each other beside the events.
const (
	// IDHeader names an event, so that one which is sent again from the spool counts once.
	IDHeader = "Woulddeny-Event"
	// ClockHeader comes with spooled events. It has the sender's time, which may be wrong.
	ClockHeader = "Woulddeny-Clock"
	// EnforcementHeader is on every answer, and has the agent's [desk.Enforcement].
	EnforcementHeader = "Woulddeny-Enforcement"
)

// answerWithin is less than any timeout in the settings, since an agent runs a call whose hook has timed out.
const answerWithin = 1800 * time.Millisecond

// A Hook is an agent's hook as serve sees it.
type Hook struct {
	*Agent
	Desk *desk.Desk
	// Team, if set, is recorded as the agent.
	Team string
}

// RecordedAs is the agent of the hook's calls.
func (h Hook) RecordedAs() string { return cmp.Or(h.Team, h.Recorded) }

// Answer takes an event as it happens. The id may be empty. An error is for [Hook.Unreadable].
func (h Hook) Answer(ctx context.Context, text, id string) (string, error) {
	event, err := h.parse(text, id)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	switch event.Kind {
	case transcripts.HookBefore:
		question := desk.Question{Call: event.Calls[0], Asking: desk.Nobody, WillEnd: true}
		if h.asks {
			question.Asking = desk.Caller
		}
		return h.Before(h.Desk.Decide(ctx, question)), nil
	case transcripts.HookAfter:
		if redacted, why := h.Desk.Conclude(ctx, desk.Ending{Call: event.Calls[0]}); redacted != "" || why != "" {
			return encode(h.screen(&event, redacted, why)), nil
		}
	default:
		h.note(ctx, &event)
	}
	return Nothing, nil
}

// Unreadable counts an event as a lost call. It gives a denial if a call might have been stopped, or its result
// withheld. The text may be only its start, or empty.
func (h Hook) Unreadable(text string, why error) (denial string, denied bool) {
	if event := transcripts.SkimHookEvent(text); event.Kind == transcripts.HookAfter {
		reason := h.Desk.UnreadableResult(h.RecordedAs(), why)
		return encode(h.screen(&event, "", reason)), reason != ""
	}
	answer := h.Desk.Unreadable(toolcall.Call{Agent: h.RecordedAs()}, why)
	return h.Before(answer), answer.Action == toolcall.Deny
}

func (h Hook) parse(text, id string) (transcripts.HookEvent, error) {
	event, err := transcripts.ParseHookEvent(text)
	for i := range event.Calls {
		event.Calls[i].Agent = h.RecordedAs()
	}
	if err == nil && event.Kind == transcripts.HookBefore {
		event.Calls[0].ID = cmp.Or(event.Calls[0].ID, id)
	}
	return event, err
}

// note takes an event on which no answer has a bearing.
func (h Hook) note(ctx context.Context, event *transcripts.HookEvent) {
	switch event.Kind {
	case transcripts.HookPrompt:
		h.Desk.EndTurn(event.Session) // a turn that the person broke off has had no other end
		h.Desk.Request(event.Session, event.Prompt)
	case transcripts.HookBefore:
		h.Desk.Note(event.Calls[0])
	case transcripts.HookAsking:
		h.Desk.Prompted(event.Calls[0])
	case transcripts.HookAfter, transcripts.HookBatch:
		for _, call := range event.Calls {
			h.Desk.Conclude(ctx, desk.Ending{Call: call, Late: true, IfKnown: event.Kind == transcripts.HookBatch})
		}
	case transcripts.HookTurnEnd:
		h.Desk.EndTurn(event.Session)
	}
}

// spooled is a line of the spool. `woulddeny check` reads such lines as a log of hook events.
type spooled struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	// Denied says that the hook stopped the call, since serve was away.
	Denied bool            `json:"denied,omitempty"`
	Event  json.RawMessage `json:"event"`
	// Dropped stands alone, for events that did not fit.
	Dropped int `json:"dropped,omitempty"`
}

// Backlog takes spooled events, whose sender's clock is behind by that much. It returns once they are recorded.
func (h Hook) Backlog(ctx context.Context, lines string, behind time.Duration) error {
	for text := range strings.Lines(lines) {
		var line spooled
		if json.Unmarshal([]byte(text), &line) == nil && line.Dropped > 0 {
			h.Desk.Lose(min(line.Dropped, math.MaxInt32), "a hook's spool was full")
			continue
		}
		event, err := h.parse(string(line.Event), line.ID)
		if err != nil {
			h.Desk.Lose(1, "a spooled hook event cannot be read: "+err.Error())
			continue
		}
		for i := range event.Calls {
			event.Calls[i].Time = line.Time.Add(behind).UTC()
		}
		h.note(ctx, &event)
		if line.Denied && event.Kind == transcripts.HookBefore {
			event.Calls[0].Status = toolcall.StatusBlocked
			h.Desk.Conclude(ctx, desk.Ending{Call: event.Calls[0], Late: true})
		}
	}
	return h.Desk.Flush(ctx)
}
