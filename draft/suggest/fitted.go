package suggest

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// withNote adds to an edited policy's text the note by which check knows this traffic again. An edit that only one
// session asked for would not exist without it, so the calls that are freed in such a session count as denied.
func (r *Result) withNote(ctx context.Context, edited *policy.Policy, edits []engine.Edit) (string, error) {
	lone := map[int64]bool{}
	for _, e := range edits {
		if session := r.loneSessions[e]; session != severalSessions {
			lone[session] = true
		}
	}
	var fit policy.Fit
	err := r.source.replay(ctx, []*policy.Policy{edited}, func(c replayed) {
		mark := policy.MarkOf(&c.Call)
		fit.Meet(mark)
		for mode := range modes {
			if lone[c.Group] && c.before[mode].Denied() && !c.after[0][mode].Denied() {
				fit.Depend(mark)
			}
		}
	})
	text, note := edited.Sources()[0].Text, fit.Note(toolcall.Deny)
	if !json.Valid([]byte(text)) {
		const help = "By this note, woulddeny check knows the traffic that suggested the edits."
		return text + "# " + help + "\n# " + note + "\n", err
	}
	const key = `"$comment": `
	for _, opening := range []string{key + `"`, key + "[\n    \""} {
		if before, after, found := strings.Cut(text, opening); found {
			return before + opening + note + " " + after, err
		}
	}
	return strings.Replace(text, "{", "{\n  "+key+`"`+note+`",`, 1), err
}
