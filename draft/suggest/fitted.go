package suggest

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// withNote adds to an edited policy's text the note by which check knows this traffic again. An edit that only one
// session asked for would not exist without it, so the calls that are freed in such a session count as denied.
func (r *Result) withNote(
	ctx context.Context, text string, edited *policy.Policy, edits []engine.Edit,
) (string, error) {
	lone := map[int64]bool{}
	for _, e := range edits {
		if session := r.loneSessions[e]; session != severalSessions {
			lone[session] = true
		}
	}
	var denied, asked policy.Fit
	err := r.source.replay(ctx, []*policy.Policy{edited}, func(c replayed) {
		mark := policy.MarkOf(&c.Call)
		denied.Meet(mark)
		for mode := range modes {
			before, after := c.before[mode].Answer(), c.after[0][mode].Answer()
			switch {
			case !lone[c.Group] || !r.source.loosens(before, after):
			case before == toolcall.Deny:
				denied.Depend(mark)
			case before == toolcall.Ask:
				asked.Depend(mark)
			}
		}
	})
	note := denied.Note(toolcall.Deny)
	if r.Coding {
		note += " " + asked.Note(toolcall.Ask)
	}
	if !json.Valid([]byte(text)) {
		const help = "By this note, woulddeny check knows the traffic that suggested the edits."
		return text + "# " + help + "\n# " + note + "\n", err
	}
	return withComment(text, note), err
}

// withComment puts a note first in a JSON object's $comment.
func withComment(text, note string) string {
	comment := gjson.Get(text, "$comment")
	if first := strings.Index(comment.Raw, `"`); first >= 0 {
		at := comment.Index + first + 1
		return text[:at] + note + " " + text[at:]
	}
	if comment.Exists() { // it holds no text
		return text[:comment.Index] + `"` + note + `"` + text[comment.Index+len(comment.Raw):]
	}
	before, inside, _ := strings.Cut(text, "{")
	indent := inside[:len(inside)-len(strings.TrimLeft(inside, " \t\r\n"))]
	return before + "{" + indent + `"$comment": "` + note + `",` + inside
}
