package protection

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/policy/engine"
)

const mostSuspects = 100

// suspects finds the names in a policy that were probably meant for others in the traffic.
func (s *survey) suspects(candidate *run.Subject) (found []run.Suspect, whyNot string) {
	if !candidate.HasSource() {
		return nil, "an external engine's rules cannot be read"
	}
	rules, tools := candidate.Policy.Rules(), s.toolNames()
	names := sync.OnceValue(func() (all []*toolName) {
		for _, tool := range tools {
			all = append(all, nameOf(tool))
		}
		return all
	})
	found = s.otherAgents(candidate.Policy.Terms().Language)
	for _, rule := range rules {
		add := func(kind, written, meant string) {
			id := run.FindingID("s", rule.Text, string(rule.Action), kind, written)
			isNew := !slices.ContainsFunc(found, func(other run.Suspect) bool { return other.ID == id })
			if meant != "" && isNew && len(found) < mostSuspects {
				found = append(found, run.Suspect{
					ID: id, Rule: rule.ID, File: rule.File, Line: rule.Line, Kind: kind, Written: written, Meant: meant,
				})
			}
		}
		for _, pattern := range rule.Tools {
			if !slices.ContainsFunc(tools, glob.New(pattern).Match) {
				add("tool", pattern, meantTool(rules, rule, s.patternOf(pattern), names()))
			}
		}
		if len(rule.Arguments) == 0 {
			continue
		}
		paths := s.pathsUnder(rule)
		for _, argument := range rule.Arguments {
			add("argument", argument, meantArgument(rule, plainPath(argument), paths))
		}
	}
	found = append(found, s.mentions.suspects(candidate.Policy.Permissions())...)
	return found[:min(mostSuspects, len(found))], ""
}

// otherAgents finds the shell tools that a permission file cannot see into. Their calls would pass as unchanged.
func (s *survey) otherAgents(language string) (found []run.Suspect) {
	at := slices.IndexFunc(codingAgents, func(agent *codingAgent) bool { return agent.language == language })
	if at < 0 || codingAgents[at].readsOtherShells {
		return nil
	}
	for _, tool := range slices.Sorted(maps.Keys(shellTools)) {
		if t := s.tools[tool]; t != nil && t.counted && shellTools[tool] != codingAgents[at] {
			found = append(found, run.Suspect{
				ID: run.FindingID("s", language, tool), Kind: run.OtherAgent, Written: language, Meant: tool,
			})
		}
	}
	return found
}

// meantTool is the tool that a pattern nearly matches, unless the policy shows that it knows the two apart.
func meantTool(rules []engine.Rule, rule engine.Rule, pattern *toolPattern, names []*toolName) string {
	selective := !rule.AppliesTo("no tool has this name")
	for _, name := range names {
		if !pattern.nearlyMatches(name) {
			continue
		}
		tool := name.text
		namesBoth := func(r engine.Rule) bool {
			return slices.Contains(r.Tools, pattern.text) && glob.NewSet(r.Tools).Match(tool)
		}
		if selective && rule.AppliesTo(tool) || slices.ContainsFunc(rules, namesBoth) {
			continue // an engine may know a tool by several names
		}
		return tool
	}
	return ""
}

// pathsUnder lists the arguments of the tools that a rule is about.
func (s *survey) pathsUnder(rule engine.Rule) []string {
	all := map[string]bool{}
	for name, t := range s.tools {
		if len(t.paths) > 0 && concerns(rule, name) {
			maps.Copy(all, t.paths)
		}
	}
	return slices.Sorted(maps.Keys(all))
}

// meantArgument is a recorded path that resembles an absent one, or has its name at another depth.
func meantArgument(rule engine.Rule, written string, paths []string) string {
	if slices.Contains(paths, written) {
		return ""
	}
	for _, path := range paths {
		named := slices.ContainsFunc(rule.Arguments, func(other string) bool { return plainPath(other) == path })
		moved := strings.HasSuffix(path, "."+written) || strings.HasSuffix(written, "."+path)
		if !named && (moved || fewEditsApart(squeezed(written), squeezed(path))) {
			return path
		}
	}
	return ""
}
