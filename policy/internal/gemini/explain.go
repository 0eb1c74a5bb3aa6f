package gemini

import (
	"fmt"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall"
)

// longestShown is how much of a command or of the arguments an explanation shows.
const longestShown = 200

// Explain shows what the rules made of the call and of each part of its command, and then what decided.
func (p *Policy) Explain(call *toolcall.Call, _ toolcall.Decision, masker *mask.Masker) []string {
	lines := []string{"tool       " + masker.Name(targetOf(call).names[0])}
	if arguments, whyNot := readArguments(call.Arguments); whyNot == "" {
		lines = append(lines, "arguments  "+human.Clip(masker.JSON(arguments.Raw), longestShown))
	}
	label := "command"
	outcome := p.decide(call, func(command string, v ruling) {
		why := v.whyNot
		if v.by != nil {
			why = placed(v.by.Match())
		}
		shown := human.Clip(masker.Text(command), longestShown)
		lines = append(lines, fmt.Sprintf("%-10s %q", label, shown), fmt.Sprintf("           %s by %s", v.action, why))
		label = "part"
	})
	if !outcome.Evaluated() {
		return append(lines, "undecided  "+outcome.Unevaluated)
	}
	return append(lines, fmt.Sprintf("decided    %s by %s", outcome.Action, placed(outcome.Deciding())))
}

func placed(match toolcall.Match) string {
	if match.Line == 0 {
		return "Gemini CLI's " + match.Rule
	}
	return fmt.Sprintf("%s (%s:%d)", match.Rule, match.File, match.Line)
}
