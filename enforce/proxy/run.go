package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/signal"
	"syscall"

	"github.com/woulddeny/woulddeny/enforce/internal/sender"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Route says what a proxy stands in front of: a Command, or else an Upstream that clients reach at Listen.
type Route struct {
	// Command speaks MCP on stdio. Stdin and Stdout are the client's side.
	Command        []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	Upstream, Listen string
}

// ownCredentials are the proxy's, with which the server has no business.
var ownCredentials = []string{"WOULDDENY_INGEST_TOKEN", "WOULDDENY_NATS_TOKEN", "WOULDDENY_TOKEN"}

// Run is the whole life of a proxy process. Over stdio it returns the server's exit code.
func Run(ctx context.Context, o Options, route Route, to Destinations) (code int, err error) {
	var upstream *url.URL
	var listener net.Listener
	overHTTP := len(route.Command) == 0
	if o.Warn == nil {
		o.Warn = func(string, ...any) {}
	}
	if err := o.Identity.open(ctx, overHTTP, o.Mode == toolcall.Enforce || o.Rollout != nil, o.Warn); err != nil {
		return 0, err
	}
	if overHTTP {
		upstream, err = sender.ParseURL("upstream", route.Upstream)
		if err != nil {
			return 0, err
		}
		listener, err = Listen(route.Listen)
		if err != nil {
			return 0, fmt.Errorf("--listen: %w", err)
		}
		defer listener.Close()
	}
	o.Sinks, err = to.Open(o.Warn)
	if err != nil {
		return 0, err
	}
	for _, name := range ownCredentials {
		_ = os.Unsetenv(name)
	}
	// By default a write to a client that has left would kill the proxy with records unwritten.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	p := New(o)
	if overHTTP {
		p.Warn("clients reach %s at http://%s%s", upstream.Host, listener.Addr(), upstream.EscapedPath())
		err = p.HTTP(ctx, listener, upstream)
	} else {
		code, err = p.Stdio(ctx, route.Command, route.Stdin, route.Stdout, route.Stderr)
	}
	return code, errors.Join(err, p.Close())
}
