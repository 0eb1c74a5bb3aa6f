package proxy

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/enforce/decide"
	"github.com/woulddeny/woulddeny/enforce/recorder"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

// A call is a tools/call from its first round to its end.
type call struct {
	*mcpcall.Request
	place *recorder.Place

	decision *decide.Case
	// abandon ends the call's wait for a person or a rate limit, before it is forwarded.
	abandon func()
	ended   bool

	// link and id are those of the round in flight; nextKey is set between rounds instead.
	link    *link
	id      gjson.Result
	nextKey string
	// task is set once the server has answered with one.
	task *task
	// waitingSince is set while it is the client's turn: to send a round, or to resume a stream.
	waitingSince time.Time
	// signsIn says that the server has asked the client to sign in, and then to make the call again.
	signsIn bool
}

// describe adds what the request's surroundings say of it.
func (p *Proxy) describe(r *mcpcall.Request, l *link, header http.Header) {
	r.Call.Agent, r.Call.Server = p.Agent, cmp.Or(p.Server, l.server, p.serverName)
	l.caller.describe(&r.Call)
	protocol := r.Call.Protocol
	protocol.Transport = l.transport
	protocol.Client = cmp.Or(protocol.Client, l.client)
	announced := strings.ToValidUTF8(header.Get("Mcp-Protocol-Version"), "\ufffd")
	protocol.Version = cmp.Or(protocol.Version, announced, l.version)

	if p.SessionKey != "" {
		value := mcpwire.Member(r.Meta, p.SessionKey)
		if value.Type == gjson.Number {
			r.OfferSession("meta", value.Raw)
		} else {
			r.OfferSession("meta", strings.Clone(value.Str))
		}
	}
	if value := header.Get(p.SessionHeader); value != "" {
		r.OfferSession("header", mcpwire.Hash(value)) // any header may be a credential
	}
	r.OfferSession("flag", p.Session)
	inMeta := mcpwire.TraceID(mcpwire.Member(r.Meta, "traceparent").Str)
	inHeader := mcpwire.TraceID(header.Get("Traceparent"))
	r.OfferSession("trace", strings.Clone(cmp.Or(inMeta, inHeader)))
	if !r.IsModern() {
		r.OfferSession("mcp-session", l.session)
	}
}

func (p *Proxy) begin(r *mcpcall.Request) *call {
	r.Call.ID, r.Call.Time = decide.NewID(), time.Now()
	c := &call{Request: r, place: p.records.Reserve(r.Call.Session), decision: p.decider.Open(&r.Call)}
	p.open[c] = struct{}{}
	return c
}

// await notes that the server owes an answer to this id.
func (p *Proxy) await(c *call, l *link, id gjson.Result) {
	key := mcpwire.ID(id)
	if key == "" {
		p.end(c, "") // sent as a notification: how it ends will not be told
		return
	}
	if earlier := l.calls[key]; earlier != nil {
		p.end(earlier, "") // the answers could not be told apart
	}
	c.link = l
	l.calls[key] = c
	l.owed[c] = struct{}{}
	p.inFlight++
}

// release undoes await or park.
func (p *Proxy) release(c *call) {
	if c.link != nil {
		delete(c.link.calls, mcpwire.ID(c.id))
		delete(c.link.owed, c)
		p.inFlight--
	} else {
		p.parked[c.nextKey] = slices.DeleteFunc(p.parked[c.nextKey], func(other *call) bool { return other == c })
		if len(p.parked[c.nextKey]) == 0 {
			delete(p.parked, c.nextKey)
		}
	}
	c.link, c.nextKey, c.waitingSince = nil, "", time.Time{}
}

// roundKey leaves out a session that comes from a trace, since each round may start a trace of its own.
// It has the caller, so that nobody continues a call that was allowed for another.
func roundKey(r *mcpcall.Request, state string) string {
	key := "\x00" + r.Call.Principal + "\x00" + string(r.Call.Claims()) + "\x00" + r.RoundKey(state)
	if r.Call.Protocol.SessionFrom == "trace" {
		return key
	}
	return r.Call.Session + key
}

// park keeps a call whose server has asked for input.
func (p *Proxy) park(c *call, state string) {
	p.release(c)
	c.nextKey = roundKey(c.Request, state)
	c.waitingSince = time.Now()
	p.parked[c.nextKey] = append(p.parked[c.nextKey], c)
}

// nextRound finds the parked call that a request continues, if there is one.
func (p *Proxy) nextRound(r *mcpcall.Request) *call {
	if !r.Retry {
		return nil
	}
	parked := p.parked[roundKey(r, r.State)]
	if len(parked) == 0 {
		return nil
	}
	c := parked[0]
	p.release(c)
	c.Call.Protocol.Rounds++
	return c
}

// The JSON-RPC error codes that the proxy gives.
const (
	invalidRequest = -32600
	serverError    = -32000
)

func rpcError(id gjson.Result, code int, why string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, id.Raw, code, toolcall.Text(why))
}

// fail answers a call in the place of a server that no longer can, and returns that answer.
func (p *Proxy) fail(c *call, why string) string {
	answer := rpcError(c.id, serverError, why)
	p.onResponse(c, gjson.Parse(answer))
	return answer
}

// abandonCall ends a call of which nothing more will be heard. A task may well have run, so it is not called cancelled.
func (p *Proxy) abandonCall(c *call) {
	if c.task != nil {
		p.end(c, c.Call.Status)
	} else {
		p.end(c, toolcall.StatusCancelled)
	}
}

// end hands a call to the recorder.
func (p *Proxy) end(c *call, status string) {
	if c.ended {
		return
	}
	c.ended = true
	if c.abandon != nil {
		c.abandon()
	}
	p.release(c)
	delete(p.open, c)
	if c.task != nil {
		c.task.call = nil
	}
	if c.signsIn && status == toolcall.StatusProtocolError {
		status = toolcall.StatusCancelled
	}
	c.Call.Status = status
	c.Call.DurationMS = decide.Milliseconds(time.Since(c.Call.Time))
	c.decision.End(func(record *toolcall.Call) { p.record(c.place, record) })
}

// record needs no lock.
func (p *Proxy) record(at *recorder.Place, record *toolcall.Call) {
	if record.Live != nil {
		record.Live.Forced = p.Forced
	}
	record.Time = record.Time.UTC()
	if p.MetadataOnly {
		record.Arguments = ""
	}
	if p.MetadataOnly || p.DropResults {
		record.Result = ""
	}
	p.records.Fill(at, record)
}
