package proxy

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/policy/engine"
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

func (c *call) refusalText(what, why string) string {
	return fmt.Sprintf("%s by policy: %s. Decision ID: d-%s", what, why, c.Call.ID)
}

// applyDecision applies the decision on a call that is about to be forwarded.
func (p *Proxy) applyDecision(c *call, frozen bool) ruling {
	switch {
	case frozen:
		return p.overrule(c, engine.FrozenCode, "")
	case c.decider.enforces() && c.outcome.Action == toolcall.Deny:
		return p.stop(c, toolcall.StatusBlocked, c.outcome.Why())
	case c.decider.enforces() && !c.outcome.Evaluated():
		return p.stop(c, toolcall.StatusBlocked, "UNEVALUATED ("+c.outcome.Unevaluated+")")
	case c.asks() && p.Rollout == nil:
		why := c.outcome.Why()
		return p.stop(c, toolcall.StatusHeld, "HELD ("+why+" needs a person's approval, and no person can be asked)")
	case c.hold || c.wait > 0:
		return ruling{calls: []*call{c}, delayed: c}
	}
	return ruling{calls: []*call{c}}
}

// asks reports whether the policy in force wants a person to approve the call.
func (c *call) asks() bool { return c.decider.enforces() && c.outcome.Action == toolcall.Ask }

// whyHeld is for the person who decides.
func (c *call) whyHeld() string {
	if c.asks() {
		match := c.outcome.Deciding()
		return report.Ruling{Rule: match.Rule, File: match.File, Line: match.Line}.Cited() + " asks for approval"
	}
	return cmp.Or(c.heldFor, "it is a high-risk tool, and the rollout was rolled back")
}

func (p *Proxy) stop(c *call, status, why string) ruling {
	p.end(c, status)
	return ruling{stopped: true, answer: c.refusal("Blocked", why)}
}

// overrule stops a call for a reason that is no policy's.
func (p *Proxy) overrule(c *call, code, detail string) ruling {
	c.Call.Status = toolcall.StatusBlocked
	p.noteEnd(c.decider, c)
	c.decider = nil
	denial := &toolcall.Live{Action: toolcall.Deny, Mode: toolcall.Enforce, ReasonCodes: []string{code}, RiskScore: 100}
	c.decided(denial, engine.NoPolicy)
	return p.stop(c, toolcall.StatusBlocked, code+detail)
}

// admit waits for a person, if the call is held, and for its rate limit. A cancelled call is stopped without an answer.
func (p *Proxy) admit(ctx context.Context, c *call) ruling {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.mu.Lock()
	record, hold, wait, why := c.Call, c.hold, c.wait, c.whyHeld()
	c.hold, c.wait = false, 0
	c.abandon = cancel
	if c.ended {
		cancel()
	}
	p.mu.Unlock()
	var refused error
	if hold {
		refused = p.Rollout.Hold(ctx, &record, why)
	}
	if refused == nil {
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c.abandon = nil
	switch {
	case c.ended:
		return ruling{stopped: true}
	case ctx.Err() != nil:
		p.end(c, toolcall.StatusCancelled)
		return ruling{stopped: true}
	case refused != nil:
		return p.stop(c, toolcall.StatusHeld, "HELD ("+refused.Error()+")")
	case p.ordersFor(&c.Call).Frozen:
		return p.overrule(c, engine.FrozenCode, "")
	}
	return ruling{}
}
