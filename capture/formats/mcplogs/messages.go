// Package mcplogs reads logs of MCP's JSON-RPC messages, and joins their requests and responses into calls.
package mcplogs

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

// Who sent a message.
const (
	client = "client"
	server = "server"
)

// An envelope is what a log says around a message.
type envelope struct {
	line                       int64
	at                         time.Time
	server, session, transport string
	// sender is empty if the log does not say.
	sender string
}

// A connection lasts from one handshake to the next.
type connection struct {
	number                   int
	session, version, client string
	// asked has the ids of other requests that are open, since both sides number their own.
	asked map[string]bool
	// aboutTasks has the open requests about tasks, by their ids.
	aboutTasks map[string]taskQuestion
}

func (c *connection) requestKey(id string) string { return fmt.Sprint(c.number, "/", id) }

// roundKey names a call that the server has asked the client to send again with more input.
func (c *connection) roundKey(r *mcpcall.Request, state string) string {
	return fmt.Sprint(c.number, "/round/", r.RoundKey(state))
}

// pending is the state of an entry in the queue.
type pending struct {
	*mcpcall.Request
	// task is the id of the task that will carry the result, if there is one.
	task string
}

// messages are those of one log.
type messages struct {
	out    *reader.Sink
	queue  *reader.Queue
	opened int
	// connections has the latest one for each server and session that the log names.
	connections map[string]*connection
}

func newMessages(out *reader.Sink) *messages {
	return &messages{out: out, queue: reader.NewQueue(out), connections: map[string]*connection{}}
}

func (m *messages) connection(env envelope, isHandshake bool) *connection {
	name := env.server + "/" + env.session
	if m.connections[name] == nil || isHandshake { // a restart numbers its requests afresh
		m.opened++
		m.connections[name] = &connection{
			number: m.opened, asked: map[string]bool{}, aboutTasks: map[string]taskQuestion{},
		}
	}
	return m.connections[name]
}

// read takes one JSON-RPC message.
func (m *messages) read(env envelope, v gjson.Result) {
	method, id, params := v.Get("method").Str, mcpwire.ID(v.Get("id")), v.Get("params")
	conn := m.connection(env, method == "initialize")
	switch {
	case method == "initialize":
		m.handshake(env, conn, params)
	case method == mcpwire.CallMethod:
		request := mcpcall.AG2.ReadRequest(gjson.Parse(strings.Clone(params.Raw)))
		m.request(env, conn, v.Get("id"), request)
	case method == "notifications/cancelled":
		if call := m.unanswered(conn, mcpwire.ID(params.Get("requestId"))); call != nil && env.sender != server {
			call.Status = toolcall.StatusCancelled
		}
	case strings.HasPrefix(method, "tasks/") && env.sender != server, strings.HasPrefix(method, "notifications/tasks"):
		m.askAboutTask(env, conn, v)
	case method != "":
		if m.unanswered(conn, id) != nil || conn.aboutTasks[id].call != nil {
			conn.asked[id] = true
		}
	case conn.asked[id] && (env.sender == client || env.sender == "" && !isToolResult(v.Get("result"))):
		delete(conn.asked, id)
	case env.sender != client && conn.aboutTasks[id].call != nil:
		m.answerAboutTask(env, conn.aboutTasks[id], v)
		delete(conn.aboutTasks, id)
	case env.sender != client:
		conn.version = cmp.Or(v.Get("result.protocolVersion").Str, conn.version)
		if call := m.unanswered(conn, id); call != nil {
			m.response(env, conn, call, v)
		}
	}
}

func (m *messages) unanswered(conn *connection, id string) *reader.Entry {
	if call := m.queue.Find(conn.requestKey(id)); call != nil && !call.Answered {
		return call
	}
	return nil
}

func isToolResult(result gjson.Result) bool {
	return !result.Get("model").Exists() && (result.Get("content").IsArray() || result.Get("resultType").Exists())
}

func (m *messages) handshake(env envelope, conn *connection, params gjson.Result) {
	start := env.server + env.at.String()
	if env.at.IsZero() {
		start = fmt.Sprint(m.out.Source.Path, conn.number)
	}
	conn.session = mcpwire.Hash(start)
	conn.version = params.Get("protocolVersion").Str
	conn.client = mcpwire.Implementation(params.Get("clientInfo"))
}

func (m *messages) request(env envelope, conn *connection, id gjson.Result, r *mcpcall.Request) {
	key, round := conn.requestKey(mcpwire.ID(id)), conn.roundKey(r, r.State)
	delete(conn.aboutTasks, mcpwire.ID(id))
	if earlier := m.queue.Find(round); earlier != nil && r.Retry {
		m.queue.Forget(round)
		m.queue.Alias(earlier, key)
		earlier.Protocol.Rounds++
		earlier.Answered = false
		return
	}
	call := &r.Call
	call.ID = reader.Text(id)
	call.Time = env.at
	call.Server = env.server
	call.Protocol.Transport = env.transport
	call.Protocol.Version = cmp.Or(call.Protocol.Version, conn.version)
	call.Protocol.Client = cmp.Or(call.Protocol.Client, conn.client)
	if reader.IsPartlyHidden(string(call.Arguments)) {
		call.Arguments = reader.Unknown
	}
	r.OfferSession("log", env.session)
	r.OfferSession("trace", mcpwire.TraceID(r.Meta.Get("traceparent").Str))
	if !r.IsModern() {
		r.OfferSession("mcp-session", conn.session)
	}
	entry := m.queue.Add(env.line, key, call)
	entry.State = &pending{Request: r}
	m.queue.CountTwice(entry)
}

func (m *messages) response(env envelope, conn *connection, call *reader.Entry, v gjson.Result) {
	request := call.State.(*pending)
	call.Answered = true
	if task, ok := createdTask(v.Get("result")); ok {
		request.task = strings.Clone(task.Get("taskId").Str)
		m.queue.Alias(call, taskKey(env, request.task))
		m.updateTask(env, call, task)
	} else if state, again := m.finish(env, call, v); again {
		m.queue.Alias(call, conn.roundKey(request.Request, state))
	}
}

// finish is [mcpcall.Request.Finish] for a call in the queue.
func (m *messages) finish(env envelope, call *reader.Entry, response gjson.Result) (state string, again bool) {
	call.DurationMS = reader.MillisBetween(call.Time, env.at)
	state, again = call.State.(*pending).Finish(response)
	if reader.IsPartlyHidden(string(call.Result)) {
		call.Result = reader.Unknown
	}
	m.queue.Keep(call)
	return state, again
}
