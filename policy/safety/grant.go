// Package safety knows which shell commands a coding agent may be allowed to run without asking, and which are known
// to do harm. One table serves learn, suggest and lint, so that learn writes no rule of which lint would warn.
package safety

import (
	"regexp"
	"slices"
	"strings"
)

// Grant is the commands that an allow rule admits.
type Grant struct {
	Words []string
	// Open says that any words may follow.
	Open bool
}

// projectTool is a program that a package manager put into the project.
var projectTool = regexp.MustCompile(`^(?:\./)?(?:node_modules/\.bin|\.?venv/bin)/`)

// Safe is the widest grant for a command that is known to be safe, if there is one.
// If whole is false, the command goes on with words that are not known.
func Safe(command []string, whole bool) (Grant, bool) {
	if len(command) == 0 {
		return Grant{}, false
	}
	named := withProgram(projectTool.ReplaceAllString(command[0], ""), command)
	for i, r := range table {
		size := len(starts[i])
		if len(command) < size || !agrees(named, starts[i]) {
			continue
		}
		rest := command[size:]
		onlyTasks := !slices.ContainsFunc(rest, func(word string) bool { return !isTask(word) })
		switch {
		case r.use == anyArguments:
			return Grant{Words: command[:size], Open: true}, true
		case whole && (r.use == noArguments && len(rest) == 0 || r.use == moreTasks && onlyTasks):
			return Grant{Words: command}, true
		case r.use == runsTool && len(rest) > 0 && isTool(rest[0]):
			if inner, ok := Safe(rest, whole); ok {
				return Grant{Words: command[:size+len(inner.Words)], Open: inner.Open}, true
			}
		}
	}
	return Grant{}, false
}

// isTool reports whether a runner finds the program in the project. Under another name it may fetch a stranger's.
func isTool(program string) bool {
	const others = "python|python3|tsc|eslint|prettier|jest|vitest|mocha|rspec|rubocop"
	return slices.Contains(strings.Split(checkers+"|"+others, "|"), program)
}

var subcommand = regexp.MustCompile(`^[a-z][a-z\d:_-]*$`)

// Grants lists ways to allow a command, from the widest to the command itself, and says whether they are known to be
// safe. It offers none that would let anything run.
func Grants(command []string, whole bool) (grants []Grant, safe bool) {
	const mostWords = 4
	widest, safe := Safe(command, whole)
	if safe && !widest.Open {
		return []Grant{widest}, true
	}
	first := len(widest.Words)
	if !safe {
		first = stemSize(command)
	}
	for size := first; size > 0 && size <= len(command); size++ {
		if size > first && (size > mostWords || !subcommand.MatchString(command[size-1])) {
			break
		}
		grants = append(grants, Grant{Words: command[:size], Open: true})
	}
	if whole && len(command) > 0 {
		grants = append(grants, Grant{Words: command})
	}
	return slices.DeleteFunc(grants, func(g Grant) bool {
		return slices.ContainsFunc(g.Risks(), func(r Risk) bool { return r.Harm == RunsAnything || r.Harm == Shared })
	}), safe
}

// stemSize counts the program and its subcommands. It is 0 without any, since an unknown program may be a wrapper.
func stemSize(command []string) int {
	const most = 3
	size := 1
	for size < min(most, len(command)) && subcommand.MatchString(command[size]) {
		size++
	}
	if size == 1 {
		return 0
	}
	return size
}
