package transcripts

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Codex is a rollout. The model's calls are its response items, and its events add how they ended.
// A call that a script made has only events.
var Codex = reader.Format{
	Name:      "codex",
	Title:     "a Codex rollout",
	Recognise: reader.JSONWith(`"type"\s*:\s*"(session_meta|response_item|turn_context)"`),
	Read:      readCodex,
}

type codexReader struct {
	out    *reader.Sink
	queue  *reader.Queue
	thread codexThread
	mode   codexMode
	turns  codexTurns
	// called holds the ids of the thread's calls, so that a late event is not taken for a call of its own.
	called map[string]bool
	// scripted holds the tools that scripts name, and shown the comparable names of those that events stood for.
	scripted, shown map[string]bool
}

// fromEvent is the state of an entry for which no response item has come.
type fromEvent struct{}

func readCodex(in *reader.Input, out *reader.Sink) error {
	c := codexReader{
		out:      out,
		queue:    reader.NewQueue(out),
		called:   map[string]bool{},
		scripted: map[string]bool{},
		shown:    map[string]bool{},
	}
	c.turns.queue = c.queue
	err := c.queue.ReadDocuments(in, c.read)
	c.doubtScripts()
	return err
}

func (c *codexReader) read(d reader.Document) {
	kind, payload := d.Get("type").Str, d.Get("payload")
	previous := c.thread.id
	here := c.thread.place(d, kind, payload)
	if c.thread.id != previous {
		clear(c.called)
		c.mode = codexMode{}
		c.turns = codexTurns{queue: c.queue}
	}
	c.mode.follow(kind, payload)
	c.turns.follow(here, kind, payload)
	switch kind {
	case "event_msg":
		c.queue.Requests.Hear(here.session, "", c.thread.request(payload))
		c.readEvent(here, payload)
	case "response_item":
		c.readItem(here, payload)
	case "session_meta", "turn_context", "compacted": // compacted repeats calls that stand above it
	default:
		if looksLikeCall(payload) || looksLikeCall(d.Result) {
			c.out.Reject(d.Line, errUnknownShape)
		}
	}
}

func (c *codexReader) readItem(here row, item gjson.Result) {
	events := message.Events(item)
	if len(events) == 0 && looksLikeCall(item) {
		c.out.Reject(here.line, errUnknownShape)
	}
	for _, event := range events {
		switch event.Kind {
		case message.Called:
			c.addCall(here, event)
		case message.Answered:
			event.Status = codexOutputStatus(leadingText(event.Value))
			if call := c.queue.Find(event.ID); call != nil && wasStopped(event.Status) {
				call.Status = event.Status // its event may have called it a failure
				if event.Status == toolcall.StatusBlocked {
					c.mode.noteRefusal(call, leadingText(event.Value))
				}
			}
			here.addResult(c.queue, event)
		}
	}
}

func (c *codexReader) addCall(here row, call message.Event) {
	if call.Tool == "exec" && call.RawText {
		c.turns.script = c.turns.open
		for _, match := range scriptCall.FindAllStringSubmatch(call.Value.Str, -1) {
			c.scripted[strings.Clone(match[1])] = true
		}
		if scriptTypes.MatchString(call.Value.Str) {
			c.out.Doubt("its scripts type into a running command, which leaves no record of a call; " +
				"record Codex's hook events instead")
		}
	}
	// Some versions write a call's events first. The item has the call as the model made it.
	if earlier := c.queue.Find(call.ID); earlier != nil && earlier.State == (fromEvent{}) {
		earlier.Server, earlier.Tool = call.Target()
		earlier.Server = cmp.Or(reader.MCPServer(earlier.Tool), earlier.Server)
		earlier.Arguments = call.Arguments()
		earlier.State = nil
		earlier.AskedBy(c.turns.open)
		c.queue.Keep(earlier)
		return
	}
	c.noteCall(call.ID)
	entry := here.addCall(c.queue, call)
	entry.AskedBy(c.turns.open)
	c.mode.mark(entry)
}

func (c *codexReader) noteCall(id string) {
	c.called[strings.Clone(id)] = true
	if c.thread.ownerIsUnclear() {
		c.out.Doubt("it is a fork of a fork, and does not say which thread made the calls that it copied, " +
			"so they may count twice; leave this file out")
	}
}

func (c *codexReader) readEvent(here row, event gjson.Result) {
	kind, id := event.Get("type").Str, event.Get("call_id").Str
	ended := kind == "item_completed" || strings.HasSuffix(kind, "_end") || kind == "view_image_tool_call"
	switch {
	case kind == "item_started" || kind == "item_completed":
		event = event.Get("item")
		kind, id = event.Get("type").Str, event.Get("id").Str
	case ended || strings.HasSuffix(kind, "_begin"):
		kind = strings.TrimSuffix(strings.TrimSuffix(kind, "_begin"), "_end")
	default:
		return
	}
	if id == "" || !c.called[id] {
		if isCall := c.addEventCall(here, kind, id, event); !isCall {
			return
		}
	}
	call := c.queue.Find(id)
	if call == nil {
		return
	}
	c.mode.noteShell(call, event)
	if !ended {
		return
	}
	if !wasStopped(call.Status) {
		call.Status = codexEndStatus(event)
	}
	if call.State == (fromEvent{}) {
		c.queue.Answer(call, codexResult(event), call.Status)
		call.DurationMS = codexDuration(event)
	}
}

// addEventCall queues a call that no response item has told of, and reports whether the event is one.
func (c *codexReader) addEventCall(here row, kind, id string, event gjson.Result) bool {
	hosted := strings.HasPrefix(id, "ws_") || strings.HasPrefix(id, "ig_") // their response items may have no id
	typedByUser := event.Get("source").Str == "user_shell"
	if hosted || typedByUser {
		return false
	}
	call, known := codexEventCall(kind, event)
	if !known {
		if looksLikeCall(event) {
			c.out.Reject(here.line, errUnknownShape)
		}
		return false
	}
	call.ID = id
	here.cwd = cmp.Or(localPath(event.Get("cwd").Str), here.cwd)
	entry := here.add(c.queue, id, call)
	entry.State = fromEvent{}
	entry.AskedBy(c.turns.script)
	c.mode.mark(entry)
	c.noteCall(id)
	c.shown[comparableName(call.Tool)] = true
	return true
}

var scriptCall = regexp.MustCompile(`\btools\.(\w+)\s*\(`)

// scriptTypes matches a write_stdin that sends text. Without any, it only waits for more output.
var scriptTypes = regexp.MustCompile(`\btools\.write_stdin\s*\([^)]*\bchars["']?\s*:\s*(?:\w|["'\x60][^"'\x60])`)

// scriptNames gives the name under which a script's call is read, where that is not its own.
var scriptNames = map[string]string{
	"shell":               "exec_command",
	"shell_command":       "exec_command",
	"web__run":            "web_search",
	"image_gen__imagegen": "image_gen__generation",
}

// doubtScripts speaks up if scripts name tools of which the rollout has no call.
func (c *codexReader) doubtScripts() {
	// These two never have events. One keeps a to-do list, and the other goes on with a command that was read.
	c.shown["update_plan"], c.shown["write_stdin"] = true, true
	var missing []string
	for _, tool := range slices.Sorted(maps.Keys(c.scripted)) {
		if !c.shown[comparableName(cmp.Or(scriptNames[tool], tool))] {
			missing = append(missing, tool)
		}
	}
	if len(missing) > 0 {
		const mostNames = 5
		c.out.Doubt("its scripts call " + human.List(missing, mostNames) +
			", but it has no record of those calls; record Codex's hook events instead")
	}
}

// comparableName spells a tool's name as a script must.
var comparableName = strings.NewReplacer("-", "_", ".", "_").Replace

var codexExitCode = regexp.MustCompile(`(?:Process exited with code |Exit code: |"exit_code": ?)(-?\d+)`)

// codexRefusal matches how Codex's own refusals start. The output of a command that ran has a header before it.
var codexRefusal = regexp.MustCompile(`^(?:Wall time: .*\nOutput:\n)?(?:` + strings.Join([]string{
	`(?:exec command |patch )?rejected by (?:user|configuration)`,
	`patch rejected: `,
	`user (?:rejected|cancelled) MCP tool call`,
	`(?:exec_command|write_stdin) failed.*Rejected\(`,
	"`.*` rejected: ",
	`approval policy is \w+; reject command`,
	`[Aa]utomatic approval review denied`,
	`This action was rejected due to unacceptable risk`,
	`(?:Command|Tool call) blocked by PreToolUse hook`,
}, "|") + `)`)

// codexCancellation matches what a call gets when a person interrupts the turn. A command's has a line before it.
var codexCancellation = regexp.MustCompile(`^(?:Wall time: .*\n)?aborted by user`)

func wasStopped(status string) bool {
	return status == toolcall.StatusBlocked || status == toolcall.StatusCancelled
}

// codexOutputStatus is empty if the output does not say how the call ended.
func codexOutputStatus(output string) string {
	switch {
	case codexRefusal.MatchString(output):
		return toolcall.StatusBlocked
	case codexCancellation.MatchString(output):
		return toolcall.StatusCancelled
	}
	match := codexExitCode.FindStringSubmatch(output)
	if match == nil {
		return ""
	}
	return reader.Status(match[1] != "0")
}
