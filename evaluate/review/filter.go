package review

import (
	"context"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/evaluate/internal/decided"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Narrow limits the groups, and what is done to a group, to the calls that pass a filter.
func (v *Review) Narrow(ctx context.Context, f Filter) error {
	if f == v.filter {
		return nil
	}
	passes, err := v.matcher(ctx, f)
	if err != nil {
		return err
	}
	for _, g := range v.groups {
		switch {
		case f == Filter{}:
			g.members = g.all
		case !strings.Contains(strings.ToLower(g.Rule), strings.ToLower(f.Rule)):
			g.members = nil
		default:
			g.members = slices.DeleteFunc(slices.Clone(g.all), func(i int32) bool { return !passes(&v.calls[i]) })
		}
	}
	v.filter = f
	v.countGroups()
	return nil
}

func (v *Review) matcher(ctx context.Context, f Filter) (_ func(*decided.Call) bool, err error) {
	if f.Change != "" {
		_, err = hint.OneOf("change", f.Change, NewlyDenied, NewlyAllowed, NewlyAsked)
	}
	var found map[int64]bool
	if f.Search != "" && err == nil {
		err = v.folder.With(ctx, func(s *store.Store) error {
			found, err = s.Search(f.Search)
			return err
		})
	}
	tool, agent, session := nameTest(f.Tool), nameTest(f.Agent), record.SessionGroup(f.Session)
	return func(c *decided.Call) bool {
		return (f.Session == "" || c.Session == session) && (f.Search == "" || found[c.Key]) &&
			tool(c.Tool) && agent(c.Agent) && (f.Change == "" || v.changes(c, f.Change))
	}, err
}

// nameTest remembers its answers, since a million calls have few names.
func nameTest(pattern string) func(string) bool {
	glob, known := glob.New(pattern), map[string]bool{}
	return func(name string) bool {
		if pattern == "" || name == pattern {
			return true
		}
		matches, seen := known[name]
		if !seen {
			matches = glob.Match(name)
			known[name] = matches
		}
		return matches
	}
}

// changes reports whether the candidate answers a call otherwise than the baseline in that way, in either mode.
func (v *Review) changes(c *decided.Call, way string) bool {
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
