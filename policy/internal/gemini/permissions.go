package gemini

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Permissions lists the written rules, also those for other modes, since any session may switch to one.
func (p *Policy) Permissions() (all []engine.Permission) {
	for _, r := range p.written {
		all = append(all, engine.Permission{Rule: r.Rule, Targets: r.targets(), Covers: r.coversPermission, Own: r})
	}
	return all
}

// namedArgument finds where an argsPattern turns from an argument's name to its value.
var namedArgument = regexp.MustCompile(`^.*?"(\w+)\\?":(?:\\s\*)?\\?"`)

func (r *rule) targets() []engine.Target {
	c := r.condition
	switch {
	case c == nil:
		return nil
	case c.key == "commandPrefix":
		return []engine.Target{{Command: c.written + " *"}}
	case c.key == "commandRegex":
		return []engine.Target{{Command: c.written, Regexp: true}}
	}
	name, value := "", c.written
	if found := namedArgument.FindStringSubmatch(c.written); found != nil {
		name, value = found[1], c.written[len(found[0]):]
	}
	switch {
	case name == "command":
		return []engine.Target{{Command: value, Regexp: true}}
	case strings.HasSuffix(name, "path") || name == "" && (r.tool == "read_file" || soundsLikeAnEdit(r.tool)):
		return []engine.Target{{Path: value, Regexp: true, Writes: soundsLikeAnEdit(r.tool)}}
	}
	return nil
}

func (r *rule) coversPermission(permission engine.Permission) bool {
	other, ok := permission.Own.(*rule)
	if !ok || r.rank < other.rank || r.rank == other.rank && r.Action != other.Action {
		return false
	}
	sameScope := (r.tool == other.tool || r.tool == "*") && r.server == other.server && r.subagent == other.subagent &&
		reflect.DeepEqual(r.annotations, other.annotations) && (r.sessions == "" || r.sessions == other.sessions) &&
		(r.allowsRedirection || !other.allowsRedirection)
	wider, narrower := r.condition, other.condition
	if !sameScope || wider == nil || narrower == nil {
		return sameScope && wider == nil
	}
	return wider.key == narrower.key && (wider.written == narrower.written ||
		wider.key == "commandPrefix" && strings.HasPrefix(narrower.written, wider.written+" "))
}

// Denying gives the rules the highest priority of the highest tier that the policy has.
func (p *Policy) Denying(targets []engine.Target) (rules []string, file engine.Source) {
	file.File = "proposed.toml"
	for _, r := range p.written {
		if r.rank >= adminRank {
			file.File = r.File
		}
	}
	for _, target := range targets {
		keys := []string{`toolName = "web_fetch"`}
		switch {
		case target.Command != "":
			prefix, _, _ := strings.Cut(target.Command, " *")
			keys = []string{`toolName = "` + shellTool + `"`, "commandPrefix = " + string(toolcall.Text(prefix))}
		case target.Path != "":
			tools := `["read_file", "read_many_files", "` + shellTool + `"]`
			if target.Writes {
				tools = `["write_file", "replace", "` + shellTool + `"]`
			}
			name := strings.TrimRight(strings.TrimLeft(target.Path, "~*/"), "*")
			keys = []string{"toolName = " + tools, "argsPattern = '" + regexp.QuoteMeta(name) + "'"}
		}
		keys = append(keys, `decision = "deny"`, fmt.Sprint("priority = ", highestPriority))
		rule := "[[rule]]\n" + strings.Join(keys, "\n")
		rules = append(rules, rule)
	}
	file.Text = strings.Join(rules, "\n")
	return rules, file
}
