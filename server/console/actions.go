package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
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
