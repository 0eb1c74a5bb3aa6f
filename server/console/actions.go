package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/review"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/server/webguard"
)

// A form is what a page sent, and who sent it.
type form struct {
	url.Values
	person webguard.Person
}

// An outcome is a Notice of what was done, or a Text to show.
type outcome struct {
	Notice string `json:"notice,omitempty"`
	Text   string `json:"text,omitempty"`
	// Warning takes the place of the notice, and stays on the screen. GoTo is the page to show next.
	Warning string `json:"warning,omitempty"`
	GoTo    string `json:"goTo,omitempty"`
}

type action func(*Handler, context.Context, form) (outcome, error)

var actions = map[string]struct {
	role webguard.Role
	do   action
}{
	"label":       {webguard.Reviewer, inReview((*Handler).label)},
	"undo":        {webguard.Reviewer, inReview((*Handler).undo)},
	"sample":      {webguard.Reviewer, inReview((*Handler).sample)},
	"reveal":      {webguard.Reviewer, inReview((*Handler).reveal)},
	"accept":      {webguard.Approver, (*Handler).accept},
	"withdraw":    {webguard.Approver, (*Handler).withdraw},
	"rollout":     {webguard.Approver, inServe((*Handler).changeRollout)},
	"decide":      {webguard.Approver, inServe((*Handler).decideHeld)},
	"reveal-held": {webguard.Approver, inServe((*Handler).revealHeld)},
}

func (h *Handler) acting(do action) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, largestRequest)
		if err := r.ParseForm(); err != nil {
			webguard.Fail(w, http.StatusBadRequest, err)
			return
		}
		done, err := do(h, r.Context(), form{Values: r.PostForm, person: webguard.PersonOf(r)})
		if err != nil {
			webguard.Fail(w, http.StatusConflict, err)
			return
		}
		webguard.JSON(w, http.StatusOK, done)
	})
}

// sourceOf is what a label or an acceptance says of who gave it.
func (h *Handler) sourceOf(person webguard.Person) string {
	switch {
	case person.Verified:
		return person.Name + " (verified)"
	case person.Name != "":
		return person.Name + " (unverified)"
	}
	return h.Source
}

func inReview(do func(*Handler, context.Context, form, *review.Review) (outcome, error)) action {
	return func(h *Handler, ctx context.Context, f form) (done outcome, err error) {
		if f.Get("run") == "" {
			return done, errors.New("the form names no run")
		}
		filter, filterErr := filterOf(f.Values, f.person)
		r, runErr := h.Folder.PolicyRun(ctx, f.Get("run"))
		if err := errors.Join(filterErr, runErr); err != nil {
			return done, err
		}
		err = h.withReview(ctx, r, place{candidate: f.Get("candidate")}, filter, func(v *review.Review) error {
			done, err = do(h, ctx, f, v)
			return err
		})
		return done, err
	}
}

func (h *Handler) label(ctx context.Context, f form, v *review.Review) (outcome, error) {
	order := review.Order{Label: f.Get("label"), Source: h.sourceOf(f.person), Key: f.Get("call")}
	if order.Key == "" {
		order.Group, order.Seen = f.Get("group"), cmp.Or(f.Get("seen"), "nothing")
	}
	receipt, err := v.Label(ctx, order)
	return outcome{Notice: fmt.Sprintf("Labelled %s %s.", human.Count(receipt.Calls, "call"), order.Label)}, err
}

// undo goes by a batch's time too, since the number of one that was undone is used again.
func (*Handler) undo(ctx context.Context, f form, v *review.Review) (outcome, error) {
	const lookedAt = 1000
	batches, err := v.Batches(ctx, lookedAt)
	if err != nil {
		return outcome{}, err
	}
	at := slices.IndexFunc(batches, func(b store.Batch) bool { return b.ID() == f.Get("batch") })
	if at < 0 {
		return outcome{}, errors.New("those labels have already been undone")
	}
	_, err = v.Undo(ctx, batches[at].Number)
	return outcome{Notice: "Took back " + human.Count(batches[at].Calls, "label") + "."}, err
}

func (*Handler) sample(ctx context.Context, f form, v *review.Review) (outcome, error) {
	size, _ := strconv.Atoi(f.Get("size")) // Draw refuses 0
	return outcome{Notice: "Drew " + human.Count(size, "call") + " at random."}, v.Draw(ctx, f.Get("group"), size)
}

func (*Handler) reveal(ctx context.Context, f form, v *review.Review) (outcome, error) {
	calls, err := v.Reveal(ctx, f.Get("call"))
	if err != nil || len(calls) == 0 {
		return outcome{}, cmp.Or(err, errors.New("the call has been pruned"))
	}
	text := cmp.Or(calls[0].Arguments, "No arguments were recorded.")
	if calls[0].Cut {
		text += " (cut here; woulddeny query --reveal gives the rest)"
	}
	return outcome{Text: human.Printable(text)}, nil
}

func (f form) reason() (string, error) {
	if why := strings.TrimSpace(f.Get("why")); why != "" {
		return why, nil
	}
	return "", errors.New("give a reason")
}

func (h *Handler) accept(ctx context.Context, f form) (outcome, error) {
	why, err := f.reason()
	if err != nil {
		return outcome{}, err
	}
	if f.Get("id") == "" {
		return outcome{}, errors.New("name the finding")
	}
	a := run.Acceptance{ID: f.Get("id"), Who: h.sourceOf(f.person), Why: why, Time: time.Now()}
	err = h.Folder.With(ctx, func(s *store.Store) error { return s.Accept(a) })
	return outcome{Notice: "Accepted " + a.ID + "."}, err
}

func (h *Handler) withdraw(ctx context.Context, f form) (outcome, error) {
	err := h.Folder.With(ctx, func(s *store.Store) error { return s.Withdraw(f.Get("id")) })
	return outcome{Notice: f.Get("id") + " is no longer accepted."}, err
}

func inServe(do action) action {
	return func(h *Handler, ctx context.Context, f form) (outcome, error) {
		if h.Live == nil {
			return outcome{}, onlyInServe
		}
		return do(h, ctx, f)
	}
}

// largestRequest bounds a form, in bytes.
const largestRequest = 64 << 10
