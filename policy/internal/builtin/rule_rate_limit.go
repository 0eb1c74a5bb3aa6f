package builtin

import (
	"fmt"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

var rateLimitType = &ruleType{
	name: "rate_limit", risk: 70, scoped: true, late: true, newerAG2: true, parse: parseRateLimit,
	keys: []key{
		{name: "max_calls", schema: ofType("integer"), required: true},
		{name: "window_seconds", schema: amount(), required: true},
		{name: "tool", schema: ofType("string")},
		{name: "on_exceeded", schema: oneOf("wait", "deny")},
		{name: "max_wait_seconds", schema: amount()},
	},
}

// rateLimit is a sliding window on the calls' recorded times.
type rateLimit struct {
	MaxCalls int
	Window   time.Duration
	Tool     *glob.Pattern
	Waits    bool
	MaxWait  time.Duration
}

func parseRateLimit(_ *Policy, fields yamlfile.Map) options {
	l := &rateLimit{
		MaxCalls: fields.Need("max_calls").Count(0),
		Window:   parseSeconds(fields.Need("window_seconds")),
		Waits:    fields.Get("on_exceeded").OneOf("on_exceeded", "wait", "wait", "deny") == "wait",
	}
	if l.MaxCalls < 1 || l.Window <= 0 {
		fields.Fail("max_calls and window_seconds must be above 0")
	}
	if tool := fields.Get("tool"); !tool.IsNull() {
		l.Tool = new(glob.New(tool.Text("")))
	}
	switch maxWait := fields.Get("max_wait_seconds"); {
	case l.Waits && maxWait.Absent():
		fields.Fail("a rate limit that waits needs max_wait_seconds; add it, or set on_exceeded: deny")
	case l.Waits:
		l.MaxWait = parseSeconds(maxWait)
	}
	return l
}

// parseSeconds rounds to the nearest nanosecond.
func parseSeconds(n yamlfile.Node) time.Duration {
	const longest = 1e9 // thirty years, well within a Duration
	return time.Duration(min(n.Number(0), longest)*float64(time.Second) + 0.5)
}

func (*rateLimit) needs() engine.Needs { return engine.Needs{Time: true, Session: true} }

func (l *rateLimit) tool() *glob.Pattern { return l.Tool }

func (l *rateLimit) covers(call *toolcall.Call) bool { return l.Tool == nil || l.Tool.Match(call.Tool) }

func (l *rateLimit) phrases() []string {
	all := []string{fmt.Sprintf("%d calls in %v", l.MaxCalls, l.Window)}
	if l.Waits {
		all = append(all, fmt.Sprintf("wait up to %v", l.MaxWait))
	}
	return all
}

func (*rateLimit) explain(*toolcall.Call, toolcall.Decision) string {
	return "has room for a first call; use `policy test` for a sequence"
}

func (l *rateLimit) ag2Arguments() []string {
	args := []string{python(l.MaxCalls), keyword("window_seconds", l.Window.Seconds())}
	if l.Tool != nil {
		args = append(args, keyword("tool", l.Tool))
	}
	if !l.Waits {
		return append(args, keyword("on_exceeded", "deny"))
	}
	return append(args, keyword("on_exceeded", "wait"), keyword("max_wait_seconds", l.MaxWait.Seconds()))
}

func (l *rateLimit) propose(d denial) []engine.Edit {
	return raise("raise_rate_limit", float64(l.MaxCalls), float64(d.inWindow), "")
}

func (*rateLimit) apply(e engine.Edit, fields *yaml.Node) (emptied bool) {
	setNumber(fields, "max_calls", e.To)
	return false
}

// recentCalls has, for each rate limit, the times of all calls in its current window, however many it admits.
type recentCalls map[*rule][]time.Time

func (recent recentCalls) add(p *Policy, call *toolcall.Call) {
	for _, r := range p.rules {
		limit, ok := r.Options.(*rateLimit)
		if !ok || call.Time.IsZero() || !limit.covers(call) {
			continue
		}
		recent[r] = append(recent[r], call.Time)
		for call.Time.Sub(recent[r][0]) >= limit.Window {
			recent[r] = recent[r][1:]
		}
	}
}

// rateLimits is the stage after the checks.
type rateLimits struct {
	rules  []*rule
	global bool
	byTool *engine.Memo[[]int]
}

func newRateLimits(p *Policy) rateLimits {
	stage := rateLimits{global: p.global, byTool: new(engine.Memo[[]int])}
	for _, r := range p.rules {
		if r.kind == rateLimitType {
			stage.rules = append(stage.rules, r)
		}
	}
	return stage
}

// covering has the positions of the limits that count a call.
func (s rateLimits) covering(call *toolcall.Call) []int {
	if len(s.rules) == 0 {
		return nil
	}
	return s.byTool.Of(call.Tool, func() (positions []int) {
		for i, r := range s.rules {
			if r.Options.(*rateLimit).covers(call) {
				positions = append(positions, i)
			}
		}
		return positions
	})
}

// trustTimes is for live calls, whose times include their waits and whose order is the true one.
func (s rateLimits) trustTimes(state engine.State) {
	if len(s.rules) > 0 {
		recollectionOf(state.Own).delay = 0
		recollectionOf(state.Shared).latest = 0
	}
}

func delayedTime(call *toolcall.Call, state engine.State) int64 {
	return call.Time.UnixNano() + int64(recollectionOf(state.Own).delay)
}

// apply adds the limits' findings and returns how long the call must wait.
func (s rateLimits) apply(
	found *findings, call *toolcall.Call, mode toolcall.Mode, state engine.State,
) time.Duration {
	h, now := recollectionOf(state.Shared), delayedTime(call, state)
	wait, exceeded := s.longestWait(call, now, mode, h), false
	for _, i := range s.covering(call) {
		r := s.rules[i]
		limit, window := r.Options.(*rateLimit), h.windows[i]
		switch {
		case call.Time.IsZero():
			found.add(finding{unknown: noTime}, r)
		case call.Session == "" && !s.global:
			found.add(finding{unknown: noSession}, r)
		case h.latest-recordedDecisionTime(call) > int64(limit.Window):
			found.add(finding{unknown: outOfOrder}, r)
		default:
			var tolerated time.Duration
			switch {
			case limit.Waits && mode == toolcall.Enforce:
				tolerated = limit.MaxWait
			case h.latest > call.Time.UnixNano() && engine.RecordedWait(call) > 0:
				// Calls overtook this one as it waited, so the window is that of the wait's end.
				tolerated = wait
			}
			if limit.untilRoom(window, now) > tolerated {
				found.add(finding{codes: []string{"RATE_LIMIT_EXCEEDED"}}, r)
				exceeded = true
			}
		}
		// More calls could only fill the window sooner, so a denial stands.
		if call.Sampled {
			found.add(finding{unknown: sampled}, r)
		}
	}
	if exceeded {
		return 0
	}
	return wait
}

// longestWait is how long the limits that wait would keep the call, whether or not they allow that much.
func (s rateLimits) longestWait(call *toolcall.Call, now int64, mode toolcall.Mode, h *recollection) time.Duration {
	if mode != toolcall.Enforce {
		return 0
	}
	var wait time.Duration
	for _, i := range s.covering(call) {
		if limit := s.rules[i].Options.(*rateLimit); limit.Waits {
			wait = max(wait, limit.untilRoom(h.windows[i], now))
		}
	}
	return wait
}

// untilRoom is how long it is from now until the window has a free slot.
func (l *rateLimit) untilRoom(window []int64, now int64) time.Duration {
	if len(window) < l.MaxCalls {
		return 0
	}
	return max(0, time.Duration(window[0]-now)+l.Window)
}

// book gives a call that runs its slots. Only the latest MaxCalls times can matter.
func (s rateLimits) book(call *toolcall.Call, wait time.Duration, mode toolcall.Mode, state engine.State) {
	if len(s.rules) == 0 || call.Time.IsZero() {
		return
	}
	late := recollectionOf(state.Own).waited(call, wait, mode)
	now, h := call.Time.UnixNano()+int64(late), recollectionOf(state.Shared)
	for _, i := range s.covering(call) {
		h.latest = max(h.latest, call.Time.UnixNano())
		at, _ := slices.BinarySearch(h.windows[i], now+1)
		window := slices.Insert(h.windows[i], at, now)
		h.setWindow(i, window[max(0, len(window)-s.rules[i].Options.(*rateLimit).MaxCalls):])
	}
}
