package console

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/draft/suggest"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/review"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/server/webguard"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// How many of each a page shows.
const (
	callsShown   = 20
	groupsShown  = 300
	batchesShown = 8
	sessionPage  = 100
)

// allowedGroup stands in an address for the first group of allowed calls.
const allowedGroup = "allowed"

type reviewData struct {
	Banner     banner
	Candidates []string
	Live       bool
	Filter     review.Filter
	Groups     []review.Group
	MoreGroups int
	Batches    []store.Batch
	// Source is what this person's labels carry.
	Source string

	// Group is nil if no call passes the filter.
	Group          *review.Group
	Calls          []review.Call
	Offset, Total  int
	Earlier, Later string
	// Miss is the miss rate, for a group of allowed calls.
	Miss *report.Figures
}

// Filtered reports whether some calls are left out.
func (d reviewData) Filtered() bool { return d.Filter != review.Filter{} }

// Sizes are those that a sample of the group can have.
func (d reviewData) Sizes() []int {
	if d.Live || d.Filtered() {
		return nil
	}
	return slices.DeleteFunc([]int{10, 25, 50, 100, 200, 500}, func(n int) bool { return n >= d.Group.Unreviewed })
}

func filterOf(values url.Values, person webguard.Person) (review.Filter, error) {
	get := func(name string) string { return strings.TrimSpace(values.Get(name)) }
	if get("q") != "" && person.Role < webguard.Reviewer {
		return review.Filter{}, errors.New("a search reads unmasked arguments, so it takes the role reviewer")
	}
	return review.Filter{
		Search: get("q"), Tool: get("tool"), Rule: get("rule"), Agent: get("agent"), Session: get("session"),
		Change: get("change"),
	}, nil
}

func (h *Handler) reviewView(ctx context.Context, p *page) (any, error) {
	filter, err := filterOf(p.Query, p.Person)
	if err != nil {
		return nil, err
	}
	r, live, err := h.runOf(ctx, p.place().run)
	if err != nil {
		return nil, err
	}
	data := reviewData{Filter: filter, Live: r.Live, Source: h.sourceOf(p.Person)}
	for _, subject := range r.Subjects {
		if subject.Role == run.Candidate {
			data.Candidates = append(data.Candidates, subject.Name)
		}
	}
	at := p.place()
	at.reload = !p.refetch && p.Query.Get("group") == "" // within a group, the calls stay as they are
	if at.candidate == "" && len(data.Candidates) > 1 {
		_, c, err := h.resultOf(ctx, p)
		if err != nil {
			return nil, err
		}
		at.candidate = c.Name
	}
	p.Run, p.Candidate = r.ID, cmp.Or(at.candidate, data.Candidates[0])
	whyNoGo := h.Folder.CatchUp(ctx)
	err = h.withReview(ctx, r, at, filter, func(v *review.Review) error {
		if live == nil && (p.refetch || v.Ready()) {
			live = report.Standing(v.Result(), whyNoGo, nil)
		}
		data.Batches, err = v.Batches(ctx, batchesShown)
		return errors.Join(err, data.loadGroups(ctx, p, v))
	})
	if err != nil || live == nil {
		return data, err
	}
	data.Banner.Result = live
	data.Banner.Candidate, err = candidateOf(live, p.Candidate)
	if miss, known := data.Banner.Metrics[metricname.Miss]; known && miss.Unsettled == "" {
		data.Miss = new(report.FiguresOfValue(metricname.Miss, miss))
	}
	return data, err
}

func (d *reviewData) loadGroups(ctx context.Context, p *page, v *review.Review) (err error) {
	groups, more := v.Groups(groupsShown)
	for _, g := range groups {
		d.Groups = append(d.Groups, *g) // the review may change once it is lent to another request
	}
	d.MoreGroups = more
	if len(groups) == 0 {
		return nil
	}
	wanted := p.Query.Get("group")
	at := slices.IndexFunc(groups, func(g *review.Group) bool {
		return wanted == "" || g.ID == wanted || wanted == allowedGroup && g.Rule == ""
	})
	if at < 0 {
		return nil
	}
	d.Group = &d.Groups[at]
	d.Total = cmp.Or(d.Group.Awaited, d.Group.Calls)
	d.Offset = min(p.number("offset", 0), (d.Total-1)/callsShown*callsShown)
	pageAt := func(offset int) string { return p.InGroup(d.Group.ID, "offset", offset) }
	if d.Offset > 0 {
		d.Earlier = pageAt(max(0, d.Offset-callsShown))
	}
	if d.Offset+callsShown < d.Total {
		d.Later = pageAt(d.Offset + callsShown)
	}
	d.Calls, err = v.Calls(ctx, d.Group.ID, d.Offset, callsShown)
	return err
}

// InGroup is the address of a group, under the same filters. It names the run and the candidate, so that it leads to
// the same calls for everyone.
func (p *page) InGroup(id string, changes ...any) string {
	return p.With(append([]any{"run", p.Run, "candidate", p.Candidate, "group", id, "offset", ""}, changes...)...)
}

type sessionData struct {
	review.Session
	Key, Earlier, Later string
}

func (h *Handler) sessionView(ctx context.Context, p *page) (any, error) {
	r, err := h.Folder.PolicyRun(ctx, cmp.Or(p.place().run, h.Run))
	if err != nil {
		return nil, err
	}
	p.Run, p.Candidate = r.ID, p.place().candidate
	data := sessionData{Key: p.Query.Get("call")}
	err = h.withReview(ctx, r, p.place(), review.Filter{}, func(v *review.Review) (err error) {
		data.Session, err = v.Session(ctx, data.Key, p.number("offset", -1), sessionPage)
		return err
	})
	if data.Offset > 0 {
		data.Earlier = p.With("offset", max(0, data.Offset-sessionPage))
	}
	if data.Offset+sessionPage < data.Total {
		data.Later = p.With("offset", data.Offset+sessionPage)
	}
	return data, err
}

func (h *Handler) findingsView(ctx context.Context, p *page) (any, error) {
	result, c, err := h.resultOf(ctx, p)
	return banner{Result: result, Candidate: c}, err
}

func (h *Handler) suggestionsView(ctx context.Context, p *page) (any, error) {
	result, c, err := h.resultOf(ctx, p)
	if err != nil {
		return nil, err
	}
	if !c.HasSuggestions() {
		return nil, notice("No edits are suggested for a " + c.Language + " policy.")
	}
	return suggest.For(ctx, h.Folder, suggest.Options{Run: result.Run, Candidate: c.Name})
}
