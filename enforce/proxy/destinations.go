package proxy

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/enforce/internal/sender"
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
		base, err := sender.ParseURL("serve", d.ServeURL)
		if err != nil {
			return "", nil, err
		}
		client, err := sender.Client(d.ServeURL, d.ServeCA)
		if err != nil {
			return "", nil, err
		}
		return base.Host + base.JoinPath("v1").Path, postTo(base, d.Token, client), nil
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

// connectPatiently gives a connection that outlasts the server's absence, for the life of the process.
func connectPatiently(config stream.Config) (*stream.Bus, error) {
	config.Patient = true
	return stream.Connect(config)
}
