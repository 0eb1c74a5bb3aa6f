package webguard

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/internal/loopback"
	"github.com/woulddeny/woulddeny/internal/text/format"
)

// Listen refuses an address beyond loopback unless people must sign in. With a certificate, the listener speaks TLS.
func (g Guard) Listen(address string) (net.Listener, error) {
	others := []string{g.Token, g.IngestToken, g.GateToken, g.MetricsToken}
	switch {
	case g.IngestToken != "" && (g.open() || g.Token == g.IngestToken):
		return nil, errors.New("--ingest-token needs a different --token beside it, or senders could read the traffic")
	case g.GateToken != "" && (g.open() || g.Token == g.GateToken):
		return nil, errors.New("--gate-token needs a different --token beside it")
	case g.MetricsToken != "" && (g.open() || g.Token == g.MetricsToken):
		return nil, errors.New("--metrics-token needs a different --token beside it")
	case g.HookToken != "" && (g.open() || slices.Contains(others, g.HookToken)):
		return nil, errors.New("--hook-token (WOULDDENY_HOOK_TOKEN) needs a --token (WOULDDENY_TOKEN) beside it, " +
			"and must differ from every other token")
	case g.open() && !loopback.Is(address):
		return nil, fmt.Errorf("%s is not a loopback address; set a token (WOULDDENY_TOKEN) to listen there", address)
	}
	config, err := g.TLS.Config()
	if err := errors.Join(err, g.OIDC.check()); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil || config == nil {
		return listener, err
	}
	config.NextProtos = []string{"h2", "http/1.1"}
	return tls.NewListener(listener, config), nil
}

// URL is where a listener can be reached.
func (g Guard) URL(listener net.Listener) string {
	if g.TLS.Cert != "" {
		return "https://" + listener.Addr().String()
	}
	return "http://" + listener.Addr().String()
}

// JSON answers with a value.
func JSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = format.WriteJSONLine(w, value) // fails only if the client has gone
}

// Fail answers with {"error": …}.
func Fail(w http.ResponseWriter, status int, err error) {
	JSON(w, status, map[string]string{"error": err.Error()})
}

// Serve answers HTTP/1 and HTTP/2 until ctx ends, and then lets requests under way finish.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		Protocols:         new(http.Protocols),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
