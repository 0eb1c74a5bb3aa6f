package console

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/review"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/server/webguard"
	"github.com/woulddeny/woulddeny/thresholds/metricname"
)

// How many of each a page shows.
const (
	callsShown  = 20
	groupsShown = 300
	stepsShown  = 8
	sessionPage = 100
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
	Done       done

	// Group is nil if no call passes the filter.
	Group *review.Group
	pageOfCalls
	// Miss is the miss rate, for a group of allowed calls.
	Miss *report.Figures
}

// pageOfCalls has the addresses of the pages around it, where there are any. Onward is half a page later, to which
// the keys move on, so that the next call is always there.
type pageOfCalls struct {
	review.Page
	Earlier, Later, Onward string
}

func pageOf(calls review.Page, size int, at func(offset int) string) pageOfCalls {
	page := pageOfCalls{Page: calls}
	if calls.Offset > 0 {
		page.Earlier = at(max(0, calls.Offset-size))
	}
	if calls.Offset+size < calls.Total {
		page.Later, page.Onward = at(calls.Offset+size), at(calls.Offset+size/2)
	}
	return page
}

// Filtered reports whether some calls are left out.
func (d reviewData) Filtered() bool { return d.Filter.Any() }

// Sizes are those that a sample of the group can have.
func (d reviewData) Sizes() []int {
	if d.Live || d.Filtered() {
		return nil
	}
	return slices.DeleteFunc([]int{10, 25, 50, 100, 200, 500}, func(n int) bool { return n >= d.Group.Unreviewed })
}

func filterOf(values url.Values, person webguard.Person) review.Filter {
	get := func(name string) string { return strings.TrimSpace(values.Get(name)) }
	return review.Filter{
		Search: get("q"), Tool: get("tool"), Rule: get("rule"), Agent: get("agent"), Session: get("session"),
		Change: get("change"), MayReveal: person.Role >= webguard.Reviewer,
	}
}

func (h *Handler) reviewView(ctx context.Context, p *page) (any, error) {
	filter := filterOf(p.Query, p.Person)
	r, live, err := h.runOf(ctx, p.place().run)
	if err != nil {
		return nil, err
	}
	data := reviewData{Filter: filter, Live: r.Live}
	for _, subject := range r.Subjects {
		if subject.Role == run.Candidate {
			data.Candidates = append(data.Candidates, subject.Name)
		}
	}
	at := p.place()
	// Within a group, the calls stay as they are.
	at.reload = !p.refetch && p.Query.Get("group")+p.Query.Get("call") == ""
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
		data.Done, err = h.doneIn(ctx, p, v)
		return errors.Join(err, data.loadGroups(ctx, p, v, wantedGroup(p, v, live)))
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

// wantedGroup gives the id of the group that an address means: it names the group, a call of it, or a check.
// The result may be nil.
func wantedGroup(p *page, v *review.Review, result *report.Result) (id string) {
	switch position := p.number("check", -1); {
	case p.Query.Get("group") != "":
		return p.Query.Get("group")
	case p.Query.Get("call") != "":
		id = v.GroupOf(p.Query.Get("call"))
	case position >= 0:
		if result == nil {
			result = v.Result()
		}
		c, err := candidateOf(result, p.Candidate)
		if err == nil && position < len(c.Checks) {
			id = v.GroupFor(position, c.Checks[position])
		}
	}
	return cmp.Or(id, v.FirstOpen())
}

func (d *reviewData) loadGroups(ctx context.Context, p *page, v *review.Review, wanted string) error {
	groups, more := v.Groups(groupsShown, wanted)
	for _, g := range groups {
		d.Groups = append(d.Groups, *g) // the review may change once it is lent to another request
	}
	d.MoreGroups = more
	at := slices.IndexFunc(groups, func(g *review.Group) bool {
		return g.ID == wanted || wanted == allowedGroup && g.Rule == ""
	})
	if at < 0 {
		return nil
	}
	d.Group = &d.Groups[at]
	calls, err := v.Calls(ctx, d.Group.ID, p.Query.Get("call"), p.number("offset", -1), callsShown)
	d.pageOfCalls = pageOf(calls, callsShown, func(offset int) string {
		return p.InGroup(d.Group.ID, "offset", offset)
	})
	return err
}

// InGroup is the address of a group, under the same filters. It names the run and the candidate, so that it leads to
// the same calls for everyone.
func (p *page) InGroup(id string, changes ...any) string {
	here := []any{"run", p.Run, "candidate", p.Candidate, "group", id, "offset", "", "call", "", "check", ""}
	return p.With(append(here, changes...)...)
}

// AtCall is the address of a call in a view of this page's run: in its group for review, or in its session.
func (p *page) AtCall(view, key string) string {
	return p.To(view, "run", p.Run, "candidate", p.Candidate, "call", key)
}

type sessionData struct {
	pageOfCalls
	Done done
}

func (h *Handler) sessionView(ctx context.Context, p *page) (any, error) {
	r, err := h.Folder.PolicyRun(ctx, cmp.Or(p.place().run, h.Run))
	if err != nil {
		return nil, err
	}
	p.Run, p.Candidate = r.ID, p.place().candidate
	var data sessionData
	err = h.withReview(ctx, r, p.place(), review.Filter{}, func(v *review.Review) error {
		calls, err := v.Session(ctx, p.Query.Get("call"), p.number("offset", -1), sessionPage)
		if err != nil {
			return err
		}
		data.pageOfCalls = pageOf(calls, sessionPage, func(offset int) string { return p.With("offset", offset) })
		data.Done, err = h.doneIn(ctx, p, v)
		return err
	})
	return data, err
}

func (h *Handler) findingsView(ctx context.Context, p *page) (any, error) {
	result, c, err := h.resultOf(ctx, p)
	return banner{Result: result, Candidate: c}, err
}
