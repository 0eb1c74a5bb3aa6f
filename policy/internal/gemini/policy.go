// Package gemini decides calls as the policy engine of Gemini CLI 0.61.0 does, from its TOML files.
//
// It assumes an interactive session on Linux in the default approval mode, in a trusted folder that is the call's cwd
// and holds no symbolic links. The engine's surprises are kept, since the point is to predict it.
package gemini

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

const language = "Gemini CLI"

// Policy is one or more policy files, above the rules that Gemini CLI ships with.
type Policy struct {
	engine.NoHistory
	name     string
	settings engine.Settings
	// written are the files' rules in the order written. ranked are those that can apply and then the built-in ones,
	// in the order in which they are tried.
	written, ranked []*rule
	byTool          engine.Memo[[]*rule]
	// checkers name the calls that a safety checker also decides.
	checkers []*rule
	// ignored is what the files say and Gemini CLI does not act on.
	ignored []engine.Problem
	// unloaded are the files that Gemini CLI would not load.
	unloaded []engine.Doubt
}

// Recognises reports whether any of the files is TOML.
func Recognises(sources []engine.Source) bool { return slices.ContainsFunc(sources, isTOML) }

func isTOML(source engine.Source) bool { return strings.EqualFold(filepath.Ext(source.File), ".toml") }

// Parse reads the files as one policy.
func Parse(sources []engine.Source, settings engine.Settings) (engine.Engine, error) {
	p := &Policy{name: engine.NameOf(sources), settings: settings}
	for _, source := range sources {
		if !isTOML(source) {
			return nil, fmt.Errorf("%s: a Gemini CLI policy has only .toml files; give this one as a policy of its own",
				source.File)
		}
		if p.noteUnloaded(source) {
			continue
		}
		if err := p.read(source); err != nil {
			return nil, err
		}
	}
	uses := map[string]int{}
	for _, r := range p.written {
		uses[r.ID]++
		if n := uses[r.ID]; n > 1 {
			r.ID = fmt.Sprintf("%s #%d", r.ID, n)
		}
		if !r.dormant {
			p.ranked = append(p.ranked, r)
		}
	}
	slices.SortStableFunc(p.ranked, func(a, b *rule) int { return cmp.Compare(b.rank, a.rank) })
	p.ranked = append(p.ranked, builtInRules...)
	return p, nil
}

// Name is that of the first file.
func (p *Policy) Name() string { return p.name }

// Digest follows the rules, and their order where it can break a tie.
func (p *Policy) Digest() string {
	var meaning []string
	runStart := 0
	for i, r := range p.ranked {
		if !r.interchangeable(p.ranked[runStart]) {
			slices.Sort(meaning[runStart:])
			runStart = i
		}
		meaning = append(meaning, r.meaning())
	}
	slices.Sort(meaning[runStart:])
	for _, checker := range p.checkers {
		meaning = append(meaning, "checker "+checker.Text)
	}
	return engine.Digest(language, meaning...)
}

// Needs is the arguments, which the engine's own checks read whatever the rules are.
func (*Policy) Needs() engine.Needs { return engine.Needs{Arguments: true} }

// Terms names the engine.
func (*Policy) Terms() engine.Terms { return engine.Terms{Language: language, Asks: true} }

// Start returns a decider that keeps no state.
func (p *Policy) Start(w *engine.Workspace) engine.Decider {
	return engine.Stateless(w, func(call *toolcall.Call) engine.Outcome { return p.decide(call, nil) })
}

// Rules has a rule for each tool and command prefix of each [[rule]].
func (p *Policy) Rules() []engine.Rule {
	rules := make([]engine.Rule, len(p.written))
	for i, r := range p.written {
		rules[i] = r.Rule
	}
	return rules
}

// Since lists the rules that differ from those of an earlier Gemini CLI policy.
func (p *Policy) Since(before engine.Engine) []engine.Difference {
	earlier, ok := before.(*Policy)
	if !ok {
		return nil
	}
	differences := engine.CompareRules(earlier.Rules(), p.Rules())
	if len(differences) == 0 && earlier.Digest() != p.Digest() {
		return []engine.Difference{{
			Rule: "rule", Kind: "changed",
			Detail: "the order or number of rules with one priority, or the safety checkers",
		}}
	}
	return differences
}
