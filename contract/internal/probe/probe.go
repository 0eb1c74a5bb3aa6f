// Package probe checks how an MCP server answers in each protocol era that it speaks.
// It calls no tool of the server's unless a contract names it.
package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpclient"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/internal/text/human"
	"github.com/woulddeny/woulddeny/thresholds"
)

const lastHandshake = "2025-11-25"

// What a contract file may set otherwise.
const (
	defaultTimeout     = 15 * time.Second
	defaultCancelAfter = 250 * time.Millisecond
)

// The widths at which a server's words are cut.
const (
	detailWidth = 600
	causeWidth  = 400
	nameWidth   = 200
)

func isModern(version string) bool { return version >= mcpwire.Modern }

// Options name one server, as a Target or as a Session, which is used and never closed.
type Options struct {
	Target   mcpclient.Target
	Session  *mcp.ClientSession
	Contract Contract
	// Replica is the URL of a second instance, and OtherHeader the headers of another principal.
	Replica     string
	OtherHeader http.Header
	Traffic     *Traffic
	Against     *Result

	// timing is realTime, except in tests.
	timing timing
}

type check struct {
	name string
	run  func(*era) outcome
}

// checks run in this order. Those that look at every message, or compare, come after the calls.
var checks = []check{
	{"negotiation", (*era).negotiation},
	{"unsupported-version", (*era).unsupportedVersion},
	{"older-versions", (*era).olderVersions},
	{"metadata", (*era).metadata},
	{"tools-list", func(e *era) outcome { return e.list(tools) }},
	{"resources-list", func(e *era) outcome { return e.list(resources) }},
	{"prompts-list", func(e *era) outcome { return e.list(prompts) }},
	{"unknown-tool", (*era).unknownTool},
	{"valid-arguments", (*era).validArguments},
	{"invalid-arguments", func(e *era) outcome { return e.refusals("invalid", e.Contract.invalid) }},
	{"failing-handler", func(e *era) outcome { return e.refusals("failing", e.Contract.failing) }},
	{"round-trip", (*era).roundTrip},
	{"calls-in-a-row", (*era).callsInARow},
	{"cancellation", (*era).cancellation},
	{"dropped-connection", (*era).droppedConnection},
	{"unnamed-call", needsConversation((*era).unnamedCall)},
	{"other-client", needsConversation((*era).otherClient)},
	{"handle-continues", needsConversation((*era).handleContinues)},
	{"handle-placement", needsHandle((*era).handlePlacement)},
	{"handle-unknown", needsConversation((*era).handleUnknown)},
	{"handle-expired", needsConversation((*era).handleExpired)},
	{"handle-evicted", needsConversation((*era).handleEvicted)},
	{"handle-other-principal", needsConversation((*era).handleOtherPrincipal)},
	{"handle-replica", needsConversation((*era).handleReplica)},
	{"cache-hints", (*era).cacheHints},
	{"result-type", (*era).resultType},
	{"removed-tools", needsSaved((*era).removedTools)},
	{"changed-schemas", needsSaved((*era).changedSchemas)},
	{"changed-errors", needsSaved((*era).changedErrors)},
}

type outcome struct{ status, detail string }

func passed(format string, args ...any) outcome {
	return outcome{status: Pass, detail: fmt.Sprintf(format, args...)}
}

func fail(format string, args ...any) outcome {
	return outcome{status: Fail, detail: fmt.Sprintf(format, args...)}
}

func skip(format string, args ...any) outcome {
	return outcome{status: Skipped, detail: fmt.Sprintf(format, args...)}
}

// prober is what the eras share.
type prober struct {
	Options
	ctx     context.Context
	result  *Result
	secrets []string
	relied  features
}

// Check finds mistakes before anything is started.
func (o Options) Check() error {
	switch {
	case o.Session != nil && (o.Target.URL != "" || len(o.Target.Command) > 0 || len(o.Target.Header) > 0):
		return errors.New("a session comes with its own server and headers; give no URL, command or header beside it")
	case o.Session != nil && o.Session.InitializeResult() == nil:
		return errors.New("the session is not connected")
	case o.Target.URL == "" && (o.Replica != "" || len(o.OtherHeader) > 0):
		return errors.New("a replica or another principal needs the server as a URL")
	case o.Session != nil:
		return nil
	case o.Replica != "" && o.Replica == o.Target.URL:
		return errors.New("the replica has the server's own URL; name a second instance")
	case o.Replica != "":
		if err := o.replica().Check(); err != nil {
			return fmt.Errorf("the replica: %w", err)
		}
	}
	return o.Target.Check()
}

func (o Options) replica() mcpclient.Target {
	return mcpclient.Target{URL: o.Replica, Header: o.Target.Header}
}

func (o Options) otherPrincipal() mcpclient.Target {
	return mcpclient.Target{URL: o.Target.URL, Header: o.OtherHeader}
}

// Run probes the server. It is an error, and no verdict, if no era can be reached or ctx ends.
func Run(ctx context.Context, o Options) (*Result, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	o.Contract.timeout = cmp.Or(o.Contract.timeout, defaultTimeout)
	o.Contract.cancelAfter = cmp.Or(o.Contract.cancelAfter, defaultCancelAfter)
	if o.timing == nil {
		o.timing = realTime{}
	}
	r := &Result{
		Schema: savedSchema, Kind: resultKind, Created: time.Now().UTC(), Verdict: thresholds.Go, Transport: "stdio",
		Clients: o.Traffic.clients(),
	}
	p := &prober{
		Options: o, ctx: ctx, result: r,
		secrets: slices.Concat(o.Target.Secrets(), o.replica().Secrets(), o.otherPrincipal().Secrets()),
	}
	versions := []string{lastHandshake, mcpwire.Modern}
	if o.Session != nil {
		r.Transport, versions = "session", []string{o.Session.InitializeResult().ProtocolVersion}
	} else if o.Target.URL != "" {
		r.Transport = "http"
	}
	var eras []*era
	for _, version := range versions {
		e := &era{prober: p, Era: Era{Protocol: version, Answers: map[string]string{}}, wire: &wire{relied: &p.relied}}
		e.probe()
		eras = append(eras, e)
		r.Eras = append(r.Eras, e.Era)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(r.spoken()) == 0 {
		return nil, p.unreachable(eras[0].refused)
	}
	// Last, because a handle learnt late may stand in an earlier message.
	for i := range r.Checks {
		r.Checks[i].Detail = p.clean(r.Checks[i].Detail, detailWidth)
	}
	r.Server = cmp.Or(p.name(r.Server), "an unnamed server")
	r.Reliance = append(p.relied.list(), o.Traffic.reliance()...)
	if r.count(Fail) > 0 {
		r.Verdict = thresholds.NoGo
	}
	return r, nil
}

func (p *prober) clean(text string, width int) string {
	return human.Clip(mask.Default().Text(mcpclient.Hide(text, p.secrets)), width)
}

// name masks a name so that names that differ stay different.
func (p *prober) name(text string) string {
	return human.Clip(mask.Default().Name(mcpclient.Hide(text, p.secrets)), nameWidth)
}

func (p *prober) unreachable(cause error) error {
	if p.speaksSSE() {
		return errors.New("the server speaks only the deprecated HTTP+SSE transport; " +
			"serve Streamable HTTP and give that URL")
	}
	return fmt.Errorf("the server could not be reached in either era; "+
		"check its address or command, and its credentials: %s", p.clean(cause.Error(), causeWidth))
}
