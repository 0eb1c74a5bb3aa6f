package codex

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/syntax"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/loosen"
	"github.com/woulddeny/woulddeny/policy/safety"
	"github.com/woulddeny/woulddeny/toolcall"
)

// NewProposer answers a prompt with allow rules. The strictest rule wins, so one that forbids or prompts is narrowed
// or removed. The edits write a rule as its pattern.
func (p *Policy) NewProposer() engine.Proposer { return loosen.Proposer(p.propose) }

func (p *Policy) propose(call *toolcall.Call, id string) []engine.Edit {
	p = p.inModeOf(call)
	findings, obstacle := p.examine(call)
	var needs []loosen.Need
	for _, f := range findings {
		switch {
		case f.action == toolcall.Allow:
		case f.rule != nil && f.rule.ID == id:
			return []engine.Edit{p.lifting(f, call)}
		case f.rule != nil || f.command == nil || obstacle != "": // no allow rule would help
			needs = append(needs, loosen.Need{})
		default:
			needs = append(needs, needOf(f.command))
		}
	}
	return loosen.Allowing(needs)
}

// needOf offers only prefixes, since a rule cannot say that a command ends.
func needOf(command []string) loosen.Need {
	grants, safe := safety.Grants(command, false)
	need := loosen.Need{Safe: safe}
	for _, grant := range grants {
		need.Rules = append(need.Rules, patternFor(grant.Words).source())
	}
	return need
}

// lifting takes a finding's command out of its rule's reach.
func (p *Policy) lifting(f finding, call *toolcall.Call) engine.Edit {
	_, harmless := safety.Safe(f.command[:len(f.rule.pattern)], false)
	hasChoices := func(choices []string) bool { return len(choices) > 1 }
	e := loosen.Removing(f.rule.Rule, harmless && !slices.ContainsFunc(f.rule.pattern, hasChoices))
	if narrower := f.rule.pattern.without(f.command); narrower != nil {
		e = loosen.Narrowing(f.rule.Rule, narrower)
	}
	if f.action != toolcall.Ask {
		return e
	}
	bare := *p
	bare.byProgram = nil
	if bare.decide(call).Action == toolcall.Allow {
		return e
	}
	return loosen.AlsoAllowing(e, loosen.Allowing([]loosen.Need{needOf(f.command)}))
}

// without gives narrower patterns that leave out a command: this one less an alternative, or else the longer ones that
// are known to do harm.
func (p pattern) without(command []string) (narrower []string) {
	for i := len(p) - 1; i >= 0; i-- {
		others := slices.DeleteFunc(slices.Clone(p[i]), func(word string) bool { return word == command[i] })
		if len(others) > 0 && len(others) < len(p[i]) {
			return []string{slices.Concat(p[:i], pattern{others}, p[i+1:]).source()}
		}
	}
	for _, words := range safety.Narrowed(command[:len(p)]) {
		if patternFor(words).matchesArguments(command) {
			return nil
		}
		narrower = append(narrower, patternFor(words).source())
	}
	return narrower
}

func patternFor(words []string) (p pattern) {
	for _, word := range words {
		p = append(p, []string{word})
	}
	return p
}

// source writes the pattern in Starlark.
func (p pattern) source() string {
	var words []string
	for _, choices := range p {
		var texts []string
		for _, choice := range choices {
			texts = append(texts, syntax.Quote(choice, false))
		}
		word := strings.Join(texts, ", ")
		if len(choices) > 1 {
			word = "[" + word + "]"
		}
		words = append(words, word)
	}
	return "[" + strings.Join(words, ", ") + "]"
}

func statement(pattern string, action toolcall.Action, justification string) string {
	decisions := map[toolcall.Action]string{toolcall.Allow: "allow", toolcall.Ask: "prompt", toolcall.Deny: "forbidden"}
	text := "prefix_rule(pattern = " + pattern + ", decision = " + strconv.Quote(decisions[action])
	if justification != "" {
		text += ", justification = " + syntax.Quote(justification, false)
	}
	return text + ")\n"
}

// Rewrite replaces the lines of the edited rules, and adds allow rules at a file's end.
func (p *Policy) Rewrite(edits []engine.Edit) ([]engine.Source, error) {
	replaced, allows, err := loosen.Merge(edits)
	if err != nil {
		return nil, err
	}
	sources := slices.Clone(p.sources)
	home := 0                                    // of the new allow rules
	for _, r := range slices.Backward(p.rules) { // so that the lines of the others stay where they are
		narrowed, edited := replaced[r.ID]
		if !edited {
			continue
		}
		home = slices.IndexFunc(sources, func(s engine.Source) bool { return s.File == r.File })
		first, last, err := linesOf(p.sources[home], r)
		if err != nil {
			return nil, err
		}
		var statements []string
		for _, pattern := range narrowed {
			statements = append(statements, statement(pattern, r.Action, r.justification))
		}
		lines := strings.SplitAfter(sources[home].Text, "\n")
		sources[home].Text = strings.Join(slices.Replace(lines, first-1, last, statements...), "")
	}
	text := &sources[home].Text
	if !strings.HasSuffix(*text, "\n") {
		*text += "\n"
	}
	for _, pattern := range allows {
		*text += statement(pattern, toolcall.Allow, "")
	}
	return sources, nil
}

// linesOf finds the statement that makes this rule and no other, and has its lines to itself.
func linesOf(source engine.Source, r *rule) (first, last int, err error) {
	file, err := (&syntax.FileOptions{TopLevelControl: true}).Parse(source.File, source.Text, 0)
	if err != nil {
		return 0, 0, err
	}
	for i, s := range file.Stmts {
		start, end := s.Span()
		if int(start.Line) > r.Line || int(end.Line) < r.Line {
			continue
		}
		alone := start.Col == 1 && (i+1 == len(file.Stmts) || syntax.Start(file.Stmts[i+1]).Line > end.Line)
		if alone && callsPrefixRule(s) {
			return int(start.Line), int(end.Line), nil
		}
	}
	return 0, 0, fmt.Errorf("%s:%d: the rule is made by a loop or a function, or shares its line; edit it by hand",
		r.File, r.Line)
}

func callsPrefixRule(s syntax.Stmt) bool {
	expression, ok := s.(*syntax.ExprStmt)
	if !ok {
		return false
	}
	call, ok := expression.X.(*syntax.CallExpr)
	if !ok {
		return false
	}
	name, ok := call.Fn.(*syntax.Ident)
	return ok && name.Name == "prefix_rule"
}
