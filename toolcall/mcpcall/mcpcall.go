// Package mcpcall makes call records of MCP's requests and answers. The wire-log reader and the proxy share it.
package mcpcall

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall"
)

// shortestHidden is the length below which a handle cannot be told from ordinary text.
const shortestHidden = 6

// Handles says where a server's conversation handles travel.
type Handles struct {
	// Tool takes a handle in Argument. A result returns one in _meta under MetaKey.
	Tool, Argument, MetaKey string
	// Refusal starts the tool error for a handle that is not known.
	Refusal string
}

// AG2 is where AG2's MCP server puts them.
var AG2 = Handles{
	Tool:     "ask",
	Argument: "conversation",
	MetaKey:  "ai.ag2/conversation",
	Refusal:  "Unknown or expired conversation handle",
}

// Request is one round of a tool call.
type Request struct {
	Call toolcall.Call
	Meta gjson.Result
	// Retry says that it answers an input_required, whose State it repeats.
	Retry bool
	State string

	handles Handles
	handle  string
}

// ReadRequest reads the params of a tools/call.
func (h Handles) ReadRequest(params gjson.Result) *Request {
	r := &Request{Meta: mcpwire.Member(params, "_meta"), State: mcpwire.Member(params, "requestState").Str, handles: h}
	r.Retry = r.State != "" || mcpwire.Member(params, "inputResponses").Exists()
	r.Call = toolcall.Call{Tool: strings.ToValidUTF8(mcpwire.Member(params, "name").Str, "\ufffd"), Arguments: "{}"}
	r.Call.Protocol = &toolcall.Protocol{
		Version: mcpwire.Member(r.Meta, mcpwire.VersionKey).Str,
		Client:  mcpwire.Implementation(mcpwire.Member(r.Meta, mcpwire.ClientKey)), Rounds: 1,
	}
	args := mcpwire.Member(params, "arguments")
	if args.Type != gjson.Null {
		r.Call.Arguments = toolcall.JSON(args.Raw)
	}
	if sent := mcpwire.Member(args, h.Argument); r.Call.Tool == h.Tool && sent.Str != "" {
		r.handle = sent.Str
		hash := mcpwire.Hash(sent.Str)
		r.Call.Protocol.HandleSent = hash
		// Only in its own place: a policy must still see the same text in another argument.
		r.Call.Arguments = h.WithHandle(r.Call.Arguments, hash)
		r.Call.Session, r.Call.Protocol.SessionFrom = hash, "handle"
	}
	return r
}

// ReadMessage reads a tools/call, or the fetch of a resource or prompt. A fetch has its method in the tool's place.
func (h Handles) ReadMessage(request gjson.Result) *Request {
	method, params := mcpwire.Member(request, "method").Str, mcpwire.Member(request, "params")
	if !mcpwire.IsFetch(method) {
		return h.ReadRequest(params)
	}
	r := Handles{}.ReadRequest(params)
	var members []string
	for _, key := range []string{"uri", "name", "arguments"} {
		if value := mcpwire.Member(params, key); value.Exists() {
			members = append(members, strconv.Quote(key)+":"+value.Raw)
		}
	}
	r.Call.Tool, r.Call.Protocol.Method = method, method
	r.Call.Arguments = toolcall.JSON("{" + strings.Join(members, ",") + "}")
	return r
}

// WithHandle replaces the handle in a call's arguments, if they have one, and leaves every other byte as it is.
func (h Handles) WithHandle(arguments toolcall.JSON, handle string) toolcall.JSON {
	old := mcpwire.Member(gjson.Parse(string(arguments)), h.Argument)
	if !old.Exists() {
		return arguments
	}
	return arguments[:old.Index] + toolcall.Text(handle) + arguments[old.Index+len(old.Raw):]
}

// OfferSession gives the call a session unless it has a better one.
func (r *Request) OfferSession(from, session string) {
	if r.Call.Session == "" && session != "" {
		r.Call.Session, r.Call.Protocol.SessionFrom = strings.ToValidUTF8(session, "\ufffd"), from
	}
}

// IsModern reports whether the request is of the era in which a connection is not a conversation.
func (r *Request) IsModern() bool { return r.Call.Protocol.Version >= mcpwire.Modern }

// RoundKey is the same for a round that ended in input_required with this state, and for its retry.
func (r *Request) RoundKey(state string) string {
	return r.Call.Tool + "\x00" + state + "\x00" + gjson.Get(string(r.Call.Arguments), "@ugly").Raw
}

// Finish completes the call from a response. If the server asks for input
// instead, it reports that with the state that the retry will carry.
func (r *Request) Finish(response gjson.Result) (state string, inputRequired bool) {
	call, protocol := &r.Call, r.Call.Protocol
	failure, result := mcpwire.Member(response, "error"), mcpwire.Member(response, "result")
	if failure.IsObject() || failure.Type == gjson.String && !result.Exists() {
		call.Status, protocol.ErrorCode = toolcall.StatusProtocolError, failure.Get("code").Int()
		call.Result = PartsOf(response).record()
	} else {
		if mcpwire.Member(result, "resultType").Str == mcpwire.InputRequired {
			return mcpwire.Member(result, "requestState").Str, true
		}
		call.Status, call.Result = toolcall.StatusOK, PartsOf(response).record()
		if mcpwire.Member(result, "isError").Bool() {
			call.Status = toolcall.StatusToolError
		}
		if returned := mcpwire.Member(mcpwire.Member(result, "_meta"), r.handles.MetaKey).Str; returned != "" {
			protocol.HandleReturned = mcpwire.Hash(returned)
			r.hide(returned)
			if protocol.HandleSent == "" {
				call.Session, protocol.SessionFrom = protocol.HandleReturned, "handle"
			}
		}
	}
	if r.handle != "" {
		protocol.HandleRefused = call.Status != toolcall.StatusOK &&
			strings.Contains(string(call.Result), r.handles.Refusal)
		r.hide(r.handle)
	}
	return "", false
}

// hide replaces a handle by its hash wherever the result repeats it.
func (r *Request) hide(handle string) {
	if len(handle) < shortestHidden {
		return
	}
	quoted := toolcall.Text(handle)
	hidden := strings.ReplaceAll(string(r.Call.Result), string(quoted[1:len(quoted)-1]), mcpwire.Hash(handle))
	if gjson.Valid(hidden) {
		r.Call.Result = toolcall.JSON(hidden)
	}
}
