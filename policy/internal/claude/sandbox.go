package claude

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// The sandbox's keys, beside those that say whether it stands in for prompts.
const (
	allowedHostsKey = "sandbox.network.allowedDomains"
	deniedHostsKey  = "sandbox.network.deniedDomains"
	managedHostsKey = "sandbox.network.allowManagedDomainsOnly"
	strictHostsKey  = "sandbox.network.strictAllowlist"
	allowReadKey    = "sandbox.filesystem.allowRead"
	denyReadKey     = "sandbox.filesystem.denyRead"
	allowWriteKey   = "sandbox.filesystem.allowWrite"
	denyWriteKey    = "sandbox.filesystem.denyWrite"
	managedReadsKey = "sandbox.filesystem.allowManagedReadPathsOnly"
	filesOffKey     = "sandbox.filesystem.disabled"
	retriesKey      = "sandbox.allowUnsandboxedCommands"
)

var (
	sandboxLists = []string{
		excludedKey, allowedHostsKey, deniedHostsKey, allowReadKey, denyReadKey, allowWriteKey, denyWriteKey,
	}
	sandboxSwitches = []string{
		sandboxKey, sandboxAllowsKey, retriesKey, managedHostsKey, strictHostsKey, managedReadsKey, filesOffKey,
	}
)

// A sandbox is the limits that the operating system puts on commands.
type sandbox struct {
	// switches has those that are not at their default, by the setting that changed them. So retriesKey is here if
	// commands may not leave the sandbox.
	switches map[string]*rule
	// lists has the entries that have an effect, by key, with those that permission rules add.
	lists map[string][]limit
	// ownProxy says that a proxy of the user's decides on connections, in place of the lists.
	ownProxy bool
}

// A limit is an entry of one of the sandbox's lists.
type limit struct {
	text string
	rule *rule
	// inherited says that it comes from the permissions.
	inherited bool
}

func (s *sandbox) has(key string) bool { return s.switches[key] != nil }

// settingRule lets a decision name a setting as it names a rule.
func settingRule(id string, at entry, action toolcall.Action) *rule {
	return &rule{Rule: engine.Rule{ID: id, File: at.file, Line: at.line, Action: action}}
}

func (p *Policy) readSandbox(files []*settingsFile) error {
	var problems []error
	for _, f := range files {
		for _, key := range sandboxLists {
			if _, isRead := f.lists[key]; !isRead {
				problems = append(problems, f.readList(key, f.json.Get(key)))
			}
		}
		for _, key := range sandboxSwitches {
			problems = append(problems, f.readSwitch(key, f.json.Get(key)))
		}
		p.box.ownProxy = p.box.ownProxy || f.json.Get("sandbox.network.httpProxyPort").Type == gjson.Number
	}
	byAdmin := p.box.mergeSwitches(files)
	p.box.lists = map[string][]limit{}
	for _, f := range files {
		for key, limits := range p.limitsIn(f) {
			if p.box.takes(key, f.scope, byAdmin) {
				p.box.lists[key] = append(p.box.lists[key], limits...)
			}
		}
	}
	return errors.Join(problems...)
}

func (s scope) inRepository() bool { return s == project || s == local }

// mergeSwitches reports whether an administrator requires the sandbox, so that a repository cannot loosen it.
func (s *sandbox) mergeSwitches(files []*settingsFile) (byAdmin bool) {
	s.switches = map[string]*rule{}
	for _, f := range files {
		retries, set := f.switches[retriesKey]
		byAdmin = byAdmin || f.scope == managed && (f.switches[managedHostsKey] || set && !retries)
	}
	setBy := map[string]scope{}
	for _, f := range files {
		for _, key := range sandboxSwitches {
			on, set := f.switches[key]
			isDefault := on == (key == retriesKey || key == sandboxAllowsKey)
			undoesUser := f.scope.inRepository() && isDefault && s.has(key) && setBy[key] == user
			switch {
			case !set,
				(key == managedHostsKey || key == managedReadsKey) && f.scope != managed,
				(key == strictHostsKey || key == filesOffKey) && f.scope.inRepository(),
				undoesUser && (key == retriesKey || key == sandboxKey && byAdmin):
			case isDefault:
				delete(s.switches, key)
			default:
				at := entry{file: f.name, line: f.lineAt(f.json.Get(key).Index)}
				s.switches[key], setBy[key] = settingRule(key, at, toolcall.Deny), f.scope
			}
		}
		if f.scope == managed && f.json.Get("sandbox.filesystem").Exists() && !f.switches[filesOffKey] &&
			setBy[filesOffKey] != managed {
			delete(s.switches, filesOffKey)
		}
	}
	return byAdmin
}

// takes reports whether the entries that a scope gives to a list count.
func (s *sandbox) takes(key string, from scope, byAdmin bool) bool {
	switch key {
	case allowedHostsKey:
		locked := byAdmin || s.has(strictHostsKey)
		return from == managed || !s.has(managedHostsKey) && (from == user || !locked)
	case allowReadKey:
		return from == managed || !s.has(managedReadsKey)
	case excludedKey, allowWriteKey:
		return !byAdmin || !from.inRepository()
	}
	return true
}

// limitsIn gives one file's entries, by list.
func (p *Policy) limitsIn(f *settingsFile) map[string][]limit {
	all := map[string][]limit{}
	add := func(key string, written entry, inherited bool) {
		text := strings.TrimSpace(written.text)
		switch key {
		case allowedHostsKey, deniedHostsKey:
			text = normalHost(text)
		case allowReadKey, denyReadKey, allowWriteKey, denyWriteKey:
			if f.scope == user && !inherited && !path.IsAbs(text) && !strings.HasPrefix(text, "~") {
				text = "~/.claude/" + text
			}
			text = path.Clean(text)
			if folder, whole := strings.CutSuffix(text, "/**"); whole {
				text = path.Clean(folder + "/")
			}
		}
		all[key] = append(all[key], limit{text, settingRule(key+": "+written.text, written, toolcall.Deny), inherited})
	}
	for _, key := range sandboxLists {
		for _, written := range f.lists[key] {
			add(key, written, false)
		}
	}
	if !p.box.has(sandboxKey) {
		return all
	}
	for _, directory := range f.lists[directoriesKey] {
		add(allowWriteKey, directory, true)
	}
	for _, credential := range f.json.Get(`sandbox.credentials.files.#(mode=="deny")#.path`).Array() {
		at := f.lineAt(f.json.Get("sandbox.credentials.files").Index)
		add(denyReadKey, entry{text: credential.Str, file: f.name, line: at}, false)
	}
	for _, r := range slices.Concat(p.deny, p.allow) {
		if key, text := inheritance(r); key != "" && r.File == f.name {
			all[key] = append(all[key], limit{text, r, true})
		}
	}
	return all
}

// inheritance is the entry that a permission rule adds to the sandbox, if any.
func inheritance(r *rule) (key, text string) {
	key = map[string]string{
		"allow " + webFetch: allowedHostsKey, "deny " + webFetch: deniedHostsKey,
		"allow " + edit: allowWriteKey, "deny " + edit: denyWriteKey, "deny " + read: denyReadKey,
	}[verb(r.Action)+" "+r.tool]
	switch {
	case r.path != nil && !r.path.negated:
		return key, r.path.String()
	case r.tool == webFetch && strings.Contains(r.ID, "(domain:*)"):
		return key, "*"
	case r.domain != "" && !strings.Contains(strings.TrimPrefix(r.domain, "*."), "*"):
		return key, r.domain
	}
	return "", ""
}
