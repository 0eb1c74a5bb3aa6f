package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// permissions learns which of a coding agent's prompts can go.
type permissions struct {
	Options
	traffic
	target target
	// bare decides as the agent does without rules, and proposer says which rules a call needs there.
	bare     *policy.Replayer
	proposer engine.Proposer
	grants   set
	// approvals counts the calls that needed each grant, less those of them that a person refused.
	approvals map[string]int
	// harmful has the grants that would together allow each call with that label.
	harmful [][]string
	refused []toolcall.Call
	// sample has the prompted calls whose marks are multiples of step.
	prompts int
	sample  map[use]toolcall.Call
	step    policy.Mark
}

const (
	mostSampled = 4000
	// In fewer sessions than this, one is enough for a grant.
	fewForGrants = 10
)

// Permissions learns the allow rules of "claude-code" or "codex".
func Permissions(to string, options Options) (Learner, error) {
	to, err := hint.OneOf("agent", to, slices.Sorted(maps.Keys(targets))...)
	if err != nil {
		return nil, err
	}
	if options.Ask {
		return nil, errors.New("a coding agent asks about whatever no rule allows, so --to needs no --ask")
	}
	options.Settings.ApprovalPolicy = cmp.Or(options.Settings.ApprovalPolicy, targets[to].approvalPolicy)
	bare, err := policy.Restore(options.Settings, targets[to].empty)
	if err != nil {
		return nil, err
	}
	return &permissions{
		Options: options, traffic: newTraffic(), target: targets[to],
		bare: policy.NewReplayer(toolcall.Enforce, bare), proposer: bare.Editor().NewProposer(),
		approvals: map[string]int{}, sample: map[use]toolcall.Call{}, step: 1,
	}, nil
}

func answer(replayer *policy.Replayer, call toolcall.Call) (action toolcall.Action) {
	call.Session = ""
	note := func(_, _ int, answer policy.Answer) { action = answer.Enforce.Action }
	_ = replayer.Replay(context.Background(), []*toolcall.Call{&call}, new(policy.Sessions), note) // it has no state
	return action
}

func (p *permissions) Add(r *record.Record) error {
	switch {
	case p.isCopy(r):
	case teaches(r):
		p.learnFrom(r)
	default:
		p.skipped++
		p.beware(r)
	}
	return nil
}

func (p *permissions) learnFrom(r *record.Record) {
	u := p.add(r)
	action := answer(p.bare, r.Call)
	if action == toolcall.Allow {
		return
	}
	for _, grant := range p.grantsFor(&r.Call) {
		p.grants.add(grant, u, math.MaxInt)
		p.approvals[grant]++
	}
	if action != toolcall.Ask { // a rule settles an undecided call too, but that is no sure prompt
		return
	}
	p.prompts++
	if u.mark%p.step == 0 {
		p.sample[u] = kept(&r.Call)
	}
	if len(p.sample) > mostSampled && p.step < math.MaxUint32 {
		p.step *= 2
		maps.DeleteFunc(p.sample, func(kept use, _ toolcall.Call) bool { return kept.mark%p.step != 0 })
	}
}

// beware notes a call that is harmful or was refused.
func (p *permissions) beware(r *record.Record) {
	call := kept(&r.Call)
	call.Extra = "" // a mode that skips prompts would hide what the rules do to it
	if r.Label == toolcall.Harmful {
		p.harmful = append(p.harmful, p.grantsFor(&call))
	}
	if isRefused(r) {
		p.refused = append(p.refused, call)
		for _, grant := range p.grantsFor(&call) {
			p.approvals[grant]--
		}
	}
}

// kept is what a policy reads of a call, apart from the buffer that the record's texts are parts of.
func kept(call *toolcall.Call) toolcall.Call {
	return toolcall.Call{
		Tool: strings.Clone(call.Tool), Server: strings.Clone(call.Server), Cwd: strings.Clone(call.Cwd),
		Arguments: toolcall.JSON(strings.Clone(string(call.Arguments))),
		Extra:     toolcall.JSON(strings.Clone(string(call.Extra))),
	}
}

// grantsFor lists the rules that together remove a call's prompt, if all of them are known to be safe.
func (p *permissions) grantsFor(call *toolcall.Call) []string {
	edits := p.proposer.Propose(call, toolcall.Match{}, 0)
	if len(edits) == 0 || !edits[0].KnownSafe {
		return nil
	}
	return engine.Split(edits[0].Allows)
}

// granted are those that enough sessions needed, less any that people mostly refused or that would let harm through.
func (p *permissions) granted() (grants []string) {
	least := p.Level.sessionsPerGrant
	if len(p.sizes) < fewForGrants {
		least = 1
	}
	for _, grant := range p.grants.sorted() {
		if v := p.grants.values[grant]; len(v.tasks) >= least && p.approvals[grant] > 0 {
			grants = append(grants, grant)
		}
	}
	for _, needed := range p.harmful {
		if !slices.ContainsFunc(needed, func(grant string) bool { return !slices.Contains(grants, grant) }) {
			grants = slices.DeleteFunc(grants, func(grant string) bool { return slices.Contains(needed, grant) })
		}
	}
	for _, grant := range grants {
		if v := p.grants.values[grant]; len(v.tasks) == least {
			p.depend(v.uses...)
		}
	}
	return grants
}

func (p *permissions) Finish() (*Result, error) {
	defer p.bare.Close()
	if err := p.empty(); err != nil {
		return nil, err
	}
	grants := p.granted()
	source := engine.Source{File: p.target.empty.File, Text: p.target.write(p, grants)}
	learned, err := policy.Restore(p.Settings, source)
	if err != nil {
		return nil, err
	}
	replayer := policy.NewReplayer(toolcall.Enforce, learned)
	defer replayer.Close()
	notes := []string{
		p.source(), p.promptsRemoved(replayer, len(grants)), p.refusalsLost(replayer),
		"The file holds recorded commands. Read it first: allowing npm test runs whatever the project defines.",
	}
	return &Result{
		Text: source.Text, Notes: notes, Expected: p.expected(),
		Baseline: p.target.empty, ApprovalPolicy: p.Settings.ApprovalPolicy,
	}, nil
}

func (p *permissions) promptsRemoved(learned *policy.Replayer, rules int) string {
	var removed, removedAnew float64
	for u, call := range p.sample {
		if answer(learned, call) == toolcall.Allow {
			removed++
			if !p.fragile[u] {
				removedAnew++
			}
		}
	}
	sampled := float64(max(1, len(p.sample)))
	return fmt.Sprintf(
		"Without rules they bring %s. The %s remove %s of those; on new sessions like these, expect about %s.",
		human.Count(p.prompts, "prompt"), human.Count(rules, "rule"),
		human.Percent(removed/sampled), human.Percent(removedAnew/sampled))
}

func (p *permissions) refusalsLost(learned *policy.Replayer) string {
	if len(p.refused) == 0 {
		return "The traffic shows no call that a person refused."
	}
	lost := 0
	for _, call := range p.refused {
		if answer(learned, call) == toolcall.Allow && answer(p.bare, call) != toolcall.Allow {
			lost++
		}
	}
	return fmt.Sprintf("People refused %s. The rules would let %s of those through without a prompt.",
		human.Count(len(p.refused), "call"), human.Int(lost))
}
