package intake

import (
	"regexp"
	"strings"

	"github.com/woulddeny/woulddeny/toolcall"
)

var exitCode = regexp.MustCompile(`(?:Process exited with code |Exit code: |"exit_code": ?)(-?\d+)`)

// readCodex reads a rollout. Calls are its response items; events only add how a call ended.
func readCodex(in *input, out *sink) error {
	q, session := newQueue(out), ""
	return in.readInOrder(q, func(d document) {
		payload, at := d.Get("payload"), timeOf(d.Get("timestamp"))
		switch d.Get("type").Str {
		case "session_meta":
			session = strings.Clone(payload.Get("id").Str)
		case "event_msg":
			if e := q.find(payload.Get("call_id").Str); e != nil && strings.HasSuffix(payload.Get("type").Str, "_end") {
				e.Status = statusOf(payload.Get("exit_code").Int() != 0 || payload.Get("success").Raw == "false" ||
					payload.Get("result.Err").Exists() || payload.Get("result.Ok.isError").Bool())
				if payload.Get("status").Str == "declined" {
					e.Status = toolcall.StatusBlocked
				}
			}
		case "response_item":
			for _, e := range appendEvents(nil, payload) {
				if earlier := q.find(e.id); e.kind == called {
					q.add(d.line, e.id, &toolcall.Call{ID: e.id, Time: at, Session: session, Agent: "codex", Server: mcpServer(e.tool), Tool: e.tool, Arguments: e.arguments()})
				} else if e.kind == answered && earlier != nil {
					status := ""
					if m := exitCode.FindStringSubmatch(e.value.Str); m != nil {
						status = statusOf(m[1] != "0")
					}
					earlier.DurationMS = millisBetween(earlier.Time, at)
					q.answer(earlier, e.value, status)
				}
			}
		}
	})
}
