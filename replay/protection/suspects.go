package protection

import (
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/naming"
	"github.com/woulddeny/woulddeny/policy/engine"
)

const mostSuspects = 100

// suspects finds the names in a policy that were probably meant for others in the traffic.
func (s *survey) suspects(candidate *run.Subject) (found []run.Suspect, whyNot string) {
	if !candidate.HasSource() {
		return nil, "an external engine's rules cannot be read"
	}
	rules, tools := candidate.Policy.Rules(), s.toolNames()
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
				add("tool", pattern, meantTool(rules, rule, pattern, tools))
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

// meantTool is the tool that a pattern nearly matches, unless the policy shows that it knows the two apart.
func meantTool(rules []engine.Rule, rule engine.Rule, pattern string, tools []string) string {
	selective := !rule.AppliesTo("no tool has this name")
	for _, tool := range tools {
		if !nearlyMatches(pattern, tool) {
			continue
		}
		namesBoth := func(r engine.Rule) bool {
			return slices.Contains(r.Tools, pattern) && glob.NewSet(r.Tools).Match(tool)
		}
		if selective && rule.AppliesTo(tool) || slices.ContainsFunc(rules, namesBoth) {
			continue // an engine may know a tool by several names
		}
		return tool
	}
	return ""
}

func nearlyMatches(pattern, tool string) bool {
	barePattern, bareTool := naming.Bare(pattern), naming.Bare(tool)
	if alike(pattern, tool) || alike(pattern, bareTool) || barePattern != "*" && alike(barePattern, tool) {
		return true
	}
	// A server's name may also be joined by one underscore or dash, as in github_delete_branch.
	words := naming.Words(tool)
	for i := 1; i < min(len(words), 3) && len(naming.Words(pattern))+strings.Count(pattern, "*") > 1; i++ {
		if glob.New(squeezed(pattern)).Match(strings.Join(words[i:], "")) && isPrefix(words[:i]) {
			return true
		}
	}
	return false
}

// isPrefix reports whether words may be a server's name, and not the start of the tool's own as in get_delete_log.
func isPrefix(words []string) bool { return !naming.OnlyReads(strings.Join(words, "_")) }

var separators = strings.NewReplacer("_", "", "-", "", " ", "", ".", "")

func squeezed(name string) string { return separators.Replace(strings.ToLower(name)) }

// alike allows for letter case, separators, and an edit or two, by the length of the name.
func alike(pattern, name string) bool {
	before, after, wild := strings.Cut(pattern, "*")
	if !wild {
		return fewEditsApart(squeezed(pattern), squeezed(name))
	}
	if glob.New(strings.ToLower(pattern)).Match(strings.ToLower(name)) {
		return true
	}
	if strings.Trim(after, "*") != "" && strings.Trim(before, "*") != "" {
		return glob.New(squeezed(pattern)).Match(squeezed(name))
	}
	// Compare the pattern's one literal part with as many whole words at that end of the name, or anywhere.
	literal, words := naming.Words(before+after), naming.Words(name)
	for at := 0; len(literal) > 0 && at+len(literal) <= len(words); at++ {
		placed := (before == "" || at == 0) && (strings.HasSuffix(pattern, "*") || at+len(literal) == len(words))
		if placed && fewEditsApart(strings.Join(literal, ""), strings.Join(words[at:at+len(literal)], "")) {
			return true
		}
	}
	return false
}

func fewEditsApart(written, recorded string) bool {
	const shortestForOneEdit, shortestForTwo, longest = 4, 7, 200
	edits := 0
	switch size := max(len(written), len(recorded)); {
	case size > longest:
	case size >= shortestForTwo:
		edits = 2
	case size >= shortestForOneEdit:
		edits = 1
	}
	if written == recorded || edits == 0 || max(len(written)-len(recorded), len(recorded)-len(written)) > edits {
		return written == recorded
	}
	distance := levenshtein.ComputeDistance(written, recorded)
	return distance <= edits || distance == 2 && sameLetters(written, recorded) // two that have changed places
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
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
