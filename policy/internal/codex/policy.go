// Package codex decides calls as Codex does under its .rules files. docs/languages/codex.md says which version is
// modelled, and interop_test.go compares with that version's runtime.
package codex

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/loosen"
)

// Codex's approval policies, which say what becomes of a command that no rule matches.
const (
	onRequest = "on-request"
	untrusted = "untrusted"
	never     = "never"
)

// ApprovalPolicies are the values of engine.Settings.ApprovalPolicy. The first is the default.
var ApprovalPolicies = []string{onRequest, untrusted, never}

// Policy is the rules of one or more files.
type Policy struct {
	engine.NoHistory
	loosen.Stateless
	sources []engine.Source
	name    string
	// approval is for calls that have none recorded, or for all if it overrides. sandbox is known only of a session.
	approval, sandbox string
	overrides         bool

	rules     []*rule
	byProgram map[string][]*rule
	// executables has the paths at which host_executable lets a program's name match.
	executables map[string][]string
	network     []networkRule
	// shells are those that may have run a script, as far as the rules tell them apart.
	shells []string
}

// Recognises reports whether any of the files is named as Codex's are.
func Recognises(sources []engine.Source) bool { return slices.ContainsFunc(sources, isRulesFile) }

func isRulesFile(source engine.Source) bool {
	return strings.EqualFold(filepath.Ext(source.File), ".rules")
}

// Parse runs the files, each by itself, and gathers their rules.
func Parse(sources []engine.Source, settings engine.Settings) (engine.Engine, error) {
	approval, err := hint.OneOf("approval policy", cmp.Or(settings.ApprovalPolicy, onRequest), ApprovalPolicies...)
	if err != nil {
		return nil, err
	}
	p := &Policy{
		name: engine.NameOf(sources), approval: approval, overrides: settings.ApprovalPolicy != "",
		byProgram: map[string][]*rule{}, executables: map[string][]string{}, sources: sources,
	}
	for _, source := range sources {
		if !isRulesFile(source) {
			return nil, fmt.Errorf("%s: Codex reads only .rules files; leave this one out", source.File)
		}
		if err := p.load(source); err != nil {
			return nil, err
		}
	}
	p.numberRepeatedIDs()
	p.shells = p.possibleShells()
	return p, nil
}

func (p *Policy) numberRepeatedIDs() {
	seen := map[string]int{}
	for _, r := range p.rules {
		seen[r.ID]++
		if n := seen[r.ID]; n > 1 {
			r.ID = fmt.Sprintf("%s (%d)", r.ID, n)
		}
	}
}

// Name is that of the first file.
func (p *Policy) Name() string { return p.name }

// Digest leaves out the rules' order, examples and justifications, which decide nothing.
func (p *Policy) Digest() string {
	var meaning []string
	for _, r := range p.statements() {
		meaning = append(meaning, string(r.Action)+" "+r.Text)
	}
	return engine.Digest("codex "+p.approval, sortedSet(meaning)...)
}

// Needs are the arguments, which hold the command.
func (p *Policy) Needs() engine.Needs { return engine.Needs{Arguments: true} }

// Terms have no price.
func (p *Policy) Terms() engine.Terms {
	return engine.Terms{Language: "Codex", Asks: p.approval != never}
}

// Start has nothing to prepare.
func (p *Policy) Start(w *engine.Workspace) engine.Decider { return engine.Stateless(w, p.decide) }

// Rules are the prefix rules, in the order in which the files state them.
func (p *Policy) Rules() []engine.Rule {
	rules := make([]engine.Rule, len(p.rules))
	for i, r := range p.rules {
		rules[i] = r.Rule
		rules[i].Constants = r.pattern.commandLines()
	}
	return rules
}

// statements are the prefix rules, and whatever else the files state in the form of a rule.
func (p *Policy) statements() []engine.Rule {
	var all []engine.Rule
	for _, r := range p.rules {
		all = append(all, r.Rule)
	}
	for _, r := range p.network {
		all = append(all, r.Rule)
	}
	for _, name := range slices.Sorted(maps.Keys(p.executables)) {
		all = append(all, executableRule(name, p.executables[name]))
	}
	return all
}

// Since lists what changed from an earlier policy of Codex's.
func (p *Policy) Since(earlier engine.Engine) []engine.Difference {
	before, ok := earlier.(*Policy)
	if !ok {
		return nil
	}
	all := engine.CompareRules(before.statements(), p.statements())
	if before.approval != p.approval {
		detail := p.approval + ", was " + before.approval
		all = append(all, engine.Difference{Rule: "approval policy", Kind: "changed", Detail: detail})
	}
	return all
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
