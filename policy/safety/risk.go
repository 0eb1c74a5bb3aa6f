package safety

import (
	"path"
	"slices"
	"strings"
)

// Harm is what a command does, worded to follow "which".
type Harm string

// The kinds of harm.
const (
	Publishes    Harm = "publishes or sends data"
	Downloads    Harm = "downloads"
	Destroys     Harm = "destroys work or data"
	RunsAnything Harm = "runs any code"
	Shared       Harm = "runs a program from a folder that anybody can write to"
)

// Risk is a command that a grant admits, and that is known to do harm.
type Risk struct {
	Command []string
	Harm    Harm
}

// anyCode stands in an example for what an interpreter or a wrapper is given.
const anyCode = "ANYTHING"

// Risks lists what the grant admits that is known to do harm. That there is none does not make it safe.
func (g Grant) Risks() []Risk {
	const deepest = 8 // wrappers within wrappers
	return g.risks(deepest)
}

func (g Grant) risks(depth int) (all []Risk) {
	switch {
	case len(g.Words) == 0 && g.Open || depth == 0:
		return []Risk{g.followedBy(RunsAnything, anyCode)}
	case len(g.Words) == 0:
		return nil
	case isShared(g.Words[0]):
		return []Risk{g.followedBy(Shared)}
	}
	if g.Open && len(g.Words) == 2 && g.Words[0] == "git" && g.Words[1] == "-C" { // examples need a folder there
		g.Words = []string{"git", "-C", "."}
	}
	if widest, ok := Safe(g.Words, !g.Open); ok && (widest.Open || !g.Open) {
		return nil
	}
	asWritten := withProgram(path.Base(g.Words[0]), g.Words)
	for i, r := range table {
		named, start := asWritten, starts[i]
		if len(start) > 1 {
			named = withoutLeadingOptions(asWritten)
		}
		if !agrees(named, start) || len(named) < len(start) && !g.Open {
			continue
		}
		reach := min(len(named), len(start))
		for _, missing := range spellings(start[reach:]) {
			longer := Grant{Words: slices.Concat(g.Words, missing), Open: g.Open}
			all = append(all, r.risks(longer, named[reach:], depth)...)
		}
	}
	return all
}

// risks are those of a grant that has the row's start, and then the rest.
func (r row) risks(g Grant, rest []string, depth int) (all []Risk) {
	operand := slices.IndexFunc(rest, func(word string) bool { return !isOption(word) })
	only := strings.Fields(r.only)
	switch {
	case r.use == wraps || r.use == runsTool:
		if g.Words[0] == "command" && len(rest) > 0 && rest[0] == "-v" { // command -v looks a name up
			return nil
		}
		for len(rest) > 0 && isWrapperArgument(rest[0]) {
			rest = rest[1:]
		}
		for _, inner := range (Grant{Words: rest, Open: g.Open}).risks(depth - 1) {
			all = append(all, g.followedBy(inner.Harm, inner.Command[len(rest):]...))
		}
	case r.use == interprets && operand >= 0:
		if isShared(rest[operand]) {
			return []Risk{g.followedBy(Shared)}
		}
		if rest[0] == "-m" { // python -m pip is pip
			for _, inner := range (Grant{Words: rest[1:], Open: g.Open}).risks(depth - 1) {
				all = append(all, g.followedBy(inner.Harm, inner.Command[len(rest)-1:]...))
			}
		}
	case r.use == interprets && len(rest) == 0 && g.Open:
		return []Risk{g.followedBy(RunsAnything, append(only, anyCode)...)}
	case r.use == interprets && g.Open && !slices.Contains([]string{"--version", "-V", "-n"}, rest[0]):
		return []Risk{g.followedBy(RunsAnything, anyCode)}
	case r.use != harmful:
	case r.only == "", r.only == anyOperand && operand >= 0,
		slices.ContainsFunc(rest, func(word string) bool { return slices.Contains(only, word) }):
		return []Risk{g.followedBy(r.harm)}
	case g.Open:
		for _, word := range only {
			all = append(all, g.followedBy(r.harm, word))
		}
	}
	return all
}

func (g Grant) followedBy(harm Harm, words ...string) Risk {
	return Risk{Command: slices.Concat(g.Words, words), Harm: harm}
}

// isWrapperArgument recognises an option, an assignment or a duration.
func isWrapperArgument(word string) bool {
	return word == "" || isOption(word) || strings.Contains(word, "=") || '0' <= word[0] && word[0] <= '9'
}

func withoutLeadingOptions(command []string) []string {
	rest := command[1:]
	for len(rest) > 0 && slices.Contains(leadingOptions, rest[0]) {
		rest = rest[min(2, len(rest)):]
	}
	return append([]string{command[0]}, rest...)
}

func isShared(file string) bool {
	cleaned := path.Clean(file) + "/"
	return slices.ContainsFunc(sharedFolders, func(folder string) bool { return strings.HasPrefix(cleaned, folder) })
}

// Narrowed is for a rule that stops all that starts with the prefix. It lists the longer prefixes that are known to do
// harm, or none if the prefix itself does. One that needs an option ends before it, since options can be moved.
func Narrowed(prefix []string) (longer [][]string) {
	for _, risk := range (Grant{Words: prefix, Open: true}).Risks() {
		words := slices.Clone(risk.Command[:len(prefix)])
		for _, word := range risk.Command[len(prefix):] {
			if !subcommand.MatchString(word) {
				break
			}
			words = append(words, word)
		}
		if len(words) == len(prefix) {
			return nil
		}
		if !slices.ContainsFunc(longer, func(known []string) bool { return slices.Equal(known, words) }) {
			longer = append(longer, words)
		}
	}
	return longer
}
