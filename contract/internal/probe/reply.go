package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

// Kinds of reply.
const (
	success       = "result"
	toolError     = "tool_error"
	protocolError = "protocol_error"
	noAnswer      = "no_answer"
)

type reply struct {
	kind string
	code int64
	// text is the server's own, and may hold anything.
	text, handle string
	result, data gjson.Result
}

// shape is the part of a reply that clients branch on.
func (r reply) shape() string {
	switch r.kind {
	case success:
		return "a result"
	case toolError:
		return "a tool error"
	case protocolError:
		return fmt.Sprint("JSON-RPC error ", r.code)
	}
	return "no answer"
}

func (r reply) String() string {
	if r.kind == success || r.text == "" {
		return r.shape()
	}
	return r.shape() + " (" + r.text + ")"
}

func replyOf(result any, err error) reply {
	// The SDK dresses a failure of the transport as an error from the server.
	if failure, ok := errors.AsType[*jsonrpc.Error](err); ok && failure.Message != "rejected by transport" {
		return reply{
			kind: protocolError, code: failure.Code, text: failure.Message, data: gjson.ParseBytes(failure.Data),
		}
	}
	data, unreadable := json.Marshal(result)
	if errors.Is(err, context.DeadlineExceeded) {
		return reply{kind: noAnswer, text: "timed out; timeout_seconds sets the limit"}
	}
	if err := errors.Join(err, unreadable); err != nil {
		return reply{kind: noAnswer, text: err.Error()}
	}
	r := reply{kind: success, result: gjson.ParseBytes(data)}
	r.text = gjson.Parse(string(mcpcall.Content(r.result))).String()
	if r.result.Get("isError").Bool() {
		r.kind = toolError
	}
	return r
}

func (e *era) request(p *peer, send func(context.Context) (any, error)) reply {
	ctx, cancel := context.WithTimeout(e.ctx, e.Contract.timeout)
	defer cancel()
	r := replyOf(send(ctx))
	if r.kind == noAnswer {
		p.broken.Store(true)
	}
	r.handle = mcpwire.Member(r.result.Get("_meta"), e.handles().MetaKey).Str
	if r.handle != "" {
		e.secrets = append(e.secrets, r.handle)
	}
	return r
}

func (x example) params() *mcp.CallToolParams {
	return &mcp.CallToolParams{Name: x.tool, Arguments: json.RawMessage(x.arguments)}
}

func (e *era) call(p *peer, x example) reply {
	e.secrets = append(e.secrets, mcpwire.Member(gjson.Parse(x.arguments), e.handles().Argument).Str)
	return e.request(p, func(ctx context.Context) (any, error) { return p.CallTool(ctx, x.params()) })
}
