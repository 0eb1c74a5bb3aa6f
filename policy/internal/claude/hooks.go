package claude

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/policy/engine"
)

const (
	hooksKey            = "hooks"
	noHooksKey          = "disableAllHooks"
	managedHooksOnlyKey = "allowManagedHooksOnly"
	preToolUse          = "PreToolUse"
)

// The hooks of quietEvents can neither stop a call nor change what it does or returns.
var quietEvents = strings.Fields(`Notification Stop StopFailure SubagentStart SubagentStop TeammateIdle SessionEnd
	PreCompact PostCompact MessageDisplay InstructionsLoaded`)

// A hook is one handler of an event.
type hook struct {
	event, matcher string
	handler        gjson.Result
	at             entry
	scope          scope
	// meaning is the same for hooks that act alike.
	meaning string
	matches func(tool string) fit
	// timeouts counts those in a row.
	timeouts atomic.Int32
}

// readHooks gives the hooks that are switched on and could affect a tool call.
func readHooks(files []*settingsFile) []*hook {
	var all []*hook
	var allOff, managedOnly, unmanagedOff bool
	for _, file := range files {
		all = append(all, file.hooks()...)
		if off := file.json.Get(noHooksKey); off.Exists() {
			unmanagedOff = off.Type == gjson.True
			allOff = unmanagedOff && file.scope == managed
		}
		managedOnly = managedOnly || file.scope == managed && file.json.Get(managedHooksOnlyKey).Type == gjson.True
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(h *hook) bool {
		if allOff || h.scope != managed && (managedOnly || unmanagedOff) || seen[h.meaning] {
			return true
		}
		seen[h.meaning] = true
		return false
	})
}

// hooks keeps what is malformed as a hook that cannot be run, since Claude Code's answer to it is not known.
func (f *settingsFile) hooks() (all []*hook) {
	const shape = `write hooks as ` +
		`{"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "…"}]}]}`
	events := f.json.Get(hooksKey)
	if events.Type != gjson.Null && !events.IsObject() {
		f.warnings = append(f.warnings, f.mistake(events, shape).Error())
		return []*hook{f.newHook("malformed", "", events)}
	}
	events.ForEach(func(event, groups gjson.Result) bool {
		if slices.Contains(quietEvents, event.Str) || groups.Type == gjson.String { // a text is a comment
			return true
		}
		for _, group := range groups.Array() {
			handlers, matcher := group.Get("hooks"), group.Get("matcher")
			if !groups.IsArray() || !handlers.IsArray() || matcher.Type == gjson.JSON {
				f.warnings = append(f.warnings, f.mistake(groups, shape).Error())
				all = append(all, f.newHook("malformed "+event.Str, "", group))
				continue
			}
			for _, handler := range handlers.Array() {
				if inBackground := handler.Get("async").Bool() || handler.Get("asyncRewake").Bool(); !inBackground {
					all = append(all, f.newHook(event.Str, matcher.Str, handler))
				}
			}
		}
		return true
	})
	return all
}

func (f *settingsFile) newHook(event, matcher string, handler gjson.Result) *hook {
	h := &hook{
		event: event, matcher: cmp.Or(matcher, "*"), handler: handler, scope: f.scope,
		at: entry{file: f.name, line: f.lineAt(handler.Index)},
	}
	h.matches = matcherOf(h.matcher)
	var fields []string
	handler.ForEach(func(name, value gjson.Result) bool {
		if name.Str != "statusMessage" {
			fields = append(fields, name.Str+"="+canonicalJSON(value))
		}
		return true
	})
	slices.Sort(fields)
	h.meaning = fmt.Sprintf("%q %q %q", h.event, h.matcher, fields)
	return h
}

// name tells a hook from the others of its policy, as far as a short text can.
func (h *hook) name() string {
	const longest = 60
	what := cmp.Or(h.handler.Get("command").Str, h.handler.Get("type").Str)
	what = strings.Join(strings.Fields(what), " ")
	// It is cut between words, since a part of a secret would not be masked.
	if end := strings.Index(what[min(longest, len(what)):], " "); end >= 0 {
		what = what[:longest+end] + " …"
	}
	return fmt.Sprintf("%s hook on %s (%s)", h.event, h.matcher, what)
}

// canRun reports whether the hook is of the kind that --run-hooks covers.
func (h *hook) canRun() bool {
	return h.event == preToolUse && h.handler.Get("type").Str == "command" && h.handler.Get("command").Str != "" &&
		h.handler.Get("shell").Str != "powershell"
}

func (p *Policy) runs(h *hook) bool { return p.settings.RunHooks && h.canRun() }

// hookWarnings say which hooks decide calls beside the rules, and whether they count.
func (p *Policy) hookWarnings() (all []string) {
	for _, h := range p.hooks {
		warning := "hooks." + h.event + " can allow or deny calls, but is not run: the decisions are the rules' alone"
		if p.runs(h) {
			warning = "with --run-hooks, the policy's PreToolUse commands were run on the calls"
		}
		warning = h.at.file + ": " + warning
		if (h.event == preToolUse || h.event == "PermissionRequest") && !slices.Contains(all, warning) {
			all = append(all, warning)
		}
	}
	return all
}

const (
	hookRemedy = "hooks are not run; read what this one does, or, for a PreToolUse command that you trust, " +
		"check with --run-hooks"
	otherHookRemedy = "this kind of hook cannot be replayed; read what it does"
	goneHookRemedy  = "it may have stopped calls that are not in this traffic; read what it did"
)

func (p *Policy) hookDoubts(earlier *Policy) (all []engine.Doubt) {
	for _, c := range changes(hooksByName(earlier.hooks), hooksByName(p.hooks)) {
		cannotRun := func(h *hook) bool { return h.name() == c.name && !h.canRun() }
		text := "the " + c.name + " is " + c.kind
		switch {
		case slices.ContainsFunc(slices.Concat(earlier.hooks, p.hooks), cannotRun):
			all = append(all, c.doubt(text, otherHookRemedy))
		case !p.settings.RunHooks:
			all = append(all, c.doubt(text, hookRemedy))
		case c.kind != added:
			all = append(all, c.doubt(text, goneHookRemedy))
		}
	}
	return all
}

func hooksByName(hooks []*hook) map[string]string {
	meanings := map[string]string{}
	byMeaning := func(a, b *hook) int { return cmp.Compare(a.meaning, b.meaning) }
	for _, h := range slices.SortedFunc(slices.Values(hooks), byMeaning) {
		meanings[h.name()] += h.meaning
	}
	return meanings
}
