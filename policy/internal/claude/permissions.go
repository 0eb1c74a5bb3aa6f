package claude

import (
	"fmt"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Permissions lists the rules that have an effect. An exception, written with !, does the opposite of its list.
func (p *Policy) Permissions() (all []engine.Permission) {
	for _, r := range slices.Concat(p.deny, p.ask, p.allow) {
		permission := engine.Permission{Rule: r.Rule, Targets: r.targets(), Covers: r.coversPermission, Own: r}
		switch {
		case r.isException() && r.Action == toolcall.Allow:
			permission.Action = toolcall.Ask
		case r.isException():
			permission.Action = toolcall.Allow
		}
		all = append(all, permission)
	}
	if len(p.directories) > 0 {
		all = append(all, p.directoriesPermission())
	}
	return all
}

// directoriesPermission is the additional directories as one allow rule, under the name that decisions give them.
func (p *Policy) directoriesPermission() engine.Permission {
	var folders []string
	for _, directory := range p.directories {
		folders = append(folders, directory.text)
	}
	slices.Sort(folders)
	rule := engine.Rule{
		ID: defaultPrefix + "reading in the working directories", File: p.directories[0].file,
		Line: p.directories[0].line, Action: toolcall.Allow, Text: fmt.Sprintf("%s %q", directoriesKey, folders),
	}
	isNew := func(folder string) bool { return !slices.Contains(folders, folder) }
	return engine.Permission{Rule: rule, Own: folders, Covers: func(other engine.Permission) bool {
		others, ok := other.Own.([]string)
		return ok && !slices.ContainsFunc(others, isNew)
	}}
}

func (r *rule) isException() bool { return r.path != nil && r.path.negated }

func (r *rule) targets() []engine.Target {
	switch {
	case r.tool == bash && r.command != nil:
		return []engine.Target{{Command: r.command.text}}
	case r.path != nil && !r.path.negated:
		glob := map[anchor]string{atRoot: "/", atHome: "~/"}[r.path.anchor] + r.path.glob
		if r.path.onlyContents {
			glob += "/**"
		}
		return []engine.Target{{Path: glob, Writes: r.tool == edit}}
	case r.domain != "":
		return []engine.Target{{URL: r.Constants[0]}}
	case r.tool == webFetch && r.bare():
		return []engine.Target{{URL: "https://example.com/"}}
	}
	return nil
}

func (r *rule) coversPermission(permission engine.Permission) bool {
	other, ok := permission.Own.(*rule)
	switch {
	case !ok || r.isException() || other.isException():
		return false
	case r.bare():
		// A rule on a path also reaches shell commands, which one on the whole tool may not.
		return r.names.matches(other.Tools[0]) && (other.path == nil || other.Action == toolcall.Allow)
	case r.tool != other.tool:
		return false
	case r.command != nil && other.command != nil:
		// Only a star of this pattern can match one of the other's.
		text := other.command.text
		return !strings.Contains(r.command.text, `\*`) && r.command.fit(text) == yes &&
			r.command.fit(strings.TrimSuffix(text, " *")) == yes
	case r.path != nil && other.path != nil:
		return r.path.covers(other.path)
	}
	return r.specifier == other.specifier
}

func (p *pathPattern) covers(other *pathPattern) bool {
	within := func(glob string) bool {
		return strings.HasPrefix(glob, p.glob+"/") || glob == p.glob && (other.onlyContents || !p.onlyContents)
	}
	return p.anchor == other.anchor && (p.glob == "**" || within(other.glob) || within("**/"+other.glob))
}

// Denying puts the rules into managed settings, which count whatever the other files say.
func (*Policy) Denying(targets []engine.Target) (rules []string, file engine.Source) {
	var quoted []string
	for _, target := range targets {
		var text string
		switch {
		case strings.Contains(target.Command, "*"):
			text = bash + "(" + target.Command + "*)"
		case target.Command != "":
			text = bash + "(" + target.Command + " *)"
		case target.URL != "":
			text = webFetch
		case target.Writes:
			text = edit + "(" + target.Path + ")"
		default:
			text = read + "(" + target.Path + ")"
		}
		rules, quoted = append(rules, text), append(quoted, string(toolcall.Text(text)))
	}
	settings := `{"permissions": {"deny": [` + strings.Join(quoted, ", ") + "]}}"
	return rules, engine.Source{File: "proposed/managed-settings.json", Text: settings}
}
