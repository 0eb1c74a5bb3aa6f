package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/review"
	"github.com/woulddeny/woulddeny/evaluate/run"
)

// reviews keeps the latest few in memory. One request at a time uses them.
type reviews struct {
	mu sync.Mutex
	// open has the most recently used first.
	open []openReview
}

type openReview struct {
	*review.Review
	candidate string
}

const mostOpen = 2

// A place is the run and candidate that an address or a form names. Either may be empty.
type place struct {
	run, candidate string
	// reload takes in the calls that a live run has gained.
	reload bool
}

func (p *page) place() place {
	return place{run: p.Query.Get("run"), candidate: p.Query.Get("candidate")}
}

const noCandidate = notice("serve has no candidate, so it records traffic and judges nothing. " +
	"Start it with `--candidate POLICY`, or run `woulddeny check` on what it has stored.")

// runOf finds the run that is meant. For a live run, it also gives the result as it stands now. An open review cannot
// give that, since it knows neither of later calls nor that the run has gone stale.
func (h *Handler) runOf(ctx context.Context, name string) (r *run.Run, live *report.Result, err error) {
	name = cmp.Or(name, h.Run)
	if h.Live != nil && name == "" {
		if !h.Live.Judges {
			return nil, nil, noCandidate
		}
		if live = h.Live.Result(ctx); live == nil {
			return nil, nil, notice("There is no verdict yet. This page updates by itself.")
		}
		name = live.Run
	}
	r, err = h.Folder.PolicyRun(ctx, name)
	if err == nil && live == nil && r.Live {
		live, err = h.Folder.Result(ctx, r.ID, false)
	}
	return r, live, err
}

// worst is the first candidate with the result's verdict.
func worst(result *report.Result) report.Candidate {
	at := slices.IndexFunc(result.Candidates, func(c report.Candidate) bool { return c.Verdict == result.Verdict })
	return result.Candidates[max(0, at)]
}

// withReview lends use a run's review, with the current labels and a filter. Without a candidate's name, it is that
// of the first.
func (h *Handler) withReview(
	ctx context.Context, r *run.Run, at place, filter review.Filter, use func(*review.Review) error,
) error {
	all := &h.reviews
	all.mu.Lock()
	defer all.mu.Unlock()
	wanted := openReview{candidate: cmp.Or(at.candidate, r.Subjects[1].Name)}
	all.open = slices.DeleteFunc(all.open, func(v openReview) bool {
		same := v.Run().ID == r.ID && v.candidate == wanted.candidate
		if same && (!at.reload || !r.Live) {
			wanted = v
		}
		return same
	})
	if wanted.Review == nil {
		all.open = slices.Delete(all.open, min(mostOpen-1, len(all.open)), len(all.open)) // its memory can be reused
		var err error
		if wanted.Review, err = review.Open(ctx, h.Folder.Folder, r, wanted.candidate); err != nil {
			return err
		}
	}
	all.open = slices.Insert(all.open, 0, wanted)
	if err := wanted.Refresh(ctx); err != nil {
		return err
	}
	if err := wanted.Narrow(ctx, filter); err != nil {
		return err
	}
	return use(wanted.Review)
}

// resultOf is the whole result that a page's address means, with today's labels.
func (h *Handler) resultOf(ctx context.Context, p *page) (*report.Result, report.Candidate, error) {
	r, result, err := h.runOf(ctx, p.place().run)
	if err != nil {
		return nil, report.Candidate{}, err
	}
	if result == nil && h.Folder.CatchUp(ctx) == nil {
		result = h.reviews.report(ctx, r)
	}
	if result == nil {
		if result, err = h.Folder.Result(ctx, r.ID, false); err != nil {
			return nil, report.Candidate{}, err
		}
	}
	c, err := candidateOf(result, p.place().candidate)
	p.Run, p.Candidate = result.Run, c.Name
	return result, c, err
}

// report is that of a finished run whose review is open, which is quicker than reading the run again. Or it is nil.
func (all *reviews) report(ctx context.Context, r *run.Run) *report.Result {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, v := range all.open {
		if v.Run().ID == r.ID && v.Refresh(ctx) == nil {
			return v.Report()
		}
	}
	return nil
}

func candidateOf(result *report.Result, name string) (report.Candidate, error) {
	if name == "" {
		return worst(result), nil
	}
	for _, c := range result.Candidates {
		if c.Name == name {
			return c, nil
		}
	}
	return report.Candidate{}, fmt.Errorf("run %s has no candidate %q", result.Run, name)
}

// A banner is the verdict at the top of a page.
type banner struct {
	// Result is nil while the labels are being counted.
	Result *report.Result
	report.Candidate
}
