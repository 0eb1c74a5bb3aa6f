// Package transcripts reads the logs that coding agents keep of their sessions.
// A transcript tells events in order, and its calls have ids that their results repeat.
package transcripts

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/message"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

var errUnknownShape = errors.New("it holds a tool call in a shape that woulddeny does not know; read it with --map")

// A row is where and when a transcript says that something happened.
type row struct {
	line                int64
	at                  time.Time
	session, agent, cwd string
}

// addCall queues a call under its id.
func (r row) addCall(queue *reader.Queue, call message.Event) *reader.Entry {
	server, tool := call.Target()
	return r.add(queue, call.ID, toolcall.Call{ID: call.ID, Server: server, Tool: tool, Arguments: call.Arguments()})
}

// add queues a call under a key, with what the row knows of it. A resumed session may write its earlier calls again
// with new times, so a unique id names one call however much later it returns.
func (r row) add(queue *reader.Queue, key string, call toolcall.Call) *reader.Entry {
	if e := queue.Find(key); e != nil && e.Session == r.session && e.Tool == call.Tool &&
		e.Arguments == call.Arguments && record.IsUniqueID(call.ID) {
		return e
	}
	call.Time = r.at
	call.Session = r.session
	call.Agent = r.agent
	call.Cwd = strings.Clone(r.cwd)
	call.Server = cmp.Or(reader.MCPServer(call.Tool), call.Server)
	return queue.Add(r.line, strings.Clone(key), &call)
}

// addResult completes the call that a result belongs to, if that is still in the queue.
func (r row) addResult(queue *reader.Queue, result message.Event) {
	if call := queue.Find(result.ID); call != nil {
		r.answer(queue, call, result.Value, result.Status)
	}
}

func (r row) answer(queue *reader.Queue, call *reader.Entry, result gjson.Result, status string) {
	call.DurationMS = reader.MillisBetween(call.Time, r.at)
	queue.Answer(call, result, status)
}

// leadingText is a result that is text, or the text of its first block.
func leadingText(result gjson.Result) string {
	switch {
	case result.IsArray():
		return result.Get("0.text").Str
	case result.Str != "":
		return result.Str
	}
	return gjson.Parse(result.Raw).Str
}

// looksLikeCall reports whether an item of an unknown type names a tool or passes arguments.
func looksLikeCall(item gjson.Result) bool {
	return reader.First(item, "arguments", "input", "args", "tool", "tool_name", "command", "invocation").Exists()
}

// object is the JSON object of one member.
func object(key string, value toolcall.JSON) toolcall.JSON {
	if value == reader.Unknown {
		return reader.Unknown
	}
	return "{" + toolcall.Text(key) + ":" + value + "}"
}
