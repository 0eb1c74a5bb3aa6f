package intake

import (
	"cmp"
	"strings"

	"github.com/woulddeny/woulddeny/toolcall"
)

// readClaudeCode reads a session's or a sub-agent's transcript. Only a line's own
// message counts: progress lines echo calls that the sub-agent's file has.
func readClaudeCode(in *input, out *sink) error {
	q := newQueue(out)
	return in.readInOrder(q, func(d document) {
		session, at, agent := text(first(d.Result, "sessionId", "session_id")), timeOf(d.Get("timestamp")), "claude-code"
		if d.Get("isSidechain").Bool() || d.Get("parent_tool_use_id").Str != "" {
			agent = "claude-code/subagent"
		}
		for _, e := range appendEvents(nil, d.Get("message")) {
			switch earlier := q.find(e.id); {
			case e.kind == called && earlier != nil && earlier.Tool == e.tool && earlier.state == d.Get("message.id").Str:
				earlier.Arguments = cmp.Or(e.arguments(), earlier.Arguments) // the same message, written again
				q.keep(earlier)
			case e.kind == called:
				call := &toolcall.Call{ID: e.id, Time: at, Session: session, Agent: agent, Server: mcpServer(e.tool), Tool: e.tool, Arguments: e.arguments()}
				q.add(d.line, e.id, call).state = strings.Clone(d.Get("message.id").Str)
			case e.kind == answered && earlier != nil:
				earlier.DurationMS = millisBetween(earlier.Time, at)
				q.answer(earlier, e.value, e.status)
			}
		}
	})
}

// mcpServer reads the server out of a name such as mcp__github__create_issue.
func mcpServer(tool string) string {
	if parts := strings.SplitN(tool, "__", 3); len(parts) == 3 && parts[0] == "mcp" {
		return parts[1]
	}
	return ""
}
