package safety

import (
	"regexp"
	"slices"
	"strings"
)

// starts are the rows' words, each with its alternatives.
var starts = func() (all [][][]string) {
	for _, r := range table {
		var words [][]string
		for word := range strings.FieldsSeq(r.start) {
			words = append(words, strings.Split(word, "|"))
		}
		all = append(all, words)
	}
	return all
}()

// agrees reports whether a command and a row's start are the same as far as both go.
func agrees(command []string, start [][]string) bool {
	for i := range min(len(command), len(start)) {
		if !slices.Contains(start[i], command[i]) && (start[i][0] != "TASK" || !isTask(command[i])) {
			return false
		}
	}
	return true
}

func isTask(word string) bool {
	parts := strings.Split(strings.NewReplacer(":", "-", "_", "-").Replace(word), "-")
	isUnknown := func(part string) bool {
		return !slices.Contains(taskVerbs, part) && !slices.Contains(taskQualifiers, part)
	}
	return slices.Contains(taskVerbs, parts[0]) && !slices.ContainsFunc(parts, isUnknown)
}

var versioned = regexp.MustCompile(`^(python|pypy|pip)[\d.]+$`)

// withProgram is the command with its program named as the table does.
func withProgram(program string, command []string) []string {
	return append([]string{versioned.ReplaceAllString(program, "$1")}, command[1:]...)
}

func isOption(word string) bool { return strings.HasPrefix(word, "-") }

// spellings lists every way to write a start.
func spellings(start [][]string) [][]string {
	all := [][]string{nil}
	for _, choices := range start {
		var longer [][]string
		for _, words := range all {
			for _, choice := range choices {
				longer = append(longer, append(slices.Clone(words), choice))
			}
		}
		all = longer
	}
	return all
}
