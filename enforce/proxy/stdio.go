package proxy

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/enforce/decide"
	"github.com/woulddeny/woulddeny/internal/child"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
)

// stopPatience is how long the server gets after its input is closed, and again after SIGTERM.
// Clients tend to kill the proxy four seconds after they close its input.
const stopPatience = 1500 * time.Millisecond

// Stdio runs a server and relays its input and output until the input ends, ctx is done or
// the server exits. It returns the server's exit code, once nothing of it is left running.
func (p *Proxy) Stdio(ctx context.Context, command []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	server, err := child.Start(command, stderr)
	if err != nil {
		return 0, fmt.Errorf("cannot start the MCP server: %w; check the command after --", err)
	}
	l := newLink("stdio", "s-"+decide.NewID())
	out := &lineWriter{Writer: stdout}
	inputEnded, outputEnded := make(chan struct{}), make(chan struct{})
	// With either side gone, no call in flight can be answered, so none is waited for.
	broken, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	go func() {
		defer close(inputEnded)
		p.relayInput(broken, l, stdin, &lineWriter{Writer: server.Stdin}, out)
	}()
	go func() {
		defer close(outputEnded)
		err := p.relayOutput(l, server.Stdout, out)
		giveUp()
		if err != nil {
			_, _ = io.Copy(io.Discard, server.Stdout) // a server that cannot write cannot exit
		}
		<-server.Exited
		out.endLine()
		why := fmt.Sprintf("the MCP server exited with code %d before it answered", server.Code())
		for _, answer := range p.failAll(l, why) {
			out.writeLine(answer)
		}
	}()
	go func() {
		<-server.Exited
		giveUp()
	}()

	select {
	case <-inputEnded:
		// A signal after the end of input comes from a client that will not wait much longer.
		defer context.AfterFunc(ctx, giveUp)()
	case <-ctx.Done():
	case <-broken.Done():
	}
	p.drain(broken.Done())
	hurried := p.patience / 3
	if ctx.Err() != nil {
		server.Stop(hurried)
	} else {
		server.Stop(p.patience)
	}
	// A daemon that left the server's process group may hold its output open, and a client may have stopped reading.
	waitFor(outputEnded, max(p.Grace, p.patience))
	_ = server.Stdout.Close()
	waitFor(outputEnded, hurried)
	return server.Code(), nil
}

// relayInput passes the client's lines to the server, and answers those that are stopped. Delayed calls end with ctx.
func (p *Proxy) relayInput(ctx context.Context, l *link, from io.Reader, toServer, toClient *lineWriter) {
	see := func(m message) (string, bool) {
		r := p.fromClient(l, nil, m)
		toClient.writeLine(r.answer)
		if r.delayed != nil {
			// The client's other messages must not wait with it.
			go func() {
				if admitted := p.admit(ctx, r.delayed); admitted.stopped {
					toClient.writeLine(admitted.answer)
				} else {
					toServer.writeLine(strings.TrimSpace(m.text))
				}
			}()
		}
		return "", r.stopped || r.delayed != nil
	}
	// An error is the end of input too.
	_ = relay(toServer, from, mcpwire.LineEnd, watcher{see: see, strict: p.guardsCalls})
}

func (p *Proxy) relayOutput(l *link, from io.Reader, toClient *lineWriter) error {
	see := func(m message) (string, bool) {
		instead, replaced := p.fromServer(l, m)
		if instead != "" {
			instead += "\n"
		}
		return instead, replaced
	}
	return relay(toClient, from, mcpwire.LineEnd, watcher{see: see, strict: p.guardsResults})
}

func waitFor(done <-chan struct{}, atMost time.Duration) {
	select {
	case <-done:
	case <-time.After(atMost):
	}
}

func (p *Proxy) failAll(l *link, why string) (answers []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range l.calls {
		answers = append(answers, p.fail(c, why))
	}
	return answers
}

// lineWriter puts the proxy's own lines between those that it relays, never inside one.
type lineWriter struct {
	io.Writer
	mu      sync.Mutex
	inLine  bool
	waiting []byte
	// torn says that the last line will never end.
	torn bool
}

func (w *lineWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	n, err := w.Writer.Write(data)
	w.inLine = data[len(data)-1] != '\n'
	w.flush()
	return n, err
}

// writeLine ignores an empty line.
func (w *lineWriter) writeLine(line string) {
	if line == "" {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting = append(w.waiting, line+"\n"...)
	w.flush()
}

// endLine lets the proxy's lines follow a server that died in mid-line.
func (w *lineWriter) endLine() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.torn = w.inLine
	w.inLine = false
	w.flush()
}

func (w *lineWriter) flush() {
	if w.inLine || len(w.waiting) == 0 {
		return
	}
	if w.torn {
		w.waiting = append([]byte("\n"), w.waiting...)
	}
	_, _ = w.Writer.Write(w.waiting) // a peer that has left needs no answer
	w.waiting, w.torn = nil, false
}
