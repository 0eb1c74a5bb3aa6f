package builtin

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// mentioning are options that name arguments, or values to compare them with.
type mentioning interface {
	mentions() (arguments, constants []string)
}

// Rules describes the rules.
func (p *Policy) Rules() []engine.Rule {
	var all []engine.Rule
	for _, r := range p.rules {
		described := engine.Rule{
			ID: r.id, File: r.file, Line: r.line, Action: toolcall.Deny, Text: r.text(),
			AppliesTo: r.appliesTo, Late: r.kind.late, Session: r.Options.needs().Session,
		}
		if r.Asks {
			described.Action = toolcall.Ask
		}
		for _, pattern := range r.toolPatterns() {
			described.Tools = append(described.Tools, pattern.String())
		}
		if c, ok := r.Options.(*expression); ok {
			described.Tools = slices.Clone(c.syntax.tools)
		}
		if o, ok := r.Options.(mentioning); ok {
			described.Arguments, described.Constants = o.mentions()
		}
		all = append(all, described)
	}
	return all
}

// text is the rule's type and settings on one line.
func (r *rule) text() string {
	text := r.Type
	if tool := r.tool(); tool != nil {
		text += " " + tool.String()
	}
	if r.Agents != nil {
		text += fmt.Sprintf(" for agents %q", r.Agents)
	}
	phrases := r.Options.phrases()
	if c, ok := r.Options.(*expression); ok {
		phrases = []string{c.oneLine}
	}
	if len(phrases) > 0 {
		text += ": " + strings.Join(phrases, ", ")
	}
	return text
}

func (c *expression) mentions() (arguments, constants []string) {
	return slices.Clone(c.syntax.arguments), slices.Clone(c.syntax.constants)
}

func (s *scanning) mentions() (arguments, constants []string) {
	for _, e := range s.Except {
		arguments = with(arguments, e.Arguments...)
	}
	return arguments, nil
}

func (a *argValidation) mentions() (arguments, constants []string) {
	for _, c := range a.Constraints {
		arguments = append(arguments, c.Argument)
		if c.AllowedValues != "" {
			for value := range jsontree.Parse(c.AllowedValues).Items() {
				constants = append(constants, value.Text())
			}
		}
		for _, length := range []int{c.MaxLength, c.MinLength} {
			if length >= 0 {
				constants = append(constants, strconv.Itoa(length))
			}
		}
		constants = append(constants, c.BlockedTerms...)
		for _, pattern := range c.BlockedPatterns {
			constants = append(constants, pattern.String())
		}
	}
	return arguments, constants
}

func (f *frozenAgents) mentions() (arguments, constants []string) { return nil, slices.Clone(f.Names) }
