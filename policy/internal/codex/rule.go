package codex

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A rule is one prefix_rule.
type rule struct {
	engine.Rule
	pattern       pattern
	justification string
}

func newRule(words pattern, action toolcall.Action, file string, line int) *rule {
	const longestID = 100 // Codex itself writes rules that hold a whole script
	sorted := make(pattern, len(words))
	for i, choices := range words {
		sorted[i] = sortedSet(choices)
	}
	return &rule{pattern: words, Rule: engine.Rule{
		ID: human.Clip(words.String(), longestID), File: file, Line: line, Action: action, Text: sorted.String(),
		Tools: []string{"exec_command"}, Arguments: []string{"cmd"}, AppliesTo: runsCommands,
	}}
}

// A networkRule is one network_rule. Codex applies it to connections, which a call does not show.
type networkRule struct {
	engine.Rule
	host string
}

func executableRule(name string, paths []string) engine.Rule {
	text := fmt.Sprintf("the rules for %s to match the paths %q", name, sortedSet(paths))
	return engine.Rule{ID: "host_executable " + name, Action: toolcall.Allow, Text: text}
}

// A pattern has, for each of a command's first words, the words that it may be.
type pattern [][]string

// String is as in "git push --force|-f".
func (p pattern) String() string {
	words := make([]string, len(p))
	for i, choices := range p {
		words[i] = strings.Join(quoted(choices), "|")
	}
	return strings.Join(words, " ")
}

// matchesArguments reports whether the command's words after its program start as the pattern's do.
func (p pattern) matchesArguments(command []string) bool {
	if len(command) < len(p) {
		return false
	}
	for i := 1; i < len(p); i++ {
		if !slices.Contains(p[i], command[i]) {
			return false
		}
	}
	return true
}

// covers reports whether the pattern matches every command that another does.
func (p pattern) covers(other pattern) bool {
	if len(other) < len(p) {
		return false
	}
	for i, choices := range p {
		if slices.ContainsFunc(other[i], func(word string) bool { return !slices.Contains(choices, word) }) {
			return false
		}
	}
	return true
}

// commandLines are the shortest commands that match: one with the first choice for each word, and one for each other
// choice.
func (p pattern) commandLines() []string {
	const most = 200
	first := make([]string, len(p))
	for i, choices := range p {
		first[i] = choices[0]
	}
	lines := []string{commandLine(first)}
	for i, choices := range p {
		for _, word := range choices[1:] {
			if len(lines) < most {
				lines = append(lines, commandLine(slices.Concat(first[:i], []string{word}, first[i+1:])))
			}
		}
	}
	return lines
}

func commandLine(words []string) string { return strings.Join(quoted(words), " ") }

var needsNoQuotes = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// quoted writes words as a shell takes them.
func quoted(words []string) []string {
	written := slices.Clone(words)
	for i, word := range words {
		if !needsNoQuotes.MatchString(word) {
			written[i] = "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
		}
	}
	return written
}

// matching finds the rules for a command. Only if none names its program as written does a path match by its last part.
func matching(byProgram map[string][]*rule, executables map[string][]string, command []string) []*rule {
	under := func(program string) (found []*rule) {
		for _, r := range byProgram[program] {
			if r.pattern.matchesArguments(command) {
				found = append(found, r)
			}
		}
		return found
	}
	program := command[0]
	if found := under(program); found != nil || !strings.Contains(program, "/") {
		return found
	}
	program = path.Clean(program)
	name := path.Base(program)
	if paths, limited := executables[name]; limited && !slices.Contains(paths, program) {
		return nil
	}
	return under(name)
}

func (r *rule) addTo(byProgram map[string][]*rule) {
	for _, program := range sortedSet(r.pattern[0]) {
		byProgram[program] = append(byProgram[program], r)
	}
}

// strictness orders the actions. UNKNOWN could be a denial, so only a denial outranks it.
func strictness(action toolcall.Action) int {
	return slices.Index([]toolcall.Action{toolcall.Allow, toolcall.Ask, toolcall.Unknown, toolcall.Deny}, action)
}
