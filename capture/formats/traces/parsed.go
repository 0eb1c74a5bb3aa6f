package traces

import (
	"cmp"
	"errors"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A parsedBatch is what some spans say by themselves, ready for a forest. Several can be made at once.
type parsedBatch struct {
	encode      encoding
	isFile      bool
	spans       []parsedSpan
	limit       lengthLimit
	mayHideCall bool
}

// A parsedSpan is a node that still has its names and its call as texts.
type parsedSpan struct {
	node                 node
	session, agent, tool string
	call                 string
	// rejected, if set, says why the span cannot be read.
	rejected error
}

var (
	errUnnamed     = errors.New("a tool's span does not name the tool; turn content capture on")
	errInvalidSpan = errors.New("a tool span's arguments or result are not valid JSON")
)

func (c *parsedBatch) add(s *span) {
	c.limit.observe(s)
	for _, restate := range dialects {
		restate(s)
	}
	own := parsedSpan{
		session: reader.Text(s.get(sessionAttributes...)),
		agent:   s.get(agentAttributes...).Str,
		node: node{
			trace:          hashOrZero(s.trace),
			id:             hashOrZero(s.id),
			parent:         hashOrZero(s.parent),
			line:           int32(s.line),
			layer:          s.layer(),
			role:           s.role,
			sampled:        s.isSampled(),
			lostAttributes: s.lostAttributes,
		},
	}
	if !s.start.IsZero() {
		own.node.start = s.start.UnixNano()
	}
	switch {
	case s.unnamed:
		own.rejected = errUnnamed
	case own.node.layer.isCall(), own.node.layer == outcomeSpan:
		if c.setSpansCall(&own, s) != nil {
			own.rejected = errInvalidSpan
		}
	case s.mayHideCall():
		c.mayHideCall = true
	default:
		if s.namesTool {
			own.tool = s.get("tool.name").Str
		}
		if turn, ok := s.turn(); ok {
			own.call = encodeTurn(turn)
		}
		c.addRequests(&own.node, s)
		c.addHistory(&own.node, s)
	}
	c.addLoggedRequests(&own.node, s)
	c.spans = append(c.spans, own)
}

func (c *parsedBatch) setSpansCall(to *parsedSpan, s *span) error {
	call := s.call()
	to.node.callID = hashOrZero(call.ID)
	// What stands in for the id and the session, should no other span have them.
	call.ID = cmp.Or(call.ID, s.id)
	call.Session = s.trace
	if session := s.get("mcp.session.id").Str; session != "" {
		call.Session = mcpwire.Hash(session)
	}
	if s.id != "" {
		call.Extra = record.SpanField + toolcall.Text(s.trace+"/"+s.id) + "}"
	}
	return c.setCall(to, call)
}

func (c *parsedBatch) setCall(to *parsedSpan, call toolcall.Call) (err error) {
	to.node.arguments = hashOrZero(gjson.Get(string(call.Arguments), "@ugly").Raw)
	to.tool = call.Tool
	to.call, err = c.encode(call)
	return err
}
