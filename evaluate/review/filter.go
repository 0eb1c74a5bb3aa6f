package review

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Narrow limits the groups, and what is done to a group, to the calls that pass a filter.
func (v *Review) Narrow(ctx context.Context, f Filter) error {
	if f == v.filter || !f.Any() && !v.filter.Any() {
		return nil
	}
	passes, err := v.matcher(ctx, f)
	if err != nil {
		return err
	}
	for _, g := range v.groups {
		switch {
		case !f.Any():
			g.members = g.all
		case !strings.Contains(strings.ToLower(g.Rule), strings.ToLower(f.Rule)):
			g.members = nil
		default:
			g.members = slices.DeleteFunc(slices.Clone(g.all), func(i int32) bool { return !passes(&v.calls[i]) })
		}
		g.Before = v.before(g.members)
	}
	v.filter = f
	v.countGroups()
	return nil
}

func (v *Review) matcher(ctx context.Context, f Filter) (func(*decided.Packed) bool, error) {
	if f.Change != "" {
		if _, err := hint.OneOf("change", f.Change, NewlyDenied, NewlyAllowed, NewlyAsked); err != nil {
			return nil, err
		}
	}
	found, err := v.search(ctx, f)
	if err != nil {
		return nil, err
	}
	session, err := v.sessionNamed(ctx, f)
	tool, agent := v.nameTest(f.Tool, f.MayReveal), v.nameTest(f.Agent, f.MayReveal)
	return func(c *decided.Packed) bool {
		return (f.Session == "" || c.Session == session) && (f.Search == "" || found[c.Key]) &&
			tool(c.Tool) && agent(c.Agent) && (f.Change == "" || v.changes(c, f.Change))
	}, err
}

// sessionNamed takes a session's name as it is shown, too.
func (v *Review) sessionNamed(ctx context.Context, f Filter) (int64, error) {
	if mask.TagIn(f.Session) != "" {
		name, err := store.Get(ctx, v.folder, func(s *store.Store) (string, error) {
			return s.UnmaskSession(f.Session)
		})
		if name != "" || err != nil {
			return record.SessionGroup(name), err
		}
	}
	if f.MayReveal {
		return record.SessionGroup(f.Session), nil
	}
	return record.SessionGroup(v.masker.Name(f.Session)), nil // which no session has, if masking changed it
}

// nameTest tries a pattern on a name as it is shown, and for one who may reveal it as it is.
func (v *Review) nameTest(pattern string, mayReveal bool) func(string) bool {
	if pattern == "" {
		return func(string) bool { return true }
	}
	glob := glob.New(pattern)
	fits := func(name string) bool { return name == pattern || glob.Match(name) }
	return remembered(func(name string) bool {
		return fits(cmp.Or(v.masker.Name(name), report.NoName)) || mayReveal && fits(name)
	})
}

// remembered keeps a test's answers, since a million calls have few names.
func remembered(test func(name string) bool) func(string) bool {
	known := map[string]bool{}
	return func(name string) bool {
		passes, seen := known[name]
		if !seen {
			passes = test(name)
			known[name] = passes
		}
		return passes
	}
}

// changes reports whether the candidate answers a call otherwise than the baseline in that way, in either mode.
func (v *Review) changes(c *decided.Packed, way string) bool {
	for _, mode := range []toolcall.Mode{v.run.Mode, toolcall.Enforce} {
		was, now := c.Answers[0].In(mode).Answer(), c.Answers[v.subject].In(mode).Answer()
		switch {
		case was == now || now == toolcall.Unknown:
		case now == toolcall.Deny:
			return way == NewlyDenied
		case was == toolcall.Deny || was == toolcall.Ask:
			return way == NewlyAllowed
		case now == toolcall.Ask:
			return way == NewlyAsked
		}
	}
	return false
}
