package proxy

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall"
)

// fromClient sees every message of the client before it is forwarded.
func (p *Proxy) fromClient(l *link, header http.Header, m message) (r ruling) {
	parts, readable := m.parts()
	guarded, scanning := p.guards()
	if m.discarded || guarded && !readable {
		return p.refuseUnread(m, "it is too large or is not valid JSON")
	}
	if guarded {
		if why := ambiguity(header, m, parts); why != "" {
			return p.refuseUnread(m, why)
		}
	}
	if !readable {
		head := m.head()
		method := mcpwire.Member(head, "method").Str
		if method == mcpwire.CallMethod || method == "" && !isResponse(head) {
			p.records.Lose("a message from the client is too large or is not valid JSON")
		}
		return r
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	l.single = l.transport == "http" && len(parts) == 1
	for _, part := range parts {
		switch method := mcpwire.Member(part, "method").Str; method {
		case mcpwire.CallMethod, mcpwire.ReadMethod, mcpwire.PromptMethod:
			if p.closed {
				r.stopped = guarded
				continue
			}
			one := p.onRequest(l, header, part)
			if one.stopped {
				return one
			}
			r.calls = append(r.calls, one.calls...)
			r.delayed = cmp.Or(r.delayed, one.delayed)
		case "initialize":
			params := mcpwire.Member(part, "params")
			l.handshake = mcpwire.ID(mcpwire.Member(part, "id"))
			l.version = params.Get("protocolVersion").Str
			l.client = mcpwire.Implementation(params.Get("clientInfo"))
		case "tasks/get", "tasks/result", "tasks/cancel", "tasks/update", "tasks/list":
			r.aboutTasks = true
			id := mcpwire.ID(mcpwire.Member(part, "id"))
			if id != "" && !l.inUse(id) {
				p.ask(l, id, method, mcpwire.Member(part, "params"))
			} else if scanning {
				return p.refuseUnread(m, "its id is missing or in use")
			}
		case "subscriptions/listen":
			r.aboutTasks = true
		case "notifications/cancelled":
			id := mcpwire.ID(part.Get("params.requestId"))
			if c := l.callWithID(id); c != nil {
				p.cancel(c, scanning)
			} else if !scanning {
				p.dropQuestion(l, id)
			}
		}
	}
	return r
}

// cancel ends a call that its client has given up, unless an answer may still come that must be scanned.
func (p *Proxy) cancel(c *call, scanning bool) {
	forwarded := c.abandon == nil && !c.decision.Delayed()
	if scanning && forwarded {
		c.waitingSince = time.Now()
		return
	}
	p.end(c, toolcall.StatusCancelled)
}

// onRequest starts a call, or the next round of one.
func (p *Proxy) onRequest(l *link, header http.Header, request gjson.Result) ruling {
	r := p.Handles.ReadMessage(request)
	p.describe(r, l, header)
	c := p.nextRound(r)
	if c == nil {
		c = p.begin(r)
	}
	// A round is merged only if it repeats the tool and the arguments. So the decision stands and is not charged twice,
	// unless the orders have changed between rounds.
	c.decision.Decide()
	c.id = mcpwire.Member(request, "id")
	// Of two calls with one id, one's result would pass unscanned; so would that of a call without an id.
	key := mcpwire.ID(c.id)
	untraceable := key == "" || l.inUse(key)
	if untraceable && c.decision.Guarded() {
		return p.overrule(c, "UNREADABLE", " (its id is missing or in use)")
	}
	ruling := p.applyDecision(c)
	if !ruling.stopped {
		c.decision.Proceed()
		p.await(c, l, c.id)
	}
	return ruling
}

// fromServer sees every message of the server that may answer a call, before it is forwarded.
// It returns what the client gets instead, if that differs.
func (p *Proxy) fromServer(l *link, m message) (instead string, replaced bool) {
	parts, readable := m.parts()
	p.mu.Lock()
	defer p.mu.Unlock()
	if !readable || slices.ContainsFunc(parts, isStray) && l.awaitsScannedResult() {
		return p.unreadFromServer(l, m)
	}
	var out strings.Builder
	done := 0
	for _, part := range parts {
		screened := p.onServerMessage(l, part)
		if screened == "" || screened == part.Raw {
			continue
		}
		if !m.head().IsArray() {
			return strings.TrimSpace(screened), true
		}
		at := done + strings.Index(m.text[done:], part.Raw)
		out.WriteString(m.text[done:at] + screened)
		done = at + len(part.Raw)
	}
	if done == 0 {
		return "", false
	}
	return strings.TrimSpace(out.String() + m.text[done:]), true
}

// onServerMessage gives one message as the client gets it, or "" if it stays as it is.
func (p *Proxy) onServerMessage(l *link, part gjson.Result) string {
	if method := mcpwire.Member(part, "method"); method.Exists() && !isResponse(part) {
		// The server numbers its own requests, so their ids name no call.
		params := mcpwire.Member(part, "params")
		if strings.HasPrefix(method.Str, taskNotification) && params.IsObject() {
			return withMember(part, "params", p.onTask(l, nil, params).Raw).Raw
		}
		return ""
	}
	id := mcpwire.Member(part, "id")
	key := mcpwire.ID(id)
	name := mcpwire.ServerName(mcpwire.Member(part, "result"))
	p.serverName = cmp.Or(name, p.serverName)
	if c := l.answered(part, id); c != nil {
		c.Call.Server = cmp.Or(c.Call.Server, name)
		p.onResponse(c, part)
		if c.ended {
			return c.screen(part)
		}
		return p.onOtherResponse(l, question{task: c.task}, part).Raw
	}
	if key != "" && key == l.handshake {
		l.handshake = ""
		l.version = cmp.Or(part.Get("result.protocolVersion").Str, l.version)
		l.server = part.Get("result.serverInfo.name").Str
	}
	return p.onOtherResponse(l, p.questionAnswered(l, key), part).Raw
}

// unreadFromServer passes on a message that cannot be read, unless it may hold a result that must be scanned.
func (p *Proxy) unreadFromServer(l *link, m message) (instead string, replaced bool) {
	var id gjson.Result
	head := m.head()
	if isResponse(head) {
		id = unreadID(m)
	}
	if c := l.answered(head, id); c != nil {
		p.onResponse(c, gjson.Result{})
		if refusal := c.screen(gjson.Result{}); refusal != "" {
			return refusal, true
		}
	}
	mayHoldTask := len(l.questions) > 0 || strings.Contains(m.text, taskNotification)
	p.dropQuestion(l, mcpwire.ID(id))
	replaced = m.discarded || l.awaitsScannedResult() || head.IsObject() && mayHoldTask && p.guardsResults()
	if replaced && mcpwire.ID(id) != "" && gjson.Valid(id.Raw) {
		instead = rpcError(id, serverError,
			"woulddeny proxy withholds this answer: it is too large or is not valid JSON")
	}
	return instead, replaced
}

// onResponse takes every response to a tracked call. It is empty if it could not be read.
func (p *Proxy) onResponse(c *call, response gjson.Result) {
	if !response.Exists() {
		p.records.Lose("a result is too large or is not valid JSON")
		p.end(c, "")
		return
	}
	if state, again := p.finish(c, response); again {
		p.park(c, state)
	} else if id := createdTask(mcpwire.Member(response, "result")); id.Exists() {
		p.awaitTask(c, id.String())
	} else {
		p.end(c, c.Call.Status)
	}
}

// finish reads a response into its call, which may move the call to a conversation that it has opened.
func (p *Proxy) finish(c *call, response gjson.Result) (state string, inputRequired bool) {
	session := c.Call.Session
	state, inputRequired = c.Finish(response)
	if c.Call.Session != session {
		c.decision.Rebook()
	}
	return state, inputRequired
}

func isResponse(head gjson.Result) bool {
	return mcpwire.Member(head, "result").Exists() || mcpwire.Member(head, "error").Exists()
}

// isStray is true of JSON that is no JSON-RPC message, such as a web framework's error. Clients show it all the same.
func isStray(part gjson.Result) bool {
	return !isResponse(part) && !mcpwire.Member(part, "method").Exists()
}

// trailingID finds an id after the result, where the TypeScript SDK writes it. It is a pattern because no JSON
// parser can start in the middle of a text.
var trailingID = regexp.MustCompile(`"id"\s*:\s*("(?:[^"\\]|\\.)*"|[-\d.]+)\s*(?:,\s*"jsonrpc"\s*:\s*"2.0"\s*)?\}\s*$`)

// unreadID finds the id of a message of which only the ends can be read.
func unreadID(m message) gjson.Result {
	if id := mcpwire.Member(m.head(), "id"); id.Exists() {
		return id
	}
	if found := trailingID.FindStringSubmatch(m.end()); found != nil {
		return gjson.Parse(found[1])
	}
	return gjson.Result{}
}
