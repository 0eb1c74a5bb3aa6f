package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/enforce/recorder"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/internal/stream"
)

// SpoolDirName is the default SpoolDir within a data folder.
const SpoolDirName = "spool"

const mostSpoolMiB = 1 << 30

// Destinations say where records go. Errors name the flags of `woulddeny proxy`.
type Destinations struct {
	// File is appended to.
	File string
	// ServeURL is that of `woulddeny serve`, which takes Token. Without it, records go to NATS, if that has a URL.
	ServeURL, Token string
	// ServeCA, if set, is a PEM file of the only authorities that may vouch for ServeURL.
	ServeCA string
	NATS    stream.Config
	// SpoolDir holds the records that wait to be sent, up to SpoolMiB.
	SpoolDir string
	SpoolMiB int64
}

// Open gives a sink for each destination.
func (d Destinations) Open(warn func(string, ...any)) (sinks []recorder.Sink, err error) {
	remote := d.ServeURL != "" || d.NATS.URL != ""
	switch {
	case d.File == "" && !remote:
		return nil, errors.New("say where records go: --out FILE, --serve URL or --nats URL")
	case d.File == "-":
		return nil, errors.New("--out must name a file: standard output carries the MCP messages")
	case d.SpoolMiB < 1 || d.SpoolMiB > mostSpoolMiB:
		return nil, fmt.Errorf("--spool-mib %d: use a number from 1 to %d", d.SpoolMiB, mostSpoolMiB)
	}
	if d.File != "" {
		sink, err := ToFile(d.File)
		if err != nil {
			return nil, fmt.Errorf("--out: %w; name a file in a folder that exists and is writable", err)
		}
		sinks = append(sinks, sink)
	}
	if !remote {
		return sinks, nil
	}
	name, send, err := d.receiver()
	if err != nil {
		return nil, err
	}
	// A folder for each receiver, so that no proxy sends another's records to the wrong one.
	spool, err := capture.OpenSpool(filepath.Join(d.SpoolDir, mcpwire.Hash(name)), d.SpoolMiB<<20)
	if err != nil {
		return nil, fmt.Errorf("cannot make the spool: %w; name a writable folder with --spool", err)
	}
	return append(sinks, ToSpool(spool, send, warn)), nil
}

// receiver prefers serve, which only the proxy is told of, to NATS, which may be set for every command.
func (d Destinations) receiver() (name string, send capture.Destination, err error) {
	if d.ServeURL != "" {
		base, err := parseURL("serve", d.ServeURL)
		if err != nil {
			return "", nil, err
		}
		transport, err := trusting(d.ServeCA, base)
		if err != nil {
			return "", nil, err
		}
		return base.Host + base.JoinPath("v1").Path, postTo(base, d.Token, transport), nil
	}
	bus, err := connectPatiently(d.NATS)
	if err != nil {
		return "", nil, err
	}
	name = stream.Hosts(d.NATS.URL)
	return name, func(ctx context.Context, lines []byte) error {
		if !bus.Conn.IsConnected() {
			return fmt.Errorf("NATS at %s is away", name)
		}
		return bus.Ingest(ctx, lines)
	}, nil
}

// trusting is the way to serve. Without a file of authorities it trusts the system's.
func trusting(authorities string, serve *url.URL) (http.RoundTripper, error) {
	if authorities == "" {
		return http.DefaultTransport, nil
	}
	if serve.Scheme != "https" {
		return nil, errors.New("--serve-ca needs a --serve URL that starts with https://")
	}
	text, err := os.ReadFile(authorities)
	if err != nil {
		return nil, fmt.Errorf("--serve-ca: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("--serve-ca: %s holds no PEM certificate", authorities)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}

// connectPatiently gives a connection that outlasts the server's absence, for the life of the process.
func connectPatiently(config stream.Config) (*stream.Bus, error) {
	config.Patient = true
	return stream.Connect(config)
}

// parseURL reads the value of a flag. Its error does not quote the value, which may hold a credential.
func parseURL(flag, value string) (*url.URL, error) {
	u, err := url.Parse(value)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("--%s must be a URL that starts with http:// or https://", flag)
	}
	return u, nil
}
