// Package claude decides calls as Claude Code's permission settings do. docs/languages/claude-code.md says which
// version is modelled, and what is not.
//
// Claude Code's source is closed, so the model follows its manual and its recorded decisions. Where those leave a
// question open, a ruling is a range of answers. A call is UNKNOWN only if its final range holds two actions.
package claude

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/loosen"
	"github.com/woulddeny/woulddeny/toolcall"
)

const language = "Claude Code"

// Policy is the merged permissions of one or more settings files.
type Policy struct {
	engine.NoHistory
	loosen.Stateless
	sources  []engine.Source
	name     string
	settings engine.Settings
	// rules are all that were written: deny, then ask, then allow. The three lists hold those that have an effect.
	rules []*rule
	ruleLists
	shortlists *shortlists
	// mode is the default one, and has no file if none sets it. writtenMode is what the files say, even in vain.
	writtenMode string
	mode        entry
	directories []entry
	// sandboxed says that commands run in a sandbox instead of asking, except those that are excluded.
	sandboxed bool
	warnings  []string
	limits
	surroundings
}

// Parse reads settings files as one policy. A file's name tells its scope.
func Parse(sources []engine.Source, settings engine.Settings) (engine.Engine, error) {
	var files []*settingsFile
	for _, source := range sources {
		file, err := readSettings(source)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	for _, file := range files {
		file.scope = scopeOf(file.name, settings)
	}
	slices.SortStableFunc(files, func(a, b *settingsFile) int { return cmp.Compare(a.scope, b.scope) })

	p := &Policy{name: engine.NameOf(sources), settings: settings, sources: sources, shortlists: new(shortlists)}
	if err := p.mergeRules(files); err != nil {
		return nil, err
	}
	p.mergeMode(files)
	if err := p.readSurroundings(files); err != nil {
		return nil, err
	}
	p.mergeOthers(files)
	return p, nil
}

func (p *Policy) mergeRules(files []*settingsFile) error {
	managedOnly := slices.ContainsFunc(files, func(f *settingsFile) bool {
		return f.scope == managed && f.switches[managedRulesOnlyKey]
	})
	lists := map[toolcall.Action]*[]*rule{toolcall.Deny: &p.deny, toolcall.Ask: &p.ask, toolcall.Allow: &p.allow}
	uses := map[string]int{}
	for _, action := range []toolcall.Action{toolcall.Deny, toolcall.Ask, toolcall.Allow} {
		for _, file := range files {
			for _, written := range file.lists["permissions."+verb(action)] {
				r, err := parseRule(written, action, file.scope)
				if err != nil {
					return fmt.Errorf("%s:%d: %w", written.file, written.line, err)
				}
				if managedOnly && file.scope != managed {
					r.ignored = "the managed settings set " + managedRulesOnlyKey
				}
				uses[r.ID]++
				if n := uses[r.ID]; n > 1 {
					r.ID = fmt.Sprintf("%s #%d", r.ID, n)
				}
				p.rules = append(p.rules, r)
				if r.ignored == "" {
					*lists[action] = append(*lists[action], r)
				}
			}
		}
	}
	return nil
}

func (p *Policy) mergeOthers(files []*settingsFile) {
	for _, file := range files {
		p.directories = append(p.directories, file.lists[directoriesKey]...)
		p.warnings = append(p.warnings, file.warnings...)
		if file.scope != managed && file.switches[managedRulesOnlyKey] {
			p.warn("%s: %s has no effect, since only a file with managed-settings in its name counts as managed",
				file.name, managedRulesOnlyKey)
		}
	}
	p.sandboxed = p.box.has(sandboxKey) && !p.box.has(sandboxAllowsKey)
}

func (p *Policy) warn(format string, values ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, values...))
}

// Name is that of the first file.
func (p *Policy) Name() string { return p.name }

// Digest ignores the rules' order and spelling, the files that hold them, and rules without effect.
func (p *Policy) Digest() string {
	meaning := []string{"mode " + p.mode.text}
	readsHome := slices.ContainsFunc(p.directories, func(d entry) bool { return strings.HasPrefix(d.text, "~") })
	for _, r := range slices.Concat(p.deny, p.ask, p.allow) {
		meaning = append(meaning, r.Text)
		readsHome = readsHome || r.path != nil && r.path.anchor == atHome
	}
	for _, setting := range p.otherSettings() {
		meaning = append(meaning, setting.ID+" "+setting.Text)
	}
	meaning = append(meaning, p.surroundingsMeaning()...)
	if readsHome {
		meaning = append(meaning, "home "+p.settings.Home)
	}
	slices.Sort(meaning)
	return engine.Digest(language, slices.Compact(meaning)...)
}

// otherSettings describes, as rules, what decides calls besides the rules and the mode.
func (p *Policy) otherSettings() []engine.Rule {
	all := p.asRules()
	for _, directory := range p.directories {
		all = append(all, engine.Rule{ID: directoriesKey, Action: toolcall.Allow, Text: directory.text})
	}
	if p.sandboxed {
		all = append(all, engine.Rule{ID: sandboxKey, Action: toolcall.Allow, Text: "commands in the sandbox"})
		for _, command := range p.box.lists[excludedKey] {
			all = append(all, engine.Rule{ID: excludedKey, Action: toolcall.Ask, Text: command.text})
		}
	}
	return all
}

// Needs are the arguments, since even a policy without rules reads commands and paths.
func (*Policy) Needs() engine.Needs { return engine.Needs{Arguments: true} }

// Terms name the engine.
func (p *Policy) Terms() engine.Terms {
	return engine.Terms{Language: language, Asks: !p.noPrompts}
}

// Start returns a decider that keeps no state.
func (p *Policy) Start(w *engine.Workspace) engine.Decider {
	return engine.Stateless(w, func(call *toolcall.Call) engine.Outcome { return p.hookedRequest(call).outcome() })
}

// Rules lists deny, ask and allow rules, in that order.
func (p *Policy) Rules() []engine.Rule { return described(p.rules) }

func described(rules []*rule) []engine.Rule {
	all := make([]engine.Rule, len(rules))
	for i, r := range rules {
		all[i] = r.Rule
	}
	return all
}

// Since lists the changes to the mode, the working directories, the sandbox and the rules that have an effect.
func (p *Policy) Since(before engine.Engine) []engine.Difference {
	earlier, ok := before.(*Policy)
	if !ok {
		return nil
	}
	var all []engine.Difference
	if p.mode.text != earlier.mode.text {
		detail := p.mode.text + ", was " + earlier.mode.text
		all = append(all, engine.Difference{Rule: "defaultMode", Kind: "changed", Detail: detail})
	}
	return append(all, engine.CompareRules(earlier.inEffect(), p.inEffect())...)
}

func (p *Policy) inEffect() []engine.Rule {
	return append(p.otherSettings(), described(slices.Concat(p.deny, p.ask, p.allow))...)
}

// verb is the name of an action's list.
func verb(action toolcall.Action) string { return strings.ToLower(string(action)) }
