package proxy

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/enforce/decide"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A ruling says what becomes of a client's message.
type ruling struct {
	calls []*call
	// stopped keeps it from the server. The client gets answer instead, unless that is empty.
	stopped bool
	answer  string
	// delayed, if set, is a call that admit must pass first.
	delayed *call
	// aboutTasks says that the answer may carry the outcome of a task.
	aboutTasks bool
}

// toolError is the one form of refusal that clients of both eras accept.
func toolError(id gjson.Result, text string) string {
	if mcpwire.ID(id) == "" {
		return ""
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, id.Raw, toolErrorResult(text))
}

func toolErrorResult(text string) string {
	const result = `{"resultType":"complete","isError":true,"content":[{"type":"text","text":%s}]}`
	return fmt.Sprintf(result, toolcall.Text(text))
}

func (c *call) refusal(what, why string) string {
	if c.Call.IsFetch() && mcpwire.ID(c.id) != "" {
		return rpcError(c.id, serverError, c.refusalText(what, why))
	}
	return toolError(c.id, c.refusalText(what, why))
}

func (c *call) refusalText(what, why string) string { return decide.Refusal(what, why, c.Call.ID) }

// applyDecision applies the decision on a call that is about to be forwarded.
func (p *Proxy) applyDecision(c *call) ruling {
	if stop, stopped := c.decision.Stopped(); stopped {
		return p.stop(c, stop)
	}
	if c.decision.Delayed() {
		return ruling{calls: []*call{c}, delayed: c}
	}
	return ruling{calls: []*call{c}}
}

func (p *Proxy) stop(c *call, stop decide.Stop) ruling {
	p.end(c, stop.Status)
	return ruling{stopped: true, answer: c.refusal("Blocked", stop.Why)}
}

// overrule stops a call for a reason that is no policy's.
func (p *Proxy) overrule(c *call, code, detail string) ruling {
	return p.stop(c, c.decision.Overrule(code, detail))
}

// admit waits for a person, if the call is held, and for its rate limit. A cancelled call is stopped without an answer.
func (p *Proxy) admit(ctx context.Context, c *call) ruling {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.mu.Lock()
	delay := c.decision.TakeDelay()
	c.abandon = cancel
	if c.ended {
		cancel()
	}
	p.mu.Unlock()
	refused := delay.Await(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	c.abandon = nil
	switch {
	case c.ended:
		return ruling{stopped: true}
	case ctx.Err() != nil:
		p.end(c, toolcall.StatusCancelled)
		return ruling{stopped: true}
	}
	if stop, stopped := c.decision.StoppedAfterDelay(refused); stopped {
		return p.stop(c, stop)
	}
	return ruling{}
}
