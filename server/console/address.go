package console

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
)

// An address names its run as soon as it shows calls, so that they stay the same. If the person did not choose that
// run, the address also has this parameter, and the tabs lead on to whichever run is current.
const follow = "follow"

// Follows reports whether the page was led to its run.
func (p *page) Follows() bool { return p.Query.Get("run") == "" || p.Query.Has(follow) }

// With is this page's address with some parameters changed, given as names and values in turn. An empty value
// removes one.
func (p *page) With(changes ...any) string { return p.address(p.Query, changes) }

// To is the address of a view of the same run and candidate.
func (p *page) To(name string, changes ...any) string {
	kept := []any{"view", name, "run", p.Query.Get("run"), "candidate", p.Query.Get("candidate")}
	return p.address(nil, append(kept, changes...))
}

// Term is the address of a term's explanation.
func (p *page) Term(id string) string { return p.To("terms") + "#" + id }

// Tab is To for the navigation. It drops a candidate that the current run may not have.
func (p *page) Tab(name string) string {
	switch {
	case !p.Follows():
		return p.To(name)
	case p.Outdated || p.Failed:
		return p.To(name, "run", "", "candidate", "")
	}
	return p.To(name, "run", "")
}

func (p *page) address(from url.Values, changes []any) string {
	query := url.Values{}
	maps.Copy(query, from)
	for pair := range slices.Chunk(changes, 2) {
		if name, value := fmt.Sprint(pair[0]), fmt.Sprint(pair[1]); value == "" {
			query.Del(name)
		} else {
			query.Set(name, value)
		}
	}
	query.Del(follow)
	if query.Has("run") && p.Follows() {
		query.Set(follow, "1")
	}
	return "?" + query.Encode()
}

// isOutdated reports whether a page has stayed with a run that it was led to, while another has become current.
func (h *Handler) isOutdated(ctx context.Context, p *page) bool {
	if !p.Query.Has(follow) || h.Run != "" {
		return false
	}
	if h.Live != nil {
		r, err := h.Folder.PolicyRun(ctx, p.Query.Get("run"))
		return err == nil && !r.BeingServed()
	}
	latest, err := h.Folder.PolicyRun(ctx, "")
	return err == nil && latest.ID != p.Query.Get("run")
}
