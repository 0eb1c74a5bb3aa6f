package shell

import "mvdan.cc/sh/v3/syntax"

// mostLevels bounds the depth of the tree. Each && or | of a chain adds two levels.
const mostLevels = 2000

// A collector walks a script's tree and fills in its Script.
type collector struct {
	text   string
	script *Script
	// within has an entry for each node above the current one: the constructs down to and including that node.
	within  []Construct
	tooDeep bool
	// timing waits for the next command.
	timing []string
}

func collect(text string, tree *syntax.File) (*Script, error) {
	c := collector{text: text, script: &Script{Tree: tree}, within: make([]Construct, 1, 16)}
	syntax.Walk(tree, c.visit)
	if c.tooDeep {
		return nil, ErrTooDeep
	}
	return c.script, nil
}

// visit is called with nil after a node's children.
func (c *collector) visit(node syntax.Node) bool {
	if node == nil {
		c.within = c.within[:len(c.within)-1]
		return true
	}
	if c.tooDeep || len(c.within) > mostLevels {
		c.tooDeep = true
		return false
	}
	own := constructOf(node)
	within := c.within[len(c.within)-1] | own
	c.within = append(c.within, within)
	c.script.Has |= own
	switch node := node.(type) {
	case *syntax.Stmt:
		c.addStatement(node, within)
	case *syntax.TimeClause:
		c.addTiming(node)
	case *syntax.Subshell:
		c.timing = nil
	}
	return true
}

// constructOf is the construct that a node itself stands for, if any.
func constructOf(node syntax.Node) Construct {
	switch node := node.(type) {
	case *syntax.File:
		return onlyIf(len(node.Stmts) > 1, Sequence)
	case *syntax.Stmt:
		return onlyIf(node.Background, Background) | onlyIf(node.Negated, Negation)
	case *syntax.BinaryCmd:
		if node.Op == syntax.AndStmt || node.Op == syntax.OrStmt {
			return AndOr
		}
		return Pipe | onlyIf(node.Op == syntax.PipeAll, PipeAll)
	case *syntax.Redirect:
		return Redirection | onlyIf(node.Op == syntax.Hdoc || node.Op == syntax.DashHdoc, HereDocument)
	case *syntax.Assign:
		return onlyIf(!node.Naked, Assigning)
	case *syntax.CoprocClause:
		return Background
	case *syntax.TimeClause:
		return Timed
	case *syntax.Subshell:
		return Subshell
	case *syntax.Block:
		return Block
	case *syntax.IfClause, *syntax.CaseClause:
		return Conditional
	case *syntax.ForClause, *syntax.WhileClause:
		return Loop
	case *syntax.FuncDecl:
		return Function
	case *syntax.TestClause:
		return Test
	case *syntax.DeclClause:
		return Declaration
	case *syntax.Comment:
		return Comment
	case *syntax.CmdSubst:
		return Substitution
	case *syntax.ProcSubst:
		return ProcessSubstitution
	case *syntax.ParamExp:
		return Variable
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause:
		return Arithmetic
	case *syntax.ExtGlob:
		return Glob
	}
	return 0
}

func onlyIf(holds bool, construct Construct) Construct {
	if holds {
		return construct
	}
	return 0
}

func (c *collector) addTiming(clause *syntax.TimeClause) {
	if clause.Stmt == nil {
		return
	}
	c.timing = append(c.timing, "time")
	if clause.PosixFormat {
		c.timing = append(c.timing, "-p")
	}
}

func (c *collector) addStatement(statement *syntax.Stmt, within Construct) {
	command := Command{Within: within}
	for _, r := range statement.Redirs {
		redirect := Redirect{Operator: r.Op.String(), Target: c.word(r.Word)}
		if r.N != nil {
			redirect.Descriptor = r.N.Value
		}
		command.Redirects = append(command.Redirects, redirect)
	}
	c.script.Redirects = append(c.script.Redirects, command.Redirects...)

	switch simple := statement.Cmd.(type) {
	case *syntax.CallExpr:
		for _, assign := range simple.Assigns {
			command.Assignments = append(command.Assignments, c.assignment(assign))
		}
		command.Words = make([]Word, len(simple.Args))
		for i, word := range simple.Args {
			command.Words[i] = c.word(word)
		}
	case *syntax.DeclClause:
		command.Words = []Word{{Text: simple.Variant.Value, Value: simple.Variant.Value}}
		for _, assign := range simple.Args {
			command.Words = append(command.Words, c.declared(assign))
		}
	case nil: // only redirections, as in "> file"
	default:
		return
	}
	command.Text, command.Statement = c.sourcesOf(statement)
	command.Timing, c.timing = c.timing, nil
	c.script.Commands = append(c.script.Commands, command)
}

// sourcesOf gives a simple command's source without and with its redirections.
func (c *collector) sourcesOf(statement *syntax.Stmt) (bare, redirected string) {
	var from, to syntax.Pos
	if statement.Cmd != nil {
		from, to = statement.Cmd.Pos(), statement.Cmd.End()
		bare = source(c.text, from, to)
	}
	for _, r := range statement.Redirs {
		if !from.IsValid() || from.After(r.Pos()) {
			from = r.Pos()
		}
		if r.Word.End().After(to) {
			to = r.Word.End()
		}
	}
	return bare, source(c.text, from, to)
}

func (c *collector) word(node *syntax.Word) Word {
	word := readWord(c.text, node)
	c.script.Has |= word.Has
	return word
}

func (c *collector) assignment(assign *syntax.Assign) Assignment {
	a := Assignment{Value: c.word(assign.Value)}
	if assign.Name != nil {
		a.Name = assign.Name.Value
	}
	if assign.Array != nil { // an array has no one value, so it counts as an expansion
		text := source(c.text, assign.Array.Pos(), assign.Array.End())
		a.Value = Word{Text: text, Value: text, Has: Variable}
	}
	return a
}

// declared is an argument of export or its like, as one word.
func (c *collector) declared(assign *syntax.Assign) Word {
	value := c.assignment(assign).Value
	text := source(c.text, assign.Pos(), assign.End())
	name := text[:max(len(text)-len(value.Text), 0)]
	return Word{Text: text, Value: name + value.Value, Has: value.Has}
}
