package claude

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/woulddeny/woulddeny/policy/shell"
)

// longestAnalysed is the length in characters past which Claude Code does not parse a command.
const longestAnalysed = 10_000

// Claude Code asks about a script with one of these constructs, whatever prefixes are allowed.
const alwaysAsked = shell.Subshell | shell.Background | shell.ProcessSubstitution | shell.Function

// Claude Code follows these constructs in some scripts and gives up in others.
const sometimesAsked = shell.Loop | shell.Conditional | shell.Block | shell.Test | shell.Arithmetic | shell.Braces |
	shell.DollarQuotes | shell.Negation

// script is the ruling on a Bash command line: the strictest of its simple commands, their files and its structure.
func (q *request) script(text string) ruling {
	text = strings.TrimSpace(text)
	rules := q.forCommand(text)
	v := q.restrictions(rules, func(r *rule) fit {
		if !r.isForCommands() {
			return no
		}
		return max(surely(r.command.is(text)), possibly(r.command.fit(text) != no)) // a * can span commands
	})
	spelledOut := q.find(rules.allow, func(r *rule) fit { return surely(r.isForCommands() && r.command.is(text)) })

	script, err := shell.Parse(text)
	if errors.Is(err, shell.ErrSyntax) {
		return v.and(q.unparsed(text)).and(byDefault(prompts, "the command cannot be parsed").unless(spelledOut))
	} else if err != nil {
		return v.and(q.unreadable(err.Error()))
	}
	walk := scriptWalk{request: q, folder: q.cwd, outerFolder: q.cwd}
	for _, command := range script.Commands {
		v = v.and(walk.command(command, spelledOut))
	}
	v = v.and(walk.enclosingRedirects(script))

	form := structure(script).and(walk.combinations())
	if utf8.RuneCountInString(text) > longestAnalysed {
		form = byDefault(prompts, "the command is too long to analyse")
	}
	q.note("the command line's form", form)
	return v.and(form.unless(spelledOut))
}

func (r *rule) isForCommands() bool { return r.tool == bash && r.command != nil }

// unparsed applies deny and ask rules to a text whose commands cannot be told apart.
func (q *request) unparsed(text string) ruling {
	return q.restrictions(q.ruleLists, func(r *rule) fit {
		if !r.isForCommands() {
			return no
		}
		return possibly(strings.Contains(text, strings.TrimSpace(r.command.whole[0])))
	})
}

// structure is the ruling on the constructs of a script.
func structure(script *shell.Script) ruling {
	asked, doubted := script.Has&alwaysAsked, script.Has&sometimesAsked
	if script.Has.Any(shell.Substitution | shell.Variable | shell.HereDocument) {
		syntax.Walk(script.Tree, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.DblQuoted:
				return len(node.Parts) != 1 || !isQuotedText(node.Parts[0])
			case *syntax.CmdSubst:
				asked |= shell.Substitution
			case *syntax.ParamExp:
				if node.Param == nil || node.Param.Value != "?" {
					doubted |= shell.Variable
				}
			case *syntax.Redirect:
				if node.Hdoc != nil && !hasQuotedDelimiter(node) {
					doubted |= shell.HereDocument
				}
			}
			return true
		})
	}
	switch {
	case asked != 0:
		return byDefault(prompts, "the command has a substitution, subshell, function or background job")
	case doubted != 0:
		return perhaps(prompts, "Claude Code may or may not follow a command with "+doubted.String())
	}
	return ruling{}
}

// isQuotedText recognises $(cat <<'END' ... END), the usual way to pass a message of several lines.
func isQuotedText(part syntax.WordPart) bool {
	substitution, ok := part.(*syntax.CmdSubst)
	if !ok || len(substitution.Stmts) != 1 {
		return false
	}
	statement := substitution.Stmts[0]
	call, ok := statement.Cmd.(*syntax.CallExpr)
	return ok && len(call.Assigns) == 0 && len(call.Args) == 1 && call.Args[0].Lit() == "cat" &&
		len(statement.Redirs) == 1 && statement.Redirs[0].Hdoc != nil && hasQuotedDelimiter(statement.Redirs[0])
}

func hasQuotedDelimiter(hereDocument *syntax.Redirect) bool {
	bare := hereDocument.Word.Lit()
	return bare == "" || strings.Contains(bare, `\`)
}

// A scriptWalk decides a script's simple commands in order, and follows cd.
type scriptWalk struct {
	*request
	// outerFolder is where the script is again once a subshell has ended.
	folder, outerFolder string
	moves               int
	runsGit, writes     bool
}

func (w *scriptWalk) command(c shell.Command, spelledOut found) ruling {
	nested := c.Within.Any(shell.Subshell | shell.Substitution | shell.ProcessSubstitution)
	if !nested {
		w.folder = w.outerFolder
	}
	if c.Within.Any(shell.Substitution) && c.Text == "cat" && len(c.Redirects) == 1 && c.Redirects[0].Operator == "<<" {
		return ruling{} // it only quotes a text
	}
	forms := formsOf(c)
	w.expansionsMayBear(forms.innermost)
	v := w.restrictions(w.forForms(forms), forms.restrictedBy)
	v = v.and(w.permission(c, forms).unless(spelledOut)).and(w.operands(forms.innermost))
	for _, redirect := range c.Redirects {
		v = v.and(w.redirect(redirect))
	}
	if len(c.Words) == 0 {
		v = v.and(w.variables(c.Assignments))
	}
	w.note(c.Statement, v)

	switch programOf(forms.innermost) {
	case "git":
		w.runsGit = true
	case "cd", "pushd":
		w.move(forms.innermost[1:])
	}
	if !nested {
		w.outerFolder = w.folder
	}
	return v
}

// variables doubts values that would be denied as a file or a command, since Claude Code may follow them to their use.
func (w *scriptWalk) variables(assignments []shell.Assignment) ruling {
	var v ruling
	for _, a := range assignments {
		denied := w.find(w.deny, func(r *rule) fit {
			return possibly(r.isForCommands() && r.command.fit(a.Value.Value) != no)
		})
		v = v.and(denied.at(denies)).and(w.mentions([]shell.Word{a.Value}))
	}
	return v
}

func (w *scriptWalk) move(arguments []shell.Word) {
	target := w.home
	if named := positional(arguments, nil); len(named) > 0 {
		target = w.fileOf(named[0])
	}
	if target != w.folder {
		w.folder = target
		w.moves++
	}
}

// permission is whether a simple command may run, apart from the files that it names.
func (w *scriptWalk) permission(c shell.Command, forms commandForms) ruling {
	if len(c.Words) == 0 {
		return perhaps(prompts, "Claude Code may or may not follow a command without a program")
	}
	program := programOf(forms.plain)
	needsExactRule := slices.Contains(execWrappers, program) || program == "find" && findActs(forms.plain)
	allowed := w.find(w.forForms(forms).allow, func(r *rule) fit {
		if !r.isForCommands() || needsExactRule && !r.command.whole.exact() {
			return no
		}
		return w.unlessDropped(r, forms.allowedBy(r))
	})
	if allowed.fit == yes {
		return byRule(runs, allowed.rule)
	}
	v := byDefault(prompts, noRule).unless(allowed)
	if forms.harmless == no {
		return v
	}
	if w.acceptsEdits() && slices.Contains(acceptedPrograms, program) {
		v = v.unless(found{fit: min(forms.harmless, onlyEdits(forms.plain)), builtin: acceptedEdit})
	}
	return v.unless(found{fit: min(forms.harmless, isReadOnly(forms.plain)), builtin: "read-only commands"})
}

// enclosingRedirects decides the redirections of subshells, blocks and loops.
func (w *scriptWalk) enclosingRedirects(script *shell.Script) ruling {
	decided := map[shell.Redirect]bool{}
	for _, command := range script.Commands {
		for _, redirect := range command.Redirects {
			decided[redirect] = true
		}
	}
	var v ruling
	w.folder = w.outerFolder
	for _, redirect := range script.Redirects {
		if !decided[redirect] {
			own := w.redirect(redirect)
			w.note(redirect.Descriptor+redirect.Operator+redirect.Target.Text, own)
			v = v.and(own)
		}
	}
	return v
}

// combinations is the ruling on commands that are harmless only apart.
func (w *scriptWalk) combinations() ruling {
	switch {
	case w.moves > 0 && w.runsGit && w.cwd == unknownCwd:
		return perhaps(prompts, "git after cd: "+w.lacking())
	case w.moves > 0 && w.runsGit:
		return byDefault(prompts, "git runs after cd")
	case w.moves > 1 || w.moves > 0 && w.writes:
		return perhaps(prompts, "Claude Code may or may not follow cd to a write or another cd")
	}
	return ruling{}
}
