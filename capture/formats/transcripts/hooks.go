package transcripts

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Hooks is a log of what a coding agent passed to its hooks. Claude Code, Codex and Gemini CLI share the shape.
var Hooks = reader.Format{
	Name:      "hooks",
	Title:     "a coding agent's hook events",
	Recognise: startsWithHookEvent,
	Read:      readHooks,
	Remedies:  reader.Remedies{Time: `have the hook add "timestamp" to each event`},
}

// startsWithHookEvent looks only at the first value, since a transcript's calls may hold hook events too.
func startsWithHookEvent(head reader.Head) bool {
	if !head.IsJSON() {
		return false
	}
	first := gjson.Parse(head.Text[max(0, strings.IndexByte(head.Text, '{')):])
	return hookEvent(first).Exists()
}

// hookEvent is the value itself, or the event that a logging hook has wrapped in it.
func hookEvent(v gjson.Result) gjson.Result {
	if v.Get("hook_event_name").Exists() && v.Get("tool_name").Exists() {
		return v
	}
	for _, wrapper := range []string{"payload", "data", "event"} {
		if inner := v.Get(wrapper); inner.Get("hook_event_name").Exists() {
			return inner
		}
	}
	if v.Get("hook_event_name").Exists() {
		return v
	}
	return gjson.Result{}
}

type hookReader struct {
	out   *reader.Sink
	queue *reader.Queue
	// added numbers the keys that chain equal calls.
	added int
	// projects has the folder in which each session started.
	projects map[string]string
}

func readHooks(in *reader.Input, out *reader.Sink) error {
	h := hookReader{out: out, queue: reader.NewQueue(out), projects: map[string]string{}}
	return h.queue.ReadDocuments(in, h.read)
}

func (h *hookReader) read(d reader.Document) {
	event := hookEvent(d.Result)
	here := row{
		line:    d.Line,
		at:      reader.Time(reader.First(d.Result, "timestamp", "time", "ts")),
		session: reader.Session(event),
		agent:   event.Get("agent_type").Str,
		cwd:     event.Get("cwd").Str,
	}
	if here.at.IsZero() {
		here.at = reader.Time(event.Get("timestamp"))
	}
	switch strings.ToLower(event.Get("hook_event_name").Str) {
	case "sessionstart":
		if h.projects[here.session] == "" && event.Get("source").Str != "compact" {
			h.projects[strings.Clone(here.session)] = strings.Clone(here.cwd)
		}
	case "userpromptsubmit", "beforeagent":
		h.queue.Requests.Hear(here.session, "", hookWords(event))
	case "pretooluse", "beforetool":
		if event.Get("tool_use_id").Str == "" || h.find(here, event) == nil {
			h.add(here, event)
		}
	case "permissionrequest":
		entry := h.find(here, event)
		if entry == nil {
			entry = h.add(here, event)
		}
		h.queue.Alias(entry, promptKey(entry))
	case "posttooluse", "aftertool", "posttoolusefailure", "permissiondenied":
		result, status := hookOutcome(event)
		h.answer(here, event, result, status)
	case "posttoolbatch":
		for _, call := range event.Get("tool_calls").Array() {
			if entry := h.find(here, call); entry == nil || !entry.Answered {
				result := call.Get("tool_response")
				h.answer(here, call, result, batchStatus(result))
			}
		}
	default:
		if looksLikeCall(event) || !event.Exists() && looksLikeCall(d.Result) {
			h.out.Reject(d.Line, errUnknownShape)
		}
	}
}

// hookWords is what a person wrote in a prompt's event. Agents submit their notices and sub-agents' tasks too.
func hookWords(event gjson.Result) string {
	if event.Get("agent_id").Str != "" {
		return ""
	}
	return message.Request(event.Get("prompt"))
}

// hookOutcome reads an event that comes after a call.
func hookOutcome(event gjson.Result) (result gjson.Result, status string) {
	switch strings.ToLower(event.Get("hook_event_name").Str) {
	case "posttoolusefailure":
		return reader.First(event, "error", "error_message"), hookFailure(event)
	case "permissiondenied":
		return gjson.Result{}, toolcall.StatusBlocked
	}
	result = reader.First(event, "tool_response", "tool_output", "tool_result")
	if !result.Exists() {
		result = event.Get("tool_response") // the empty text of a command that printed nothing
	}
	failed := reader.First(result, "error").Exists() || reader.First(result, "isError", "is_error").Bool()
	return result, reader.Status(failed || result.Get("success").Raw == "false")
}

// batchStatus is empty unless a call was refused or cancelled, since a batch does not say whether one failed.
func batchStatus(result gjson.Result) string {
	if status := claudeFailure("", leadingText(result)); status != toolcall.StatusToolError {
		return status
	}
	return ""
}

func hookFailure(event gjson.Result) string {
	switch {
	case event.Get("failure_type").Str == "permission_denied":
		return toolcall.StatusBlocked
	case event.Get("is_interrupt").Bool():
		return toolcall.StatusCancelled
	}
	return claudeFailure("", event.Get("error").Str)
}

// hookKeys are a call's keys in the queue: by its id, and by what it does, for the events that have no id.
func hookKeys(here row, event gjson.Result) (byID, byContent string) {
	if id := event.Get("tool_use_id").Str; id != "" {
		byID = "id\x00" + here.session + "\x00" + id
	}
	input := xxh3.HashString(event.Get("tool_input|@ugly").Raw)
	return byID, fmt.Sprint(input, "\x00", here.session, "\x00", event.Get("tool_name").Str)
}

// find is the call with the event's id or, without one, the latest like it that has had no answer.
func (h *hookReader) find(here row, event gjson.Result) *reader.Entry {
	byID, byContent := hookKeys(here, event)
	if entry := h.queue.Find(byID); entry != nil {
		return entry
	}
	entry := h.queue.Find(byContent)
	if entry == nil || entry.Answered || byID != "" && entry.ID != "" {
		return nil
	}
	return entry
}

// add queues a call. Its state is the key of an equal call that still waited when it was made, if there is one.
func (h *hookReader) add(here row, event gjson.Result) *reader.Entry {
	byID, byContent := hookKeys(here, event)
	earlier := h.queue.Find(byContent)
	entry := here.add(h.queue, byContent, toolcall.Call{
		ID:        event.Get("tool_use_id").Str,
		Tool:      event.Get("tool_name").Str,
		Arguments: reader.Arguments(event.Get("tool_input")),
	})
	entry.Extra = withField(entry.Extra, "permission_mode", event.Get("permission_mode").Str)
	entry.Extra = withField(entry.Extra, "edited_path", editedPath(entry.Arguments, event.Get("tool_input")))
	if project := h.project(here, event); project != here.cwd {
		entry.Extra = withField(entry.Extra, "project_dir", project)
	}
	if byID != "" {
		h.queue.Alias(entry, byID)
	} else if earlier != nil && !earlier.Answered {
		key := fmt.Sprint("before\x00", h.added)
		h.queue.Alias(earlier, key)
		entry.State = key
	}
	h.added++
	return entry
}

// project is the folder in which a call's session started, as far as the log tells.
func (h *hookReader) project(here row, event gjson.Result) string {
	return cmp.Or(h.projects[here.session], startFolder(event.Get("transcript_path").Str, here.cwd))
}

// promptKey is a key that a call has only if it was put to a person.
func promptKey(entry *reader.Entry) string { return fmt.Sprintf("prompt\x00%p", entry) }

func (h *hookReader) answer(here row, event, result gjson.Result, status string) {
	entry := h.find(here, event)
	if entry == nil {
		entry = h.add(here, event)
		here.at = time.Time{} // with no event before the call, its duration is not known
	}
	entry.Arguments = cmp.Or(entry.Arguments, reader.Arguments(event.Get("tool_input")))
	approval := claudeApproval(entry.Tool, status, "", leadingText(result))
	ran := status == toolcall.StatusOK || status == toolcall.StatusToolError
	if ran && h.queue.Find(promptKey(entry)) == entry {
		approval = toolcall.Approved
	}
	entry.Extra = withField(entry.Extra, "approval", approval)
	here.answer(h.queue, entry, result, status)
	if key, ok := entry.State.(string); ok && h.queue.Find(key) != nil {
		_, byContent := hookKeys(here, event)
		h.queue.Alias(h.queue.Find(key), byContent)
	}
}
