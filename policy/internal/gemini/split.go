package gemini

import (
	"errors"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/woulddeny/woulddeny/policy/shell"
)

var errUnmodelled = errors.New("the command has a construct that Gemini CLI's parser may read otherwise than Bash")

// A splitCommand is a command as Gemini CLI's parser, tree-sitter-bash, sees it.
type splitCommand struct {
	// parts are the simple commands, declarations and tests at any depth.
	parts     []string
	redirects bool
	// refused says that the engine asks without looking at the parts.
	refused bool
}

type splitter struct {
	splitCommand
	text string
	// timed has where the word time starts before a statement. To tree-sitter it is the command's name.
	timed      map[*syntax.Stmt]uint
	unmodelled bool
}

func split(command string) (splitCommand, error) {
	script, err := shell.Parse(command)
	if err != nil {
		return splitCommand{}, err
	}
	s := splitter{text: command}
	syntax.Walk(script.Tree, s.visit)
	if s.unmodelled {
		return splitCommand{}, errUnmodelled
	}
	s.redirects = len(script.Redirects) > 0
	if len(s.parts) == 0 && !s.redirects && !script.Has.Any(shell.Subshell|shell.Substitution) {
		s.refused = true
	}
	return s.splitCommand, nil
}

func (s *splitter) visit(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Stmt:
		s.addStatement(node)
	case *syntax.TimeClause:
		s.noteTime(node)
	case *syntax.Redirect:
		s.checkRedirect(node)
	case *syntax.ParamExp:
		// ${a@P} can run a command that the text does not show.
		if node.Exp != nil && node.Exp.Op == syntax.OtherParamOps && node.Exp.Word != nil {
			s.refused = s.refused || strings.EqualFold(node.Exp.Word.Lit(), "P")
		}
	case *syntax.CmdSubst:
		if node.Backquotes && !s.unmodelled { // it is nested, one of several, or has a comment
			s.unmodelled = strings.Count(s.text, "`") > 2 || strings.Contains(s.source(node), "#")
		}
	case *syntax.Comment: // the parsers disagree on where such a comment ends
		s.unmodelled = s.unmodelled || strings.HasSuffix(trim(node.Text), `\`)
	case *syntax.CoprocClause, *syntax.ExtGlob:
		s.unmodelled = true
	}
	return true
}

func (s *splitter) addStatement(statement *syntax.Stmt) {
	for i, r := range statement.Redirs {
		_, simple := statement.Cmd.(*syntax.CallExpr)
		s.unmodelled = s.unmodelled || r.Op == syntax.WordHdoc && (i > 0 || !simple)
	}
	switch command := statement.Cmd.(type) {
	case *syntax.IfClause, *syntax.ForClause, *syntax.WhileClause, *syntax.CaseClause, *syntax.Block, *syntax.FuncDecl:
		s.unmodelled = s.unmodelled || statement.Negated
	case *syntax.DeclClause, *syntax.TestClause, *syntax.LetClause, *syntax.ArithmCmd:
		s.parts = append(s.parts, s.source(command))
	case *syntax.CallExpr:
		if len(command.Args) > 0 {
			s.addCall(statement, command)
		} else if len(statement.Redirs) > 0 {
			s.unmodelled = true
		}
	}
}

// addCall keeps here-strings and the redirections before the command's name. Any other redirection ends the part,
// even if more words follow it.
func (s *splitter) addCall(statement *syntax.Stmt, call *syntax.CallExpr) {
	name := call.Args[0]
	from, to, limit := call.Pos().Offset(), name.End().Offset(), uint(len(s.text))
	for _, r := range statement.Redirs {
		switch start := r.Pos().Offset(); {
		case start < name.Pos().Offset():
			from = min(from, start)
		case r.Op != syntax.WordHdoc:
			limit = min(limit, start)
		case start < limit:
			to = r.Word.End().Offset()
		}
	}
	for _, word := range call.Args {
		if word.Pos().Offset() < limit {
			to = max(to, word.End().Offset())
		}
	}
	if name.Lit() == "[" && !strings.HasSuffix(s.between(from, to), " ]") {
		s.unmodelled = true // tree-sitter has a grammar for tests
	}
	if start, ok := s.timed[statement]; ok {
		from = start
	}
	s.parts = append(s.parts, s.between(from, to))
}

func (s *splitter) noteTime(clause *syntax.TimeClause) {
	first := clause.Stmt
	for first != nil {
		switch command := first.Cmd.(type) {
		case *syntax.BinaryCmd:
			first = command.X
		case *syntax.CallExpr:
			if s.timed == nil {
				s.timed = map[*syntax.Stmt]uint{}
			}
			s.timed[first] = clause.Pos().Offset()
			return
		default:
			first = nil
		}
	}
	s.unmodelled = true
}

// checkRedirect finds the redirections that tree-sitter-bash takes for errors, or reads in its own way.
func (s *splitter) checkRedirect(r *syntax.Redirect) {
	if r.Op == syntax.RdrInOut {
		s.unmodelled = true
	}
	if r.Op != syntax.Hdoc && r.Op != syntax.DashHdoc {
		return
	}
	restOfLine, _, _ := strings.Cut(s.text[min(int(r.Word.End().Offset()), len(s.text)):], "\n")
	if !afterDelimiter.MatchString(restOfLine) {
		s.unmodelled = true
	}
	if r.Hdoc == nil {
		return
	}
	for _, part := range r.Hdoc.Parts {
		switch part := part.(type) {
		case *syntax.ArithmExp:
			s.unmodelled = true
		case *syntax.CmdSubst:
			s.unmodelled = s.unmodelled || part.Backquotes || r.Op == syntax.DashHdoc
		}
	}
}

// afterDelimiter is what may follow <<EOF on its line: redirections and the rest of a list, or the rest of a pipeline.
var afterDelimiter = regexp.MustCompile(`^(\s+\d?>[>&]?\s*[^\s;&|<>]+)*(\s+(&&|\|\|)[^;<]*)?\s*$|^\s+\|[^;<]*$`)

func (s *splitter) source(node syntax.Node) string {
	return s.between(node.Pos().Offset(), node.End().Offset())
}

func (s *splitter) between(from, to uint) string {
	to = min(to, uint(len(s.text)))
	return trim(s.text[min(from, to):to])
}
