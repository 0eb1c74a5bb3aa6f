// Package stream carries batches of calls and decisions over NATS JetStream.
package stream

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// DirName is the folder, within a data folder, in which serve's embedded server keeps its streams.
const DirName = "nats"

// Config says which NATS server to use.
type Config struct {
	// URL names outside servers, separated by commas. Without it a server runs in this process.
	URL string
	// Credentials is a .creds file; CA, Cert and Key are PEM files.
	Credentials, Token, CA, Cert, Key string
	// Replicas is the number of copies of a lasting stream. With 0 the streams keep the number that they have.
	Replicas int

	// Dir is where the embedded server keeps its streams.
	Dir string
	// Listen, if set, is an address at which the embedded server takes other clients.
	Listen string
	// Patient keeps trying while the server is away, also at the start.
	Patient bool
}

// Bus is a connection, and the embedded server if there is one.
type Bus struct {
	Conn     *nats.Conn
	JS       jetstream.JetStream
	replicas int
	embedded *server.Server
}

// Connect starts the embedded server or reaches an outside one.
func Connect(c Config) (_ *Bus, err error) {
	b := &Bus{replicas: c.Replicas}
	options := c.clientOptions()
	if c.URL == "" {
		if b.embedded, err = embed(c); err != nil {
			return nil, err
		}
		options = append(options, nats.InProcessServer(b.embedded))
	}
	b.Conn, err = nats.Connect(c.URL, options...)
	if err == nil {
		b.JS, err = jetstream.New(b.Conn, jetstream.WithPublishAsyncTimeout(time.Minute))
	}
	if err != nil {
		b.Close()
		return nil, fmt.Errorf("cannot reach NATS at %s: %w", cmp.Or(Hosts(c.URL), "the embedded server"), err)
	}
	return b, nil
}

func (c Config) clientOptions() []nats.Option {
	quiet := func(*nats.Conn, *nats.Subscription, error) {} // each failure also reaches whoever it concerns
	options := []nats.Option{nats.Name("woulddeny"), nats.Token(c.Token), nats.ErrorHandler(quiet)}
	if c.Credentials != "" {
		options = append(options, nats.UserCredentials(c.Credentials))
	}
	if c.CA != "" {
		options = append(options, nats.RootCAs(c.CA))
	}
	if c.Cert != "" {
		options = append(options, nats.ClientCert(c.Cert, c.Key))
	}
	if c.Patient {
		options = append(options,
			nats.MaxReconnects(-1), nats.RetryOnFailedConnect(true), nats.ReconnectWait(250*time.Millisecond),
			// A server refuses good credentials while they are being rotated, or its account resolver is away.
			nats.IgnoreAuthErrorAbort(),
			// Without a buffer a publish fails while the server is away, and its sender keeps the data.
			nats.ReconnectBufSize(-1))
	}
	return options
}

// Hosts is a list of URLs without the credentials in them.
func Hosts(urls string) string {
	var hosts []string
	for one := range strings.SplitSeq(urls, ",") {
		if !strings.Contains(one, "://") {
			one = "nats://" + one
		}
		if u, err := url.Parse(strings.TrimSpace(one)); err == nil {
			hosts = append(hosts, u.Host)
		}
	}
	return strings.Join(hosts, ",")
}

func embed(c Config) (*server.Server, error) {
	options := &server.Options{
		JetStream: true, StoreDir: c.Dir, SyncAlways: true, Authorization: c.Token,
		DontListen: c.Listen == "", NoSigs: true, NoLog: true,
		// By default the streams' limits must fit into the free space, so a nearly full disk could not be opened.
		JetStreamMaxStore: 1 << 60,
	}
	if c.Listen != "" {
		host, port, err := net.SplitHostPort(c.Listen)
		if err != nil {
			return nil, err
		}
		options.Host = cmp.Or(host, "0.0.0.0")
		if options.Port, err = strconv.Atoi(port); err != nil {
			return nil, fmt.Errorf("%s: the port must be a number", c.Listen)
		}
		options.Port = cmp.Or(options.Port, server.RANDOM_PORT)
	}
	s, err := server.NewServer(options)
	if err != nil {
		return nil, err
	}
	// Start returns once JetStream is up. Asking for readiness polls, which costs 25 ms.
	s.Start()
	if !s.JetStreamEnabled() || c.Listen != "" && !s.ReadyForConnections(5*time.Second) {
		s.Shutdown()
		return nil, errors.New("the embedded NATS server did not start; is its folder writable and its address free?")
	}
	return s, nil
}

// ClientURL is where other clients reach the embedded server.
func (b *Bus) ClientURL() string { return b.embedded.ClientURL() }

// Close ends the connection and stops the embedded server.
func (b *Bus) Close() {
	if b.Conn != nil {
		b.Conn.Close()
	}
	if b.embedded != nil {
		b.embedded.Shutdown()
		b.embedded.WaitForShutdown()
	}
}
