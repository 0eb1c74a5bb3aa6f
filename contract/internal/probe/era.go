package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/woulddeny/woulddeny/internal/mcp/mcpclient"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

// era probes one protocol era.
type era struct {
	*prober
	Era
	wire *wire
	// info is the server's greeting, and refused why there was none.
	info    *mcp.InitializeResult
	refused error
	main    *peer
	// opened is closed when the check that opened it ends.
	opened []*peer
	// answer is what an elicitation gets. Without one it is declined.
	answer atomic.Pointer[string]
}

// peer is one client's connection.
type peer struct {
	*mcpclient.Conn
	// broken is set once it has given no answer.
	broken atomic.Bool
}

var errOtherEra = errors.New("the server offers only the other era")

// Reasons to skip.
const (
	needsOwnConnections = "needs connections of its own; give a URL or a command"
	notSpoken           = "the server does not speak this era"
	otherEraOnly        = "not part of this era"
)

func (e *era) modern() bool { return isModern(e.Protocol) }

func (e *era) probe() {
	defer func() { e.close(e.main) }()
	e.main, e.refused = e.connect(e.Target)
	if e.refused == nil {
		e.Spoken, e.info = true, e.main.InitializeResult()
		e.Protocol = e.info.ProtocolVersion
	}
	for i, c := range checks {
		if e.ctx.Err() != nil {
			return
		}
		o := skip(notSpoken)
		if e.Spoken || i == 0 { // the first check, negotiation, also says why an era is not spoken
			o = e.run(c)
		}
		e.result.Checks = append(e.result.Checks, Check{
			Name: c.name, Protocol: e.Protocol, Transport: e.result.Transport, Status: o.status, Detail: o.detail,
		})
	}
}

// run keeps one check's damage from failing the next.
func (e *era) run(c check) outcome {
	defer func() {
		for _, p := range e.opened {
			e.close(p)
		}
		e.opened = nil
	}()
	if e.Spoken && e.main.broken.Load() {
		e.close(e.main)
		fresh, err := e.connect(e.Target)
		if err != nil {
			return skip("the server no longer takes connections: %v", err)
		}
		e.main = fresh
	}
	return c.run(e)
}

func (e *era) close(p *peer) {
	if p == nil || e.Session != nil {
		return
	}
	p.CloseWithin(e.Contract.timeout)
}

// connect opens a connection in this era. The caller's session stands for every connection.
func (e *era) connect(t mcpclient.Target) (*peer, error) {
	if e.Session != nil {
		e.secrets = append(e.secrets, e.Session.ID())
		return &peer{Conn: &mcpclient.Conn{ClientSession: e.Session}}, nil
	}
	p, err := e.dial(t, e.Protocol, e.wire)
	if err == nil && isModern(p.InitializeResult().ProtocolVersion) != e.modern() {
		e.close(p)
		return nil, errOtherEra
	}
	return p, err
}

// connectAgain opens a further connection, for the length of the running check.
func (e *era) connectAgain(t mcpclient.Target) (*peer, error) {
	p, err := e.connect(t)
	e.opened = append(e.opened, p)
	return p, err
}

func (e *era) dial(t mcpclient.Target, version string, w *wire) (*peer, error) {
	ctx, cancel := context.WithTimeout(e.ctx, e.Contract.timeout)
	defer cancel()
	conn, err := mcpclient.Open(ctx, t, mcpclient.Options{
		Version: version, Received: w.see, Answered: w.answered, Client: e.clientOptions(),
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("no answer in %v", e.Contract.timeout)
	}
	if err != nil {
		return nil, err
	}
	if id := conn.ID(); id != "" {
		e.secrets = append(e.secrets, id)
		e.relied.add(sessionHeader, "issues one")
	}
	return &peer{Conn: conn}, nil
}

// clientOptions offer sampling and, by the SDK's default, an empty list of roots, so that a server's use of them shows.
//
//nolint:staticcheck // finding reliance on what is deprecated is the purpose
func (e *era) clientOptions() *mcp.ClientOptions {
	return &mcp.ClientOptions{
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			content := &mcp.TextContent{Text: "ok"}
			return &mcp.CreateMessageResult{Model: "none", Role: "assistant", Content: content}, nil
		},
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			answer := e.answer.Load()
			if answer == nil {
				return &mcp.ElicitResult{Action: "decline"}, nil
			}
			result := &mcp.ElicitResult{Action: "accept"}
			err := json.Unmarshal([]byte(*answer), &result.Content)
			return result, err
		},
	}
}

func (e *era) handles() mcpcall.Handles {
	if e.Contract.conversation == nil {
		return mcpcall.AG2
	}
	return e.Contract.conversation.Handles
}
