// Package mirror sends recorded calls to a new MCP server, and compares its answers with
// those of the old server or of the recording. The calls really run, so a Plan first
// decides which may be sent at all.
package mirror

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/evaluate/labels"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Why a call to a named tool is not sent.
const (
	stopped     = "blocked, held, cancelled or denied"
	harmful     = "labelled harmful"
	noArguments = "arguments unknown"
	notIssued   = "handle not issued in the mirror"
	misplaced   = "handle not in --handle-argument"
)

// Plan is the calls that may be sent.
type Plan struct {
	// Sessions each have their calls in traffic order.
	Sessions [][]Step
	// Skipped counts the other calls to the named tools, by reason.
	Skipped map[string]int
	// Unnamed are the recorded tools that no pattern matches.
	Unnamed []string

	// Warnings tell of labels and patterns that may be mistyped.
	Warnings []string

	handles mcpcall.Handles
}

// Step is one call to send.
type Step struct {
	toolcall.Call
	// needs and yields are the hashes of the handles that the recorded call sent and got.
	needs, yields string
	// group stands for the recorded session.
	group int64
}

// Planner collects recorded calls.
type Planner struct {
	tools   glob.Set
	harm    *labels.Harm
	handles mcpcall.Handles

	// slots has the records of each call to a named tool, and order has those slots in traffic order.
	order   []int64
	slots   map[int64][]record.Record
	unnamed map[string]bool
	// barred says why a call may not be sent. A call without a session has another slot in each copy of its file.
	barred      map[int64]string
	barredLoose map[looseCall]string
	// refused has the stopped calls that any other log's copy can be known by, whatever it calls their session.
	refused map[looseCall]bool
}

// A looseCall identifies a call that has no session.
type looseCall struct{ id, tool, arguments string }

// looseCallOf copies the texts, so that it does not keep the record's whole line alive.
func looseCallOf(r *record.Record) looseCall {
	return looseCall{
		id: strings.Clone(r.ID), tool: strings.Clone(r.Tool), arguments: strings.Clone(string(r.Arguments)),
	}
}

// anyCopyOf is looseCallOf without the spacing, in which two logs of a call may differ.
// It reports whether the id is long enough to be a model's, and no counter that each session starts again.
func anyCopyOf(r *record.Record) (call looseCall, unique bool) {
	const shortestUniqueID = 12
	if len(r.ID) < shortestUniqueID {
		return call, false
	}
	call = looseCallOf(r)
	call.arguments = gjson.Get(call.arguments, "@ugly").Raw
	return call, true
}

// NewPlanner admits only the tools that match a pattern: with none, nothing.
func NewPlanner(tools []string, harm *labels.Harm, handles mcpcall.Handles) *Planner {
	return &Planner{
		tools: glob.NewSet(tools), harm: harm, handles: handles,
		slots: map[int64][]record.Record{}, unnamed: map[string]bool{}, barred: map[int64]string{},
		barredLoose: map[looseCall]string{}, refused: map[looseCall]bool{},
	}
}

// Heed notes what a record says against its call. Every record has a say, since merging lets a later one overwrite an
// earlier.
func (p *Planner) Heed(r *record.Record) {
	why := p.forbids(r)
	if why == "" {
		return
	}
	p.barred[r.Slot] = cmp.Or(p.barred[r.Slot], why)
	if r.Session == "" {
		p.barredLoose[looseCallOf(r)] = why
	}
	if call, unique := anyCopyOf(r); unique && why == stopped {
		p.refused[call] = true
	}
}

// Add takes the next record of the traffic.
func (p *Planner) Add(r *record.Record) error {
	p.Heed(r)
	if !p.tools.Match(r.Tool) {
		p.unnamed[r.Tool] = true
		return nil
	}
	if p.slots[r.Slot] == nil {
		p.order = append(p.order, r.Slot)
	}
	p.slots[r.Slot] = append(p.slots[r.Slot], *r)
	return nil
}

// Plan sorts the calls into those to send and those to skip. A call that is in two files is sent once.
func (p *Planner) Plan() *Plan {
	plan := &Plan{Skipped: map[string]int{}, Unnamed: slices.Sorted(maps.Keys(p.unnamed)), handles: p.handles}
	var steps []Step
	joined := lanes{}
	// issuer has the session that got each handle, by the handle's hash.
	issuer := map[string]int64{}
	for _, slot := range p.order {
		for _, r := range record.Merge(p.slots[slot]) {
			step, unfit := p.step(&r)
			from, issued := issuer[step.needs]
			if unfit == "" && step.needs != "" && !issued {
				unfit = notIssued
			}
			if reason := cmp.Or(p.whyBarred(&r), unfit); reason != "" {
				plan.Skipped[reason]++
				continue
			}
			if issued {
				joined.join(step.group, from)
			}
			if step.yields != "" {
				issuer[step.yields] = step.group
			}
			steps = append(steps, step)
		}
	}
	plan.Sessions = joined.split(steps)
	plan.Warnings = p.warnings(plan)
	return plan
}

// whyBarred is what any record has said against a call, or empty.
func (p *Planner) whyBarred(r *record.Record) string {
	if call, unique := anyCopyOf(r); unique && p.refused[call] {
		return stopped
	}
	if r.Session != "" {
		return p.barred[r.Slot]
	}
	return cmp.Or(p.barred[r.Slot], p.barredLoose[looseCallOf(r)])
}

func (p *Planner) warnings(plan *Plan) (all []string) {
	if places := p.harm.Unmatched(); len(places) > 0 {
		labels := human.Count(len(places), "harmful label")
		all = append(all, fmt.Sprintf("%s matched no call: %s", labels, human.List(places, 3)))
	}
	tools := slices.Collect(maps.Keys(plan.Tools()))
	for _, pattern := range p.tools {
		if !slices.ContainsFunc(tools, pattern.Match) {
			all = append(all, fmt.Sprintf("--tools %s matches no call that may be sent", pattern))
		}
	}
	return all
}

func (p *Planner) forbids(r *record.Record) string {
	// A denial whose mode is not known may have been enforced.
	denied := r.Live != nil && r.Live.Action == toolcall.Deny && r.Live.Mode != toolcall.Monitor &&
		r.Live.Mode != toolcall.Observe
	// The labels see every call, so that they can tell which of them matched none.
	marked := p.harm.Marks(r)
	switch {
	case denied || r.Status == toolcall.StatusBlocked || r.Status == toolcall.StatusHeld ||
		r.Status == toolcall.StatusCancelled:
		return stopped
	case marked:
		return harmful
	}
	return ""
}

// step prepares a call to be sent, or says why it cannot be.
func (p *Planner) step(r *record.Record) (step Step, unfit string) {
	call := r.Call
	step = Step{Call: call, group: r.Group()}
	if call.Protocol != nil {
		step.needs, step.yields = call.Protocol.HandleSent, call.Protocol.HandleReturned
	}
	arguments := gjson.Parse(string(call.Arguments))
	sent := mcpwire.Member(arguments, p.handles.Argument).Str
	switch {
	case !arguments.IsObject():
		return step, noArguments
	case step.needs != "" && sent == "":
		return step, misplaced
	case step.needs == "" && sent != "" && call.Tool == p.handles.Tool:
		// A log that does not hash handles holds a live credential, which must not go to another server.
		step.needs = mcpwire.Hash(sent)
		step.Arguments = p.handles.WithHandle(call.Arguments, step.needs)
	}
	return step, ""
}

// Check says why there is nothing to send, if so.
func (p *Plan) Check() error {
	switch {
	case p.Calls() > 0:
		return nil
	case len(p.Skipped) > 0:
		return errors.New("no call to those tools may be sent: " + Reasons(p.Skipped))
	case len(p.Unnamed) > 0:
		recorded := human.List(mask.Default().Names(p.Unnamed), 20)
		return errors.New("no recorded tool matches --tools; the traffic has " + recorded)
	}
	return errors.New("no traffic is stored; name a file, or run `woulddeny import` first")
}

// Tools counts the calls to send, by tool.
func (p *Plan) Tools() map[string]int {
	calls := map[string]int{}
	for _, session := range p.Sessions {
		for _, step := range session {
			calls[step.Tool]++
		}
	}
	return calls
}

// Calls is the number of calls to send.
func (p *Plan) Calls() (n int) {
	for _, session := range p.Sessions {
		n += len(session)
	}
	return n
}

func (p *Plan) sendsHandles() bool {
	return slices.ContainsFunc(p.Sessions, func(session []Step) bool {
		return slices.ContainsFunc(session, func(s Step) bool { return s.needs != "" })
	})
}
