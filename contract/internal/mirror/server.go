package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpclient"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

// defaultLeaveTime is how long a server has to close a connection properly.
const defaultLeaveTime = 3 * time.Second

// A server is a target with the pace that all its connections share.
type server struct {
	name                         string
	target                       mcpclient.Target
	interval, timeout, leaveTime time.Duration

	mu   sync.Mutex
	next time.Time
}

func newServer(name string, target mcpclient.Target, o Options) *server {
	return &server{
		name:      name,
		target:    target,
		interval:  time.Duration(float64(time.Second) / o.Rate),
		timeout:   o.Timeout,
		leaveTime: cmp.Or(o.leaveTime, defaultLeaveTime),
	}
}

// wait returns when it is a call's turn. Idle time earns no burst.
func (s *server) wait(ctx context.Context) error {
	s.mu.Lock()
	delay := max(time.Until(s.next), 0)
	s.next = time.Now().Add(delay + s.interval)
	s.mu.Unlock()
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// A link is one worker's connection to a server, opened when it is needed.
type link struct {
	*server
	session *mcpclient.Conn
	// readOnly has every listed tool, and whether the server says that it changes nothing.
	readOnly map[string]bool
}

func (l *link) open(ctx context.Context) (err error) {
	if l.session != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	// The SDK would repeat a call that ends in input_required.
	client := &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{}, MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	}
	l.session, err = mcpclient.Open(ctx, l.target, mcpclient.Options{Client: client})
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s did not answer within %v; if it is slow to start, raise --timeout", l.name, l.timeout)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be reached: %s", l.name, mask.Default().Text(err.Error()))
	}
	// The SDK takes a call's Mcp-Param-* headers from the listed schema. A server without a list can still be called.
	l.readOnly = map[string]bool{}
	for tool, err := range l.session.Tools(ctx, nil) {
		if err != nil {
			break
		}
		l.readOnly[tool.Name] = tool.Annotations != nil && tool.Annotations.ReadOnlyHint
	}
	return nil
}

func (l *link) close() {
	if l.session == nil {
		return
	}
	l.session.CloseWithin(l.leaveTime)
	l.session.Drop()
	l.session = nil
}

// endSession keeps a connection only in the era in which it is not a conversation.
func (l *link) endSession() {
	if l.session != nil && l.session.InitializeResult().ProtocolVersion < mcpwire.Modern {
		l.close()
	}
}

// call sends a call once, and also returns the handle that came back. An error ends the mirror; a failed call is an
// answer.
func (l *link) call(
	ctx context.Context, handles mcpcall.Handles, tool string, arguments toolcall.JSON,
) (got *answer, handle string, err error) {
	if err := l.open(ctx); err != nil {
		return nil, "", err
	}
	if err := l.wait(ctx); err != nil {
		return nil, "", err
	}
	limited, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	start := time.Now()
	result, failure := l.session.CallTool(limited, &mcp.CallToolParams{
		Name: tool, Arguments: json.RawMessage(arguments),
	})
	took := time.Since(start)
	if ctx.Err() != nil {
		return nil, "", ctx.Err()
	}
	if result != nil {
		handle, _ = result.Meta[handles.MetaKey].(string)
	}
	got = readAnswer(handles, tool, arguments, result, failure)
	got.Result = withoutSecrets(got.Result, l.target.Secrets())
	got.Time = start.UTC()
	got.DurationMS = new(took.Seconds() * 1000)
	got.Protocol.Version = l.session.InitializeResult().ProtocolVersion
	if got.outcome == noAnswer {
		l.close() // so that the next call does not fail for this one's sake
	}
	return got, handle, nil
}

// withoutSecrets keeps the target's credentials, which an error may repeat, out of the stored run.
func withoutSecrets(result toolcall.JSON, secrets []string) toolcall.JSON {
	if text := gjson.Parse(string(result)); text.Type == gjson.String {
		return toolcall.Text(mcpclient.Hide(text.Str, secrets))
	}
	return result
}

// ReadOnlyHints lists a server's tools, and whether it says that each changes nothing. It calls none.
func ReadOnlyHints(ctx context.Context, o Options) (map[string]bool, error) {
	l := &link{server: newServer("the new server", o.New, o)}
	defer l.close()
	err := l.open(ctx)
	return l.readOnly, err
}
