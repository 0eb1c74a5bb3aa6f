package codex

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"github.com/woulddeny/woulddeny/policy/shell"
)

// This file finds the scripts whose commands tree-sitter, and so Codex, may see otherwise than Bash does.

var errOddSyntax = errors.New("the command is one that Codex may read otherwise than Bash does")

var digitsAssigned = regexp.MustCompile(`^\d\w*\+?=`)

// hasOddName finds what is a keyword or an assignment to one parser and a program to the other.
func hasOddName(script *shell.Script) bool {
	found := false
	syntax.Walk(script.Tree, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.LetClause, *syntax.CoprocClause:
			found = true
		case *syntax.TimeClause:
			found = found || node.Stmt == nil
		case *syntax.DeclClause:
			found = found || node.Variant.Value == "nameref"
		case *syntax.Assign:
			found = found || node.Name != nil && node.Name.Value == "_"
		case *syntax.CallExpr:
			found = found || len(node.Args) > 0 && digitsAssigned.MatchString(node.Args[0].Lit())
		}
		return !found
	})
	return found
}

// hasOddLineBreak reports whether tree-sitter might join two lines. It does so before a line that only continues, and
// after a pipeline of three commands if &&, || or a redirection follows.
func hasOddLineBreak(text string, script *shell.Script) bool {
	if !strings.Contains(text, "\n") {
		return false
	}
	firstEnd := len(text)
	syntax.Walk(script.Tree, func(node syntax.Node) bool {
		if pipe, ok := node.(*syntax.BinaryCmd); ok && isPipe(pipe) && (isPipe(pipe.X.Cmd) || isPipe(pipe.Y.Cmd)) {
			firstEnd = min(firstEnd, int(pipe.OpPos.Offset()))
		}
		return true
	})
	_, later, _ := strings.Cut(text[firstEnd:], "\n")
	return strings.ContainsAny(later, "&<>") || strings.Contains(later, "||") ||
		strings.Contains(text, "\n\\\n") || strings.HasSuffix(text, "\\\n")
}

func isPipe(command syntax.Command) bool {
	binary, ok := command.(*syntax.BinaryCmd)
	return ok && (binary.Op == syntax.Pipe || binary.Op == syntax.PipeAll)
}

// hasOddSpace reports whether tree-sitter might end a word where Bash does not.
func hasOddSpace(word shell.Word) bool {
	return slices.ContainsFunc(partsOf(word), func(part string) bool {
		isBare := part[0] != '\'' && part[0] != '"'
		return isBare && strings.ContainsFunc(part, func(r rune) bool { return unicode.IsSpace(r) || r < ' ' })
	})
}
