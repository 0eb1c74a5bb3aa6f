package claude

import (
	"path"
	"slices"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// The permission modes.
const (
	manual      = "default"
	acceptEdits = "acceptEdits"
	plan        = "plan"
	auto        = "auto"
	dontAsk     = "dontAsk"
	bypass      = "bypassPermissions"
	// manualAlias is another name for manual.
	manualAlias = "manual"
)

var modes = []string{manual, manualAlias, acceptEdits, plan, auto, dontAsk, bypass}

// limits are the settings that hold in every mode. One file that sets a limit is enough, and no other can lift it.
type limits struct {
	noBypass, noAuto, noPrompts, noReadsOutside, noWritesOutside bool
}

func (p *Policy) mergeMode(files []*settingsFile) {
	set := func(key string) bool {
		return slices.ContainsFunc(files, func(f *settingsFile) bool { return f.switches[key] })
	}
	p.limits = limits{
		noBypass: set(disableBypassKey), noAuto: set(disableAutoKey) || set("permissions."+disableAutoKey),
		noPrompts: set(noPromptsKey), noReadsOutside: set(blockReadsKey), noWritesOutside: set(blockWritesKey),
	}
	p.mode = entry{text: manual}
	for _, file := range files {
		if file.mode.text == "" {
			continue
		}
		p.mode, p.writtenMode = file.mode, file.mode.text
		if !file.maySetItsMode() {
			p.mode = entry{text: manual}
			p.warn("%s:%d: Claude Code takes the mode %s only from user or managed settings",
				file.name, file.mode.line, file.mode.text)
		}
	}
	if p.forbids(p.mode.text) {
		p.warn("%s:%d: the mode %s is disabled, so it has no effect", p.mode.file, p.mode.line, p.mode.text)
		p.mode = entry{text: manual}
	}
}

// maySetItsMode ignores bypass only in a file that is surely a project's, since that error would hide a loosening.
func (f *settingsFile) maySetItsMode() bool {
	switch f.mode.text {
	case auto:
		return f.scope == user || f.scope == managed
	case bypass:
		return f.scope != local && (f.scope != project || path.Base(path.Dir(slashed(f.name))) != ".claude")
	}
	return true
}

func (l limits) forbids(mode string) bool {
	return mode == bypass && l.noBypass || mode == auto && l.noAuto
}

// asRules describes the limits that are set.
func (l limits) asRules() (all []engine.Rule) {
	add := func(on bool, key, text string) {
		if on {
			all = append(all, engine.Rule{ID: key, Action: toolcall.Deny, Text: text})
		}
	}
	add(l.noBypass, disableBypassKey, "the mode "+bypass)
	add(l.noAuto, disableAutoKey, "the mode "+auto)
	add(l.noPrompts, noPromptsKey, "calls that would ask")
	add(l.noReadsOutside, blockReadsKey, "reads outside the working directories")
	add(l.noWritesOutside, blockWritesKey, "edits outside the working directories")
	return all
}

// ModeReplacedIn is the default mode of an earlier policy, or nothing if it is also this one's.
func (p *Policy) ModeReplacedIn(before engine.Engine) string {
	former := manual
	if earlier, ok := before.(*Policy); ok {
		former = earlier.mode.text
	}
	if former == p.mode.text {
		return ""
	}
	return former
}

// modeOf is the mode in which a call is replayed, and whether that is the recorded one. It is not if the settings
// forbid that mode, or replace it as the default.
func (p *Policy) modeOf(recorded string) (mode entry, kept bool) {
	if recorded == manualAlias {
		recorded = manual
	}
	if !slices.Contains(modes, recorded) || p.forbids(recorded) || recorded == p.mode.text {
		return p.mode, false
	}
	if recorded == p.settings.FormerMode {
		return p.mode, false
	}
	return entry{text: recorded}, true
}

func (q *request) acceptsEdits() bool { return q.mode.text == acceptEdits || q.mode.text == auto }

// neverAsks says that what would ask is denied.
func (q *request) neverAsks() bool { return q.mode.text == dontAsk || q.noPrompts }

func (q *request) actionAt(l level) toolcall.Action {
	switch {
	case l == runs || q.mode.text == bypass && l < insists:
		return toolcall.Allow
	case l == denies || q.neverAsks():
		return toolcall.Deny
	}
	return toolcall.Ask
}

// modeRule names, as a rule, what turned a prompt into the given action.
func (q *request) modeRule(action toolcall.Action) engine.Rule {
	switch {
	case action == toolcall.Deny && q.mode.text != dontAsk:
		return engine.Rule{ID: noPromptsKey}
	case q.modeKept:
		return engine.Rule{ID: "the session's mode: " + q.mode.text}
	}
	return engine.Rule{ID: "defaultMode: " + q.mode.text, File: q.mode.file, Line: q.mode.line}
}
