package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/review"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/human"
)

func inReview(do func(*Handler, context.Context, form, *review.Review) (outcome, error)) action {
	return func(h *Handler, ctx context.Context, f form) (done outcome, err error) {
		if f.Get("run") == "" {
			return done, errors.New("the form names no run")
		}
		r, err := h.Folder.PolicyRun(ctx, f.Get("run"))
		if err != nil {
			return done, err
		}
		at, filter := place{candidate: f.Get("candidate")}, filterOf(f.Values, f.person)
		err = h.withReview(ctx, r, at, filter, func(v *review.Review) error {
			done, err = do(h, ctx, f, v)
			return err
		})
		return done, err
	}
}

func (h *Handler) label(ctx context.Context, f form, v *review.Review) (outcome, error) {
	order := review.Order{
		Label: cmp.Or(f.Get("relabel"), f.Get("label")), Relabel: f.Has("relabel"),
		Source: h.sourceOf(f.person), Key: f.Get("call"),
	}
	if order.Key == "" {
		order.Group, order.Seen = f.Get("group"), cmp.Or(f.Get("seen"), "nothing")
	}
	receipt, err := v.Label(ctx, order)
	return outcome{Notice: fmt.Sprintf("Labelled %s %s.", human.Count(receipt.Calls, "call"), order.Label)}, err
}

func (h *Handler) sample(ctx context.Context, f form, v *review.Review) (outcome, error) {
	size, _ := strconv.Atoi(f.Get("size")) // Draw refuses 0
	err := v.Draw(ctx, f.Get("group"), h.sourceOf(f.person), size)
	return outcome{Notice: "Drew " + human.Count(size, "call") + " at random."}, err
}

// undo takes back the step that the form names. If the page gave it as the person's latest, it must still be that.
func (h *Handler) undo(ctx context.Context, f form, v *review.Review) (outcome, error) {
	number, err := strconv.ParseInt(f.Get("step"), 10, 64)
	if err != nil || number < 1 {
		return outcome{}, errors.New("there is nothing of yours to undo in this run")
	}
	if f.Has("latest") {
		own, err := v.Steps(ctx, store.WhichSteps{Most: 1, Source: h.sourceOf(f.person)})
		if err != nil {
			return outcome{}, err
		}
		if len(own) > 0 && own[0].Number > number {
			return outcome{}, errors.New("you have done more since this page showed that, so nothing was undone")
		}
	}
	step, err := v.Undo(ctx, number)
	return outcome{Notice: human.Printable(step.Undone())}, err
}

func (*Handler) reveal(ctx context.Context, f form, v *review.Review) (outcome, error) {
	calls, err := v.Reveal(ctx, f.Get("call"))
	if err != nil || len(calls) == 0 {
		return outcome{}, cmp.Or(err, errors.New("the call has been pruned"))
	}
	call := calls[0]
	lines := []string{human.Printable(cmp.Or(call.Arguments, "No arguments were recorded."))}
	add := func(heading, text string) {
		if text == "" {
			return
		}
		lines = append(lines, "", heading)
		for line := range strings.SplitSeq(strings.ReplaceAll(text, "\t", "    "), "\n") {
			lines = append(lines, human.Printable(line))
		}
	}
	add("Result:", call.Result)
	add("Before it, the person wrote:", call.Request)
	if call.Cut || strings.HasSuffix(call.Result, "…") {
		lines = append(lines, "", "(Cut at the …; woulddeny query --reveal gives the rest.)")
	}
	return outcome{Text: strings.Join(lines, "\n")}, nil
}

// done is what has been done in the review of a page's run, latest first.
type done struct {
	Steps []shownStep
	// Own is this person's latest step, if there is one.
	Own *shownStep
	// More is the address of the page with more of them, if there are any.
	More string
}

type shownStep struct {
	review.Step
	IsOwn bool
	// Show is the address at which the step's calls can be seen, if there is one.
	Show string
}

func (h *Handler) doneIn(ctx context.Context, p *page, v *review.Review) (d done, err error) {
	const mostEver = 100_000
	most, source := min(p.number("steps", stepsShown), mostEver), h.sourceOf(p.Person)
	steps, err := v.Steps(ctx, store.WhichSteps{Most: most + 1})
	if err != nil || len(steps) == 0 {
		return d, err
	}
	own := steps[:1]
	if steps[0].Source != source {
		own, err = v.Steps(ctx, store.WhichSteps{Most: 1, Source: source})
	}
	if len(own) > 0 {
		d.Own = &shownStep{Step: own[0], IsOwn: true, Show: p.whereIs(own[0])}
	}
	if len(steps) > most {
		steps, d.More = steps[:most], p.With("steps", 8*max(1, most))
	}
	for _, step := range steps {
		d.Steps = append(d.Steps, shownStep{Step: step, IsOwn: step.Source == source, Show: p.whereIs(step)})
	}
	return d, err
}

func (p *page) whereIs(step review.Step) string {
	switch {
	case step.Example == nil:
		return ""
	case step.OfOneCall():
		return p.AtCall(p.View.Name, step.Example.Key)
	case step.Group == p.Query.Get("group"):
		return p.InGroup(step.Group)
	}
	return p.To("review", "run", p.Run, "candidate", p.Candidate, "group", step.Group)
}
