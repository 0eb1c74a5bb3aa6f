package proxy

import (
	"cmp"
	"net/http"
	"regexp"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A link is the space in which request ids are unique: the stdio connection,
// an MCP session on HTTP, or else a single HTTP request.
type link struct {
	transport                        string
	session, version, client, server string
	// handshake is the id of an initialize that awaits its answer.
	handshake string
	// calls has the calls in flight, by the id of their current round.
	calls map[string]*call
	used  time.Time
}

func newLink(transport, session string) *link {
	return &link{transport: transport, session: session, calls: map[string]*call{}}
}

// fromClient sees every message of the client before it is forwarded, and returns the calls in it.
func (p *Proxy) fromClient(l *link, header http.Header, m message) (calls []*call) {
	parts, readable := m.parts()
	if !readable {
		head := m.head()
		method := mcpwire.Member(head, "method").Str
		if method == mcpwire.CallMethod || method == "" && !isResponse(head) {
			p.records.lose("a message from the client is too large or is not valid JSON")
		}
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, part := range parts {
		switch mcpwire.Member(part, "method").Str {
		case mcpwire.CallMethod:
			if !p.closed {
				calls = append(calls, p.request(l, header, part))
			}
		case "initialize":
			params := mcpwire.Member(part, "params")
			l.handshake = mcpwire.ID(mcpwire.Member(part, "id"))
			l.version, l.client = params.Get("protocolVersion").Str, mcpwire.Implementation(params.Get("clientInfo"))
		case "notifications/cancelled":
			if c := l.calls[mcpwire.ID(part.Get("params.requestId"))]; c != nil {
				p.end(c, toolcall.StatusCancelled)
			}
		}
	}
	return calls
}

// request starts a call, or the next round of one.
func (p *Proxy) request(l *link, header http.Header, request gjson.Result) *call {
	r := p.Handles.ReadRequest(mcpwire.Member(request, "params"))
	p.describe(r, l, header)
	// A round is merged only if it repeats the tool and the arguments, so the decision stands and is not charged twice.
	c := p.nextRound(r)
	if c == nil {
		c = p.begin(r)
		if c.judge = p.judgeFor(&c.Call); c.judge != nil {
			c.judge.before(c)
		}
	}
	p.await(c, l, mcpwire.Member(request, "id"))
	return c
}

// fromServer sees every message of the server that may answer a call, before it is forwarded.
func (p *Proxy) fromServer(l *link, m message) {
	parts, readable := m.parts()
	p.mu.Lock()
	defer p.mu.Unlock()
	if !readable {
		if c := l.calls[responseID(m)]; c != nil {
			p.response(c, gjson.Result{})
		}
		return
	}
	for _, part := range parts {
		if mcpwire.Member(part, "method").Exists() {
			continue // the server numbers its own requests
		}
		id := mcpwire.ID(mcpwire.Member(part, "id"))
		if c := l.calls[id]; c != nil {
			p.response(c, part)
		} else if id != "" && id == l.handshake {
			l.handshake, l.version = "", cmp.Or(part.Get("result.protocolVersion").Str, l.version)
			l.server = part.Get("result.serverInfo.name").Str
		}
	}
}

// response takes every response to a tracked call. It is empty if it could not be read.
func (p *Proxy) response(c *call, response gjson.Result) {
	if !response.Exists() {
		p.records.lose("a result is too large or is not valid JSON")
		p.end(c, "")
		return
	}
	session := c.Call.Session
	if state, again := c.Finish(response); again {
		p.park(c, state)
		return
	}
	if c.judge != nil && c.Call.Session != session {
		c.judge.rebook(c)
	}
	p.end(c, c.Call.Status)
}

func isResponse(head gjson.Result) bool {
	return mcpwire.Member(head, "result").Exists() || mcpwire.Member(head, "error").Exists()
}

// The TypeScript SDK writes the id after the result.
var trailingID = regexp.MustCompile(`"id"\s*:\s*("(?:[^"\\]|\\.)*"|[-\d.]+)\s*(?:,\s*"jsonrpc"\s*:\s*"2.0"\s*)?\}\s*$`)

// responseID finds the id of a response of which only the ends can be read.
func responseID(m message) string {
	head := m.head()
	if !isResponse(head) {
		return ""
	}
	if id := mcpwire.Member(head, "id"); id.Exists() {
		return mcpwire.ID(id)
	}
	if found := trailingID.FindStringSubmatch(m.end()); found != nil {
		return mcpwire.ID(gjson.Parse(found[1]))
	}
	return ""
}
