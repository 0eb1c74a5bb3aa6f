package run

import (
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/internal/text/glob"
)

// Filter chooses the calls that are counted. Sessions are replayed whole all the same.
type Filter struct {
	Since  time.Time `json:"since,omitzero"`
	Until  time.Time `json:"until,omitzero"`
	Tools  []string  `json:"tools,omitempty"`
	Agents []string  `json:"agents,omitempty"`
	// ExceptAgents are left out even if they fit Agents.
	ExceptAgents []string `json:"except_agents,omitempty"`
}

// Scope is the agents that the filter lets through.
func (f Filter) Scope() Scope { return Scope{Agents: f.Agents, Except: f.ExceptAgents} }

// For is the filter with a scope's agents in place of its own.
func (f Filter) For(s Scope) Filter {
	f.Agents, f.ExceptAgents = s.Agents, s.Except
	return f
}

// Timed reports whether the filter limits time.
func (f Filter) Timed() bool { return !f.Since.IsZero() || !f.Until.IsZero() }

// Any reports whether the filter leaves anything out.
func (f Filter) Any() bool { return f.Timed() || len(f.Tools) > 0 || !f.Scope().Everyone() }

// Matcher returns the test of a call. A call without a time is outside every period.
func (f Filter) Matcher() func(tool, agent string, at time.Time) bool {
	tools, inScope, timed := glob.NewSet(f.Tools), f.Scope().Matcher(), f.Timed()
	return func(tool, agent string, at time.Time) bool {
		if timed && (at.IsZero() || at.Before(f.Since) || !f.Until.IsZero() && !at.Before(f.Until)) {
			return false
		}
		return tools.Admits(tool) && inScope(agent)
	}
}

// mostAhead allows for local times that are logged without their zone, up to UTC+14, and for a clock that runs fast.
const mostAhead = 15 * time.Hour

// InFuture reports whether a call's time is too late to be true, in a period that is open at its end.
// Such a call would otherwise pass for recent traffic, however old it is.
func (r *Run) InFuture(at time.Time) bool {
	openEnded := !r.Filter.Since.IsZero() && r.Filter.Until.IsZero()
	return openEnded && !r.Live && at.After(r.Created.Add(mostAhead))
}

// Counts returns the test of whether the run counts a call: it passes the filter, and is not dated in the future.
func (r *Run) Counts() func(tool, agent string, at time.Time) bool {
	matches := r.Filter.Matcher()
	return func(tool, agent string, at time.Time) bool { return matches(tool, agent, at) && !r.InFuture(at) }
}

func (f Filter) String() string {
	var parts []string
	if !f.Since.IsZero() {
		parts = append(parts, "since "+f.Since.Format(time.RFC3339))
	}
	if !f.Until.IsZero() {
		parts = append(parts, "before "+f.Until.Format(time.RFC3339))
	}
	if len(f.Tools) > 0 {
		parts = append(parts, "tools "+strings.Join(f.Tools, ", "))
	}
	if !f.Scope().Everyone() {
		parts = append(parts, f.Scope().Words())
	}
	return strings.Join(parts, "; ")
}
