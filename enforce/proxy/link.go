package proxy

import (
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
)

// A party is one client: the stdio connection, an MCP session on HTTP, or else a single HTTP request.
type party struct {
	transport                        string
	session, version, client, server string
	// handshake is the id of an initialize that awaits its answer.
	handshake string
	// owed has the calls in flight on all of its links.
	owed map[*call]struct{}
	used time.Time
}

// A link is where requests go out and their answers come back: the stdio connection, or one HTTP exchange.
type link struct {
	*party
	// calls has the calls in flight, by the id of their current round. questions has the requests about tasks.
	calls     map[string]*call
	questions map[string]question
	// single says that the link is a POST of one message, so that any answer on it is to that message.
	single bool
	// resumes says that the link is a GET, which may continue the stream of any POST of its party.
	resumes bool
	// caller is who sent the link's HTTP request.
	caller caller
}

// newLink is the first link of a new party.
func newLink(transport, session string) *link {
	return (&party{transport: transport, session: session, owed: map[*call]struct{}{}}).newLink()
}

func (p *party) newLink() *link {
	return &link{party: p, calls: map[string]*call{}, questions: map[string]question{}}
}

// inUse reports whether a request with this id awaits its answer on the link.
func (l *link) inUse(id string) bool {
	_, asked := l.questions[id]
	return asked || l.calls[id] != nil
}

// answered finds the call that a response on this link belongs to, if that can be told.
func (l *link) answered(response, id gjson.Result) *call {
	key := mcpwire.ID(id)
	switch {
	case l.calls[key] != nil:
		return l.calls[key]
	case l.single && isResponse(response):
		for _, c := range l.calls {
			return c
		}
	case l.resumes:
		return l.callWithID(key)
	}
	return nil
}

// callWithID finds a call on any link. Of several with one id, it takes the only one that has lost its stream.
func (p *party) callWithID(id string) *call {
	var all, cutOff []*call
	for c := range p.owed {
		if mcpwire.ID(c.id) != id {
			continue
		}
		all = append(all, c)
		if !c.waitingSince.IsZero() {
			cutOff = append(cutOff, c)
		}
	}
	switch {
	case len(all) == 1:
		return all[0]
	case len(cutOff) == 1:
		return cutOff[0]
	}
	return nil
}

// awaitsScannedResult reports whether a call is in flight whose result may come here, and must not pass unscanned.
func (l *link) awaitsScannedResult() bool {
	for c := range l.owed {
		if (c.link == l || l.resumes) && c.decision.Scans() {
			return true
		}
	}
	return false
}
