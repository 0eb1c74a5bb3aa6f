package transcripts

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
)

// ClaudeCode is the transcript of a session or of a sub-agent, or the output of claude -p as stream-json.
var ClaudeCode = reader.Format{
	Name:  "claude-code",
	Title: "a Claude Code transcript",
	Recognise: reader.JSONWith(
		`"(parentUuid|leafUuid|isSidechain|parent_tool_use_id)"\s*:`,
		`"type"\s*:\s*"(queue-operation|file-history-snapshot|custom-title|ai-title|last-prompt|permission-mode)"`,
	),
	Read: readClaudeCode,
}

const claudeSubagent = "claude-code/subagent"

type claudeReader struct {
	out   *reader.Sink
	queue *reader.Queue
	files sideFiles
	// session and cwd are the last that a row named. A stream names its folder only at the start.
	session, cwd string
	// project is the folder in which the session started. cwd follows the shell's cd.
	project string
	modes   claudeModes
	turns   claudeTurns
	// started says that a message has been read.
	started bool
	// echoed holds the sub-agents whose calls were seen in this file.
	echoed map[string]bool
	// partial holds the sessions from which a sub-agent's calls are missing.
	partial map[string]bool
}

func readClaudeCode(in *reader.Input, out *reader.Sink) error {
	c := claudeReader{
		out:     out,
		queue:   reader.NewQueue(out),
		files:   sideFiles{transcript: out.File(), disk: out.Disk},
		echoed:  map[string]bool{},
		partial: map[string]bool{},
	}
	c.turns = claudeTurns{queue: c.queue, byID: map[[2]string]*reader.Turn{}, clocks: map[string]*turnClock{}}
	return c.queue.ReadDocuments(in, c.read)
}

// A claudeRow has the members of a line that matter, found in one pass over it.
type claudeRow struct {
	row
	kind, subtype, uuid, agentID, denial string
	message, progress, outcome, cost     gjson.Result
	// queued is a message that came while the agent was at work.
	queued gjson.Result
	// byClient says that no person wrote the row, whatever its role.
	byClient bool
}

func (c *claudeReader) parse(d reader.Document) claudeRow {
	r := claudeRow{row: row{line: d.Line, agent: "claude-code"}}
	var origin, mode, notice string
	d.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "type":
			r.kind = value.Str
		case "uuid":
			r.uuid = value.Str
		case "costUSD":
			r.cost = value
		case "subtype":
			r.subtype = value.Str
		case "timestamp":
			r.at = reader.Time(value)
		case "sessionId", "session_id":
			c.session = strings.Clone(reader.Text(value))
		case "cwd":
			c.cwd = strings.Clone(value.Str)
		case "forkedFrom":
			origin = value.Get("sessionId").Str
		case "isSidechain", "parent_tool_use_id":
			if value.Type == gjson.True || value.Str != "" {
				r.agent = claudeSubagent
			}
		case "agentId":
			r.agentID = value.Str
		case "permissionMode":
			mode = value.Str
		case "attachment":
			notice = value.Get("type").Str
			if notice == "queued_command" {
				r.queued = value
			}
		case "toolDenialKind":
			r.denial = value.Str
		case "message":
			r.message = value
		case "data":
			r.progress = value
		case "toolUseResult":
			r.outcome = value
		default:
			r.byClient = r.byClient || marksClientRow(key.Str, value)
		}
		return true
	})
	r.session = cmp.Or(origin, c.session) // a copied call belongs to the session that made it
	r.cwd = c.cwd
	if c.project == "" && c.cwd != "" {
		c.project = startFolder(c.files.transcript, c.cwd)
	}
	if !c.started && r.message.IsObject() {
		c.started = true
		if r.agent == claudeSubagent && c.modes.now == "" {
			c.modes.now = c.files.inheritedMode(c.session, r.at)
		}
	}
	c.modes.follow(mode, notice)
	return r
}

func (c *claudeReader) read(d reader.Document) {
	r := c.parse(d)
	if r.kind == "attachment" {
		c.turns.ask(r, false)
		c.hear(r, queuedWords(r.queued))
	}
	switch {
	case r.kind == "progress":
		c.readProgress(r)
	case r.subtype == "permission_denied":
		c.block(d.Result)
	case r.kind == "result":
		for _, denial := range d.Get("permission_denials").Array() {
			c.block(denial)
		}
	case r.message.IsObject():
		c.readMessage(r)
	case r.kind != "system" && r.kind != "tool_progress" && looksLikeCall(d.Result):
		c.out.Reject(d.Line, errUnknownShape)
	}
}

// readProgress reads a sub-agent's message. The sub-agent's own file, if there is one, has the same calls under the
// same session and ids, so they count once.
func (c *claudeReader) readProgress(r claudeRow) {
	echo := r.progress.Get("message")
	r.message = echo
	if inner := echo.Get("message"); inner.IsObject() {
		r.message = inner
	}
	if at := reader.Time(echo.Get("timestamp")); !at.IsZero() {
		r.at = at
	}
	r.agent = claudeSubagent
	r.agentID = r.progress.Get("agentId").Str
	r.denial = echo.Get("toolDenialKind").Str
	c.readMessage(r)
}

func (c *claudeReader) readMessage(r claudeRow) {
	events := message.Events(r.message)
	var turn *reader.Turn
	if r.kind == "user" || r.kind == "progress" && r.message.Get("role").Str == "user" {
		c.turns.ask(r, len(events) == 0)
	} else {
		turn = c.turns.answer(r)
	}
	var words string
	for _, event := range events {
		switch event.Kind {
		case message.Said:
			words = reader.JoinRequests(words, event.Words)
		case message.Called:
			c.addCall(r, event).AskedBy(turn)
		case message.Answered:
			words = reader.JoinRequests(words, c.addResult(r, event))
		}
	}
	if r.kind == "user" {
		c.hear(r, words)
		return
	}
	if blocks := r.message.Get("content").Array(); len(blocks) > len(events) {
		for _, block := range blocks {
			if kind := block.Get("type").Str; kind == "text" || kind == "thinking" {
				continue
			}
			if looksLikeCall(block) && len(message.Events(block)) == 0 {
				c.out.Reject(r.line, errUnknownShape)
			}
		}
	}
}

// addCall allows for a message that is written again as it grows, or when its session is resumed.
// An entry's state is its message's id.
func (c *claudeReader) addCall(r claudeRow, call message.Event) *reader.Entry {
	if r.agentID != "" {
		c.echoed[strings.Clone(r.agentID)] = true
	}
	messageID := r.message.Get("id").Str
	earlier := c.queue.Find(call.ID)
	if earlier != nil && call.ID != "" && earlier.Tool == call.Tool && earlier.State == messageID {
		earlier.Arguments = cmp.Or(call.Arguments(), earlier.Arguments)
		c.queue.Keep(earlier)
		return earlier
	}
	entry := r.addCall(c.queue, call)
	entry.State = strings.Clone(messageID)
	entry.Sampled = c.partial[r.session]
	entry.Extra = withField(entry.Extra, "permission_mode", c.modes.now)
	entry.Extra = withField(entry.Extra, "edited_path", editedPath(entry.Arguments, call.Value))
	if r.cwd != c.project {
		entry.Extra = withField(entry.Extra, "project_dir", c.project)
	}
	return entry
}

// addResult returns what a person wrote in the result.
func (c *claudeReader) addResult(r claudeRow, result message.Event) (words string) {
	call := c.queue.Find(result.ID)
	if call == nil {
		return ""
	}
	text := leadingText(result.Value)
	words = wordsInResult(r, call, result.Status == toolcall.StatusToolError, text)
	if result.Status == toolcall.StatusToolError {
		result.Status = claudeFailure(r.denial, text)
	} else if call.Tool == "EnterPlanMode" || call.Tool == "ExitPlanMode" {
		c.modes.followResult(text)
	}
	if call.Tool == "Skill" {
		call.Extra = withField(call.Extra, "skill_grants", skillGrants(r.outcome, call.Time, r.at))
	}
	call.Extra = withField(call.Extra, "approval", claudeApproval(call.Tool, result.Status, r.denial, text))
	if name, saved := savedResultName(text); saved {
		result.Value = c.files.result(r.session, name)
	} else if text == "[Old tool result content cleared]" {
		if call.Answered {
			return ""
		}
		result.Value = gjson.Result{}
	}
	r.answer(c.queue, call, result.Value, result.Status)
	if call.Tool == "Task" || call.Tool == "Agent" {
		c.checkSubagent(r)
	}
	return words
}

// checkSubagent notices a sub-agent whose calls are recorded nowhere.
// Rules that look back over the session cannot decide the calls that follow it.
func (c *claudeReader) checkSubagent(r claudeRow) {
	id := r.outcome.Get("agentId").Str
	if r.outcome.Get("totalToolUseCount").Int() == 0 || c.echoed[id] || !c.files.lacksSubagent(r.session, id) {
		return
	}
	c.partial[strings.Clone(r.session)] = true
	c.out.Doubt("the calls of a sub-agent are missing; copy the folder SESSION/subagents with the transcript")
}

func (c *claudeReader) block(denial gjson.Result) {
	if call := c.queue.Find(denial.Get("tool_use_id").Str); call != nil {
		call.Status = toolcall.StatusBlocked
	}
}
