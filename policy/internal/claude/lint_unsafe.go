package claude

import (
	"fmt"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/safety"
	"github.com/woulddeny/woulddeny/policy/shell"
	"github.com/woulddeny/woulddeny/toolcall"
)

// unsafeAllowance names one harmful command that an allow rule admits, and that nothing else stops.
func (p *Policy) unsafeAllowance(r *rule) string {
	if r.Action != toolcall.Allow || r.tool != bash {
		return ""
	}
	if r.bare() {
		return "allows every command that no other rule stops; name the commands that may run"
	}
	if r.command == nil || r.command.whole[0] == "" { // commandTrap reports a leading *
		return ""
	}
	for _, risk := range r.command.risks() {
		example := strings.Join(risk.Command, " ")
		admitted := r.command.admitting(example)
		if admitted == "" {
			continue
		}
		action := p.newRequest(withCommand(toolcall.Call{}, admitted)).outcome().Action
		if action != toolcall.Ask && action != toolcall.Deny {
			return fmt.Sprintf("allows `%s`, which %s; narrow the rule, or move it to ask", example, risk.Harm)
		}
	}
	return ""
}

// risks are those of the words before the pattern's first *, or of each command in a pattern without one.
func (c *commandPattern) risks() (all []safety.Risk) {
	if c.whole.exact() {
		script, err := shell.Parse(c.whole[0])
		if err != nil {
			return nil
		}
		for _, command := range script.Commands {
			all = append(all, safety.Grant{Words: command.Values()}.Risks()...)
		}
		return all
	}
	words := slices.DeleteFunc(strings.Fields(c.whole[0]), func(word string) bool {
		name, _, assigns := strings.Cut(word, "=")
		return assigns && isIdentifier(name)
	})
	all = safety.Grant{Words: words, Open: true}.Risks()
	if len(words) > 1 && !strings.HasSuffix(c.whole[0], " ") { // the last word may go on, as in git pu*
		all = append(all, safety.Grant{Words: words[:len(words)-1], Open: true}.Risks()...)
	}
	return all
}

// admitting gives a command like the example that the pattern matches, if there is one.
func (c *commandPattern) admitting(example string) string {
	if c.whole.exact() {
		return c.whole[0]
	}
	ending := strings.Join(c.whole[1:], "x")
	program, _, _ := strings.Cut(example, " ")
	assignments, _, _ := strings.Cut(c.whole[0], program)
	for _, command := range []string{example, example + ending, assignments + example} {
		if c.fit(command) != no {
			return command
		}
	}
	return ""
}
