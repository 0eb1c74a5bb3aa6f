package transcripts

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// CodexExec is what codex exec --json prints: an event when an item starts, changes or completes.
var CodexExec = reader.Format{
	Name:  "codex-exec",
	Title: "the output of codex exec --json",
	Recognise: reader.JSONWith(
		`"type"\s*:\s*"thread\.started"`,
		`"type"\s*:\s*"item\.(started|completed)"\s*,\s*"item"\s*:`,
	),
	Read:     readCodexExec,
	Remedies: reader.Remedies{Time: "codex exec prints none; read the rollout in ~/.codex/sessions instead"},
}

func readCodexExec(in *reader.Input, out *reader.Sink) error {
	queue := reader.NewQueue(out)
	session := ""
	run := 0 // each run numbers its items from 0, even where it resumes a thread
	return queue.ReadDocuments(in, func(d reader.Document) {
		kind, item := d.Get("type").Str, d.Get("item")
		if kind == "thread.started" || kind == "session.created" {
			session = strings.Clone(reader.Session(d.Result))
			run++
		}
		call, known := codexExecCall(item)
		if !known {
			if looksLikeCall(item) || looksLikeCall(d.Result) {
				out.Reject(d.Line, errUnknownShape)
			}
			return
		}
		call.ID = item.Get("id").Str // a web search has two, and the first is the item's
		key := strconv.Itoa(run) + " " + call.ID
		entry := queue.Find(key)
		if entry == nil || call.ID == "" || entry.Tool != call.Tool || entry.Answered && kind == "item.started" {
			entry = row{line: d.Line, session: session, agent: "codex"}.add(queue, key, call)
		}
		if kind == "item.completed" {
			entry.Arguments = call.Arguments // a search starts without its query
			queue.Answer(entry, codexResult(item), codexEndStatus(item))
		}
	})
}

func codexExecCall(item gjson.Result) (call toolcall.Call, known bool) {
	switch kind := reader.First(item, "type", "item_type").Str; kind {
	case "command_execution":
		return toolcall.Call{Tool: kind, Arguments: member(item, "command", "command")}, true
	case "file_change":
		return toolcall.Call{Tool: kind, Arguments: member(item, "changes", "changes")}, true
	case "web_search":
		if item.Get("query").Str == "" {
			return toolcall.Call{Tool: kind, Arguments: reader.Arguments(item.Get("action"))}, true
		}
		return toolcall.Call{Tool: kind, Arguments: member(item, "query", "query")}, true
	case "mcp_tool_call":
		return codexMCPCall(item), true
	case "collab_tool_call":
		return toolcall.Call{Tool: item.Get("tool").Str, Arguments: member(item, "prompt", "prompt")}, true
	}
	return toolcall.Call{}, false
}
