package proxy

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/woulddeny/woulddeny/internal/loopback"
)

// Listen opens a loopback address. The proxy has no authentication of its own, so it takes no other.
func Listen(address string) (net.Listener, error) {
	if _, _, err := net.SplitHostPort(address); err != nil || !loopback.Is(address) {
		return nil, fmt.Errorf("%q is not a loopback address and port; "+
			"use one such as 127.0.0.1:8931, and run the proxy beside its client", address)
	}
	return net.Listen("tcp", address)
}

// HTTP relays Streamable HTTP to upstream until ctx is done and the calls in flight are answered.
func (p *Proxy) HTTP(ctx context.Context, listener net.Listener, upstream *url.URL) error {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression = true
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns // there is only one host
	defer transport.CloseIdleConnections()
	// Streams that carry no call never end by themselves.
	streams, endStreams := context.WithCancel(context.Background())
	defer endStreams()
	server := &http.Server{
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          quiet,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// The upstream will see its own name as Host, so its guard against DNS rebinding has to be here.
			if !loopback.Is(r.Host) {
				const why = "woulddeny proxy: the Host header must be localhost or a loopback address"
				http.Error(w, why, http.StatusForbidden)
				return
			}
			x := &exchange{proxy: p, upstream: upstream, request: r}
			x.serve(streams, w, transport)
		}),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// The listener stays open meanwhile: a call may need the client's answer to a question.
	p.drain(nil)
	endStreams()
	last, cancel := context.WithTimeout(context.Background(), p.patience)
	defer cancel()
	if server.Shutdown(last) != nil {
		return server.Close()
	}
	return nil
}

// quiet drops net/http's notes on clients that hang up, which is how MCP cancels.
var quiet = log.New(io.Discard, "", 0)
