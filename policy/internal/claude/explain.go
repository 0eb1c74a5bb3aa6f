package claude

import (
	"cmp"
	"fmt"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A step is the ruling on one part of a call.
type step struct {
	part   string
	ruling ruling
}

func (q *request) note(part string, v ruling) {
	if q.explaining && v != (ruling{}) {
		q.steps = append(q.steps, step{part, v})
	}
}

// Explain gives the mode and the folders, the ruling on each command of a script, and that on the whole call.
func (p *Policy) Explain(call *toolcall.Call, _ toolcall.Decision, masker *mask.Masker) []string {
	const longestPart = 200
	shown := func(text string) string { return human.Clip(human.Printable(masker.Text(text)), longestPart) }
	folder := func(name string) string {
		if !isPlaced(name) {
			return "not known"
		}
		return shown(name)
	}
	q := p.hookedRequest(call)
	q.explaining = true
	whole := q.ruling()
	lines := []string{fmt.Sprintf("mode %s; project %s; home %s", q.mode.text, folder(q.project), folder(q.home))}
	for _, s := range append(q.steps, step{"the call to " + q.tool, whole}) {
		lines = append(lines, shown(s.part), "    "+human.Printable(masker.Text(q.describe(s.ruling))))
	}
	return lines
}

func (q *request) describe(v ruling) string {
	least, most := q.actionAt(v.least), q.actionAt(v.most)
	if least != most {
		return fmt.Sprintf("from %s to %s: %s", least, most, v.doubt)
	}
	reason := defaultPrefix + cmp.Or(v.builtin, "nothing objects")
	if v.rule != nil {
		reason = fmt.Sprintf("%s rule %s (%s:%d)", verb(v.rule.Action), v.rule.ID, v.rule.File, v.rule.Line)
	}
	if v.least > runs && v.least < denies && least != toolcall.Ask {
		return fmt.Sprintf("%s in the mode %s, instead of asking by %s", least, q.mode.text, reason)
	}
	return fmt.Sprintf("%s by %s", least, reason)
}
