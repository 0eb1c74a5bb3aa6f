package claude

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/policy/engine"
)

// This file finds what settings say beyond the model. A key counts unless it is known to leave tool calls alone, so
// that a setting of a later Claude Code does not pass in silence.

// harmlessSettings are about the model, its context, the display, signing in and updates.
var harmlessSettings = wildcards(`
	$schema $comment _* //* #* comment description model *Model availableModels enforceAvailableModels modelOverrides
	effortLevel alwaysThinkingEnabled fastMode* switchModelsOnFlag language outputStyle autoCompact* claudeMd
	claudeMdExcludes skillListing* fileCheckpointingEnabled theme tui verbose viewMode editorMode vim* voice*
	spinner* show* terminal* statusLine subagentStatusLine spellcheck syntaxHighlightingDisabled autoScrollEnabled
	axScreenReader companyAnnouncements emojiCompletionEnabled diffTool fileSuggestion footerLinksRegexes
	keybindingFlavor prefersReducedMotion promptSuggestionEnabled respectGitignore wheelScrollAccelerationEnabled
	externalEditorContext permissionExplainerEnabled autoConnectIde autoInstallIdeExtension attribution
	includeCoAuthoredBy includeGitInstructions prUrlTemplate *NotifEnabled preferredNotifChannel teammateMode
	awaySummaryEnabled apiKeyHelper awsAuthRefresh awsCredentialExport gcpAuthRefresh forceLogin* otelHeadersHelper
	autoUpdates* minimumVersion required*Version cleanupPeriodDays feedbackSurvey* pluginTrustMessage env._*
	env.OTEL_* env.*_TELEMETRY env.DISABLE_ERROR_REPORTING env.DISABLE_AUTOUPDATER env.DISABLE_COST_WARNINGS
	env.DISABLE_*_COMMAND env.ANTHROPIC_*MODEL env.CLAUDE_CODE_SUBAGENT_MODEL env.MAX_THINKING_TOKENS
	env.CLAUDE_CODE_MAX_OUTPUT_TOKENS env.CLAUDE_CODE_EFFORT_LEVEL env.CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY
	env.CLAUDE_CODE_DISABLE_TERMINAL_TITLE sandbox._* sandbox.*._* permissions._* permissions.//*`)

func wildcards(patterns string) (all []wildcard) {
	for pattern := range strings.FieldsSeq(patterns) {
		all = append(all, parseWildcard(pattern))
	}
	return all
}

// settingGroups hold settings that are compared one by one.
var settingGroups = []string{"permissions", "env", "sandbox", "sandbox.network", "sandbox.filesystem"}

func isModelled(key string) bool {
	if name, inPermissions := strings.CutPrefix(key, "permissions."); inPermissions {
		return slices.Contains(permissionKeys, name)
	}
	others := []string{managedRulesOnlyKey, disableAutoKey, hooksKey}
	return slices.Contains(others, key) || slices.Contains(sandboxLists, key) || slices.Contains(sandboxSwitches, key)
}

// unmodelled has, by key, the values that the files give to settings that could affect a call and are not modelled.
// Each value comes with its scope, since Claude Code takes many keys from some scopes only.
type unmodelled map[string]string

func (u unmodelled) read(object gjson.Result, prefix string, s scope) {
	object.ForEach(func(name, value gjson.Result) bool {
		key := prefix + name.Str
		switch {
		case value.IsObject() && slices.Contains(settingGroups, key):
			u.read(value, key+".", s)
		case value.Type == gjson.Null, isModelled(key),
			slices.ContainsFunc(harmlessSettings, func(w wildcard) bool { return w.matches(key) }):
		case value.IsArray():
			var items []string
			for _, item := range value.Array() {
				items = append(items, canonicalJSON(item))
			}
			u[key] += fmt.Sprintf("%d:%s ", s, slices.Sorted(slices.Values(items)))
		default:
			u[key] += fmt.Sprintf("%d:%s ", s, canonicalJSON(value))
		}
		return true
	})
}

// canonicalJSON is the same for values that differ in layout or in the order of their keys.
func canonicalJSON(value gjson.Result) string {
	text := jsontext.Value(value.Raw)
	if text.Canonicalize() != nil {
		return value.Raw
	}
	return string(text)
}

// surroundings are what bears on a call besides the permissions.
type surroundings struct {
	hooks      []*hook
	box        sandbox
	unmodelled unmodelled
}

// hasSurroundings recognises settings that have a sandbox or hooks, and perhaps no permissions.
func hasSurroundings(source engine.Source) bool {
	return gjson.Get(source.Text, "sandbox").IsObject() || gjson.Get(source.Text, hooksKey).IsObject()
}

func (p *Policy) readSurroundings(files []*settingsFile) error {
	p.unmodelled = unmodelled{}
	for _, file := range files {
		p.unmodelled.read(file.json, "", file.scope)
	}
	p.hooks = readHooks(files)
	return p.readSandbox(files)
}

// surroundingsMeaning is their part of the digest. It is empty for settings that hold only permissions.
func (p *Policy) surroundingsMeaning() []string {
	all := p.sandboxMeaning()
	for key, values := range p.unmodelled {
		all = append(all, "setting "+key+" "+values)
	}
	for _, h := range p.hooks {
		all = append(all, "hook "+h.meaning)
		if p.runs(h) {
			all = append(all, "runs "+h.meaning+" in "+h.folder())
		}
	}
	return all
}

const (
	settingRemedy = "woulddeny does not model this; judge its effect on tool calls yourself"
	modeRemedy    = "transcripts do not show who chose a mode and who got the default; try it with a few people first"
)

// Doubts lists the changes whose effect a replay does not show. Without earlier settings, all that is set is new.
func (p *Policy) Doubts(before engine.Engine) []engine.Doubt {
	earlier, ok := before.(*Policy)
	if !ok {
		earlier = &Policy{mode: p.mode, writtenMode: p.writtenMode}
	}
	all := slices.Concat(p.hookDoubts(earlier), p.sandboxDoubts(earlier))
	for _, c := range changes(earlier.unmodelled, p.unmodelled) {
		// The values stay out of the text, since those of env can be secrets.
		all = append(all, c.doubt("the setting "+c.name+" is "+c.kind, settingRemedy))
	}
	was, now := earlier.mode.text, p.mode.text
	if was == now { // the file may have another scope than its name tells, and the built-in default may be auto
		was, now = cmp.Or(earlier.writtenMode, "none"), cmp.Or(p.writtenMode, "none")
	}
	if was != now {
		text := fmt.Sprintf("defaultMode changes from %s to %s", was, now)
		all = append(all, engine.Doubt{Text: text, Remedy: modeRemedy})
	}
	return all
}

// The kinds of change.
const (
	added   = "added"
	removed = "removed"
	changed = "changed"
)

// A change is to the thing of one name.
type change struct{ name, kind, meaning string }

func (c change) doubt(text, remedy string) engine.Doubt {
	return engine.Doubt{Text: text, Remedy: remedy, Meaning: c.meaning}
}

// changes compares two sets of things, which map names to meanings.
func changes(before, after map[string]string) (all []change) {
	names := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		was, existed := before[name]
		is, exists := after[name]
		c := change{name: name, kind: changed, meaning: fmt.Sprintf("%q %q %q", name, was, is)}
		switch {
		case !existed:
			c.kind = added
		case !exists:
			c.kind = removed
		case was == is:
			continue
		}
		c.meaning += " " + c.kind
		all = append(all, c)
	}
	return all
}
