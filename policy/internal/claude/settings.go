package claude

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/policy/engine"
)

// A scope is whose settings a file holds. A later scope overrides an earlier one.
type scope int

const (
	user scope = iota
	project
	local
	managed
)

// The keys that are read beside the three lists of rules.
const (
	modeKey             = "permissions.defaultMode"
	directoriesKey      = "permissions.additionalDirectories"
	disableBypassKey    = "permissions.disableBypassPermissionsMode"
	disableAutoKey      = "disableAutoMode"
	noPromptsKey        = "permissions.denyInsteadOfPrompting"
	blockReadsKey       = "permissions.blockReadsOutsideWorkingDirectories"
	blockWritesKey      = "permissions.blockWritesOutsideWorkingDirectories"
	managedRulesOnlyKey = "allowManagedPermissionRulesOnly"
	sandboxKey          = "sandbox.enabled"
	sandboxAllowsKey    = "sandbox.autoAllowBashIfSandboxed"
	excludedKey         = "sandbox.excludedCommands"
)

var permissionKeys = []string{
	"allow", "ask", "deny", "defaultMode", "additionalDirectories", "disableBypassPermissionsMode", disableAutoKey,
	"denyInsteadOfPrompting", "blockReadsOutsideWorkingDirectories", "blockWritesOutsideWorkingDirectories",
}

// An entry is a string in a settings file.
type entry struct {
	text, file string
	line       int
}

// A settingsFile is what one file says about permissions.
type settingsFile struct {
	name     string
	scope    scope
	json     gjson.Result
	lists    map[string][]entry
	switches map[string]bool
	mode     entry
	warnings []string
	// newlines are the offsets at which the lines end.
	newlines []int
}

// Recognises reports whether one of the files is JSON with permissions, or has a name that Claude Code gives to
// settings. A file with woulddeny's or TealTiger's rules is neither, whatever its name.
func Recognises(sources []engine.Source) bool {
	return slices.ContainsFunc(sources, func(source engine.Source) bool {
		name := strings.ToLower(path.Base(slashed(source.File)))
		if !strings.HasPrefix(strings.TrimSpace(source.Text), "{") && path.Ext(name) != ".json" || hasOwnRules(source) {
			return false
		}
		opensPermissions := regexp.MustCompile(`"permissions"\s*:`) // also in a file that is no valid JSON
		return strings.HasSuffix(name, "settings.json") || strings.HasSuffix(name, "settings.local.json") ||
			opensPermissions.MatchString(source.Text) || hasSurroundings(source)
	})
}

// hasOwnRules reports whether a file has woulddeny's or TealTiger's rules. Such a file may be YAML under any name.
func hasOwnRules(source engine.Source) bool {
	var top any
	if yaml.Unmarshal([]byte(source.Text), &top) != nil {
		return gjson.Get(source.Text, "rules").Exists() || gjson.Get(source.Text, "policies").Exists()
	}
	_, isList := top.([]any)
	keys, _ := top.(map[string]any)
	return isList || keys["rules"] != nil || keys["policies"] != nil
}

func scopeOf(file string, settings engine.Settings) scope {
	file = slashed(file)
	folder, name := path.Dir(file), path.Base(file)
	home := slashed(settings.HomeOf(file))
	switch {
	case strings.Contains(name, "managed-settings") || path.Base(folder) == "managed-settings.d":
		return managed
	case strings.HasSuffix(name, ".local.json"):
		return local
	case folder == "~/.claude" || home != "" && folder == path.Join(home, ".claude"):
		return user
	case strings.HasPrefix(name, "user-settings"):
		return user
	}
	return project
}

func readSettings(source engine.Source) (*settingsFile, error) {
	f := &settingsFile{name: source.File, lists: map[string][]entry{}, switches: map[string]bool{}}
	for offset, c := range source.Text {
		if c == '\n' {
			f.newlines = append(f.newlines, offset)
		}
	}
	opens := strings.TrimSpace(source.Text)
	if !strings.HasPrefix(opens, "{") && !strings.HasPrefix(opens, "/") || hasOwnRules(source) { // "/" starts a comment
		return nil, fmt.Errorf(`%s:1: these are no Claude Code settings, which look like `+
			`{"permissions": {"deny": []}}; `+
			"a policy's files must all be in one language", f.name)
	}
	if err := f.checkSyntax(source.Text); err != nil {
		return nil, err
	}
	f.json = gjson.Parse(source.Text)
	get := func(key string) gjson.Result { return gjson.Get(source.Text, key) }
	permissions := get("permissions")
	if permissions.Exists() && !permissions.IsObject() {
		return nil, f.mistake(permissions, `permissions must be an object, as in {"deny": ["Bash(curl *)"]}`)
	}
	var problems []error
	listKeys := []string{"permissions.deny", "permissions.ask", "permissions.allow", directoriesKey, excludedKey}
	for _, key := range listKeys {
		problems = append(problems, f.readList(key, get(key)))
	}
	switchKeys := []string{
		noPromptsKey, blockReadsKey, blockWritesKey, managedRulesOnlyKey, sandboxKey, sandboxAllowsKey,
	}
	for _, key := range switchKeys {
		problems = append(problems, f.readSwitch(key, get(key)))
	}
	for _, key := range []string{disableBypassKey, disableAutoKey, "permissions." + disableAutoKey} {
		problems = append(problems, f.readDisable(key, get(key)))
	}
	problems = append(problems, f.readMode(get(modeKey)))
	f.noteUnread(permissions, get)
	return f, errors.Join(problems...)
}

func (f *settingsFile) checkSyntax(text string) error {
	var syntax *jsontext.SyntacticError
	err := json.Unmarshal([]byte(text), new(jsontext.Value))
	if !errors.As(err, &syntax) {
		return err
	}
	line := f.lineAt(int(syntax.ByteOffset))
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return fmt.Errorf("%s:%d: %q is set twice, so Claude Code drops the first; merge the two",
			f.name, line, syntax.JSONPointer.LastToken())
	}
	return fmt.Errorf("%s:%d: %w; Claude Code's settings are strict JSON, without comments or trailing commas",
		f.name, line, syntax.Err)
}

func (f *settingsFile) readList(key string, list gjson.Result) error {
	if !list.Exists() {
		return nil
	}
	if !list.IsArray() {
		return f.mistake(list, key+" must be a list of strings; put it in [ ]")
	}
	var err error
	list.ForEach(func(_, item gjson.Result) bool {
		if item.Type != gjson.String || strings.TrimSpace(item.Str) == "" {
			err = f.mistake(item, "each item of "+key+" must be a string that is not empty; rewrite or remove this one")
		}
		f.lists[key] = append(f.lists[key], entry{text: item.Str, file: f.name, line: f.lineAt(item.Index)})
		return err == nil
	})
	return err
}

func (f *settingsFile) readSwitch(key string, value gjson.Result) error {
	if !value.Exists() {
		return nil
	}
	if !value.IsBool() {
		return f.mistake(value, key+" must be true or false, without quotes")
	}
	f.switches[key] = value.Bool()
	return nil
}

func (f *settingsFile) readDisable(key string, value gjson.Result) error {
	if value.Exists() && value.Str != "disable" {
		return f.mistake(value, key+` must be "disable", or be left out`)
	}
	f.switches[key] = value.Exists()
	return nil
}

func (f *settingsFile) readMode(value gjson.Result) error {
	if !value.Exists() {
		return nil
	}
	if !slices.Contains(modes, value.Str) {
		return f.mistake(value, fmt.Sprintf("unknown defaultMode %q; %s", value, hint.Nearest(value.String(), modes)))
	}
	f.mode = entry{text: value.Str, file: f.name, line: f.lineAt(value.Index)}
	if f.mode.text == manualAlias {
		f.mode.text = manual
	}
	return nil
}

// noteUnread warns of keys that look as if they decided calls, and do not here.
func (f *settingsFile) noteUnread(permissions gjson.Result, get func(key string) gjson.Result) {
	warn := func(at gjson.Result, message string) { f.warnings = append(f.warnings, f.mistake(at, message).Error()) }
	permissions.ForEach(func(key, value gjson.Result) bool {
		if !slices.Contains(permissionKeys, key.Str) {
			warn(value, fmt.Sprintf("%q is ignored in permissions; %s", key.Str, hint.Nearest(key.Str, permissionKeys)))
		}
		return true
	})
	for _, key := range []string{"allow", "ask", "deny", "defaultMode", "additionalDirectories"} {
		if misplaced := get(key); misplaced.Exists() {
			warn(misplaced, key+" is ignored here; move it into permissions")
		}
	}
}

func (f *settingsFile) lineAt(offset int) int {
	before, _ := slices.BinarySearch(f.newlines, offset)
	return before + 1
}

func (f *settingsFile) mistake(at gjson.Result, message string) error {
	return fmt.Errorf("%s:%d: %s", f.name, f.lineAt(at.Index), message)
}
