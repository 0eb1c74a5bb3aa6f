package duck

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"sync"
)

// DuckDB admits one process. The one that holds a database can lend connections to others over a socket.

type request struct {
	Op, Text string
	Args     []any
	Chunk    *Chunk
}

type response struct {
	Chunk *Chunk
	Err   string
}

// protocolVersion changes with request or response.
const protocolVersion = "1"

// Lend serves a connection to each client of the listener, until ctx ends.
func (l *Local) Lend(ctx context.Context, listener net.Listener) {
	var clients sync.WaitGroup
	defer clients.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		socket, err := listener.Accept()
		if err != nil {
			return
		}
		clients.Go(func() { l.lend(ctx, socket) })
	}
}

func (l *Local) lend(ctx context.Context, socket net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	conn, err := l.Connect(ctx)
	if err != nil {
		return
	}
	locked := false
	defer func() {
		if conn.Close(); locked {
			conn.link.unlock()
		}
	}()
	// Reading on, even during a statement, is how a client that has gone is noticed.
	requests := make(chan request)
	go func() {
		defer cancel()
		for in := gob.NewDecoder(socket); ; {
			var r request
			if in.Decode(&r) != nil {
				return
			}
			select {
			case requests <- r:
			case <-ctx.Done():
			}
		}
	}()
	for out := gob.NewEncoder(socket); ; {
		var r request
		select {
		case r = <-requests:
		case <-ctx.Done():
			return
		}
		var err error
		switch r.Op {
		case "exec":
			err = conn.link.query(ctx, r.Text, r.Args, nil)
		case "query":
			err = conn.link.query(ctx, r.Text, r.Args, func(c *Chunk) error { return out.Encode(response{Chunk: c}) })
		case "append":
			err = conn.link.append(r.Text, r.Chunk)
		case "lock":
			err = conn.link.lock(ctx)
			locked = err == nil
		case "unlock":
			conn.link.unlock()
			locked = false
		case "hello " + protocolVersion:
		default:
			err = errors.New("the running serve is another version of woulddeny")
		}
		var last response
		if err != nil {
			last.Err = err.Error()
		}
		if out.Encode(last) != nil {
			return
		}
	}
}

// Remote is a database that another process lends. The function opens a socket to it.
type Remote func() (net.Conn, error)

// Connect borrows a connection.
func (dial Remote) Connect(ctx context.Context) (*Conn, error) {
	socket, err := dial()
	if err != nil {
		return nil, err
	}
	l := &remoteLink{socket, gob.NewEncoder(socket), gob.NewDecoder(socket), context.AfterFunc(ctx, func() { _ = socket.Close() })}
	if err := l.call(request{Op: "hello " + protocolVersion}, nil); err != nil {
		l.close()
		return nil, err
	}
	return &Conn{l, ctx}, nil
}

// Close has nothing to do: the database is not ours.
func (Remote) Close() error { return nil }

type remoteLink struct {
	socket net.Conn
	out    *gob.Encoder
	in     *gob.Decoder
	stop   func() bool
}

func (l *remoteLink) call(r request, each func(*Chunk) error) error {
	err := l.out.Encode(r)
	for err == nil {
		var reply response
		switch err = l.in.Decode(&reply); {
		case err != nil:
		case reply.Err != "":
			return errors.New(reply.Err)
		case reply.Chunk == nil:
			return nil
		default:
			if err := each(reply.Chunk); err != nil {
				l.close() // the only way to stop the rest of the result
				return err
			}
		}
	}
	return fmt.Errorf("lost the connection to serve: %w", err)
}

func (l *remoteLink) query(_ context.Context, sql string, args []any, each func(*Chunk) error) error {
	if each == nil {
		return l.call(request{Op: "exec", Text: sql, Args: args}, nil)
	}
	return l.call(request{Op: "query", Text: sql, Args: args}, each)
}

func (l *remoteLink) append(table string, chunk *Chunk) error {
	return l.call(request{Op: "append", Text: table, Chunk: chunk}, nil)
}

func (l *remoteLink) lock(context.Context) error { return l.call(request{Op: "lock"}, nil) }

// unlock needs no answer: a lost connection unlocks too.
func (l *remoteLink) unlock() { _ = l.call(request{Op: "unlock"}, nil) }

func (l *remoteLink) close() {
	l.stop()
	_ = l.socket.Close()
}
