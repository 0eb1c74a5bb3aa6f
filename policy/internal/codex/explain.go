package codex

import (
	"fmt"
	"slices"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Explain shows each command that the rules saw, and what they said of it.
func (p *Policy) Explain(call *toolcall.Call, _ toolcall.Decision, masker *mask.Masker) []string {
	const longestCommand = 200
	p = p.inModeOf(call)
	findings, obstacle := p.examine(call)
	lines := []string{"Codex's approval policy is " + p.approval}
	if p.sandbox != "" {
		lines[0] += ", and its sandbox mode " + human.Clip(human.Printable(masker.Text(p.sandbox)), longestCommand)
	}
	if obstacle != "" {
		lines = append(lines, "the script has "+obstacle+", so Codex does not split it into commands")
	}
	var shown []string
	for _, f := range findings {
		if !slices.Equal(f.command, shown) && f.command != nil {
			lines = append(lines, human.Clip(masker.Text(commandLine(f.command)), longestCommand))
		}
		shown = f.command
		lines = append(lines, fmt.Sprintf("    %-7s %s", f.action, human.Printable(masker.Text(f.describe()))))
	}
	return lines
}

func (f finding) describe() string {
	if f.rule == nil {
		return f.why
	}
	text := fmt.Sprintf("%s (%s:%d)", f.rule.ID, f.rule.File, f.rule.Line)
	if f.rule.justification != "" {
		text += ": " + f.rule.justification
	}
	return text
}
