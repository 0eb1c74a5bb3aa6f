package transcripts

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// A codexThread follows whose rows a rollout holds. A fork starts with a copy of its parent's rollout, stamped with
// the time of the fork. The copied calls are given to the thread that made them, with no time. They then count once
// if that thread's rollout is read too, and are not lost if it is not.
type codexThread struct {
	id, cwd string
	// ancestors are the threads that this one was forked from, parent first. It is empty once the copy has ended.
	ancestors []string
	// firstOwn is the ordinal of the first row after the copy, or 0 if the rollout does not say.
	firstOwn int64
	// turn is the id of the latest turn, if it can be compared with the ids of threads.
	turn string
	last time.Time
	// ledByAgent says that the thread's user is another agent.
	ledByAgent bool
}

// longestPauseInCopy ends a copy that has no other mark. Its rows are written at once, and a model takes longer
// than this to answer.
const longestPauseInCopy = 500 * time.Millisecond

// isTimeOrdered matches a UUID of version 7. Such ids sort by the time at which they were made.
var isTimeOrdered = regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-`).MatchString

// place takes note of a row, and says whose it is.
func (t *codexThread) place(d reader.Document, kind string, payload gjson.Result) row {
	at := reader.Time(d.Get("timestamp"))
	switch {
	case kind == "session_meta":
		t.begin(payload)
	case len(t.ancestors) > 0:
		if turn := payload.Get("turn_id").Str; isTimeOrdered(turn) && isTimeOrdered(t.id) {
			t.turn = strings.Clone(turn)
		}
		if t.copyHasEnded(d, at) {
			t.ancestors = nil
		}
	}
	if kind == "turn_context" && payload.Get("cwd").Str != "" {
		t.cwd = strings.Clone(localPath(payload.Get("cwd").Str))
	}
	t.last = at
	if len(t.ancestors) > 0 {
		return row{line: d.Line, session: t.owner(), agent: "codex", cwd: t.cwd}
	}
	return row{line: d.Line, at: at, session: t.id, agent: "codex", cwd: t.cwd}
}

func (t *codexThread) begin(meta gjson.Result) {
	id := strings.Clone(meta.Get("id").Str)
	if id == t.id && len(t.ancestors) > 0 {
		return
	}
	parent := strings.Clone(meta.Get("forked_from_id").Str)
	if !slices.Contains(t.ancestors, id) {
		*t = codexThread{
			id:       id,
			cwd:      strings.Clone(localPath(meta.Get("cwd").Str)),
			firstOwn: meta.Get("subagent_history_start_ordinal").Int(),
			ledByAgent: meta.Get("source").Str == "mcp" ||
				reader.First(meta, "source.subagent", "source.internal", "parent_thread_id").Exists(),
		}
		if parent == "" && t.firstOwn > 0 {
			parent = strings.Clone(reader.First(meta, "parent_thread_id", "session_id").Str)
		}
	}
	const mostAncestors = 100 // each row looks through them
	if parent != "" && len(t.ancestors) < mostAncestors && !slices.Contains(t.ancestors, parent) {
		t.ancestors = append(t.ancestors, parent)
	}
}

// request is what a person wrote in an event.
// Items in the user's role hold Codex's own messages too, and events do not.
func (t *codexThread) request(event gjson.Result) string {
	switch kind := event.Get("type").Str; {
	case t.ledByAgent:
	case kind == "user_message":
		return message.Request(event.Get("message"))
	case kind == "item_completed" && event.Get("item.type").Str == "UserMessage":
		return message.Request(event.Get("item.content"))
	}
	return ""
}

func (t *codexThread) copyHasEnded(d reader.Document, at time.Time) bool {
	if ordinal := d.Get("ordinal"); t.firstOwn > 0 && ordinal.Exists() {
		return ordinal.Int() >= t.firstOwn
	}
	if t.turn != "" {
		return t.turn > t.id
	}
	return at.IsZero() || at.Sub(t.last) > longestPauseInCopy
}

// owner is the youngest ancestor that existed when the copied turn began.
func (t *codexThread) owner() string {
	for _, ancestor := range t.ancestors {
		if ancestor < t.turn {
			return ancestor
		}
	}
	return t.ancestors[len(t.ancestors)-1]
}

func (t *codexThread) ownerIsUnclear() bool { return len(t.ancestors) > 1 && t.turn == "" }
