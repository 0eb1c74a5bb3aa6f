package console

import (
	"cmp"
	"context"
	"errors"

	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall"
)

type heldData struct {
	// Leads has, for each of the page's held calls, the stored calls that came before it in its session.
	Leads []report.Lead
	Ended []rollout.Held
}

func (h *Handler) heldView(ctx context.Context, p *page) (any, error) {
	if h.Live == nil {
		return nil, onlyInServe
	}
	var moments []evaluate.Moment
	for _, held := range p.Held {
		moments = append(moments, evaluate.Moment{Session: held.SessionKey, Time: held.Made})
	}
	const latestCalls = 10
	leads, leadsErr := h.Folder.CallsBefore(ctx, moments, latestCalls)
	ended, endedErr := h.Live.Rollouts.Ended(ctx)
	return heldData{Leads: leads, Ended: ended}, errors.Join(leadsErr, endedErr)
}

// statusInWords is empty for a call that went well, or whose end is unknown.
func statusInWords(status string) string {
	switch status {
	case toolcall.StatusBlocked:
		return "blocked, did not run"
	case toolcall.StatusHeld:
		return "refused, did not run"
	case toolcall.StatusCancelled:
		return "cancelled"
	case toolcall.StatusToolError, toolcall.StatusProtocolError:
		return "failed"
	}
	return ""
}

func (h *Handler) decideHeld(ctx context.Context, f form) (outcome, error) {
	by, err := f.author()
	if err != nil {
		return outcome{}, err
	}
	approve := f.Get("answer") == "approve"
	done := outcome{Notice: "Refused the call."}
	if approve {
		done.Notice = "Approved the call."
	}
	return done, h.Live.Rollouts.Decide(ctx, f.Get("id"), approve, by)
}

func (h *Handler) revealHeld(ctx context.Context, f form) (outcome, error) {
	arguments, err := h.Live.Rollouts.Reveal(ctx, f.Get("id"))
	return outcome{Text: human.Printable(cmp.Or(arguments, "The call has no arguments."))}, err
}
