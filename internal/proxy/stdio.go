package proxy

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/woulddeny/woulddeny/internal/child"
)

// patience is how long the server gets after its input is closed, and again after SIGTERM.
// Clients tend to kill the proxy four seconds after they close its input.
const patience = 1500 * time.Millisecond

// Stdio runs a server and relays its input and output until the input ends, ctx is done or
// the server exits. It returns the server's exit code, once nothing of it is left running.
func (p *Proxy) Stdio(ctx context.Context, command []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	server, err := child.Start(command, stderr)
	if err != nil {
		return 0, fmt.Errorf("cannot start the MCP server: %w; check the command after --", err)
	}
	l, out := newLink("stdio", "s-"+newID()), &lineWriter{Writer: stdout}
	inputEnded, outputEnded := make(chan struct{}), make(chan struct{})
	// With either side gone, no call in flight can be answered, so none is waited for.
	broken, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	go func() {
		defer close(inputEnded)
		_ = relay(server.Stdin, stdin, byLine, func(m message) { p.fromClient(l, nil, m) })
	}()
	go func() {
		defer close(outputEnded)
		err := relay(out, server.Stdout, byLine, func(m message) { p.fromServer(l, m) })
		if giveUp(); err != nil {
			_, _ = io.Copy(io.Discard, server.Stdout) // a server that cannot write cannot exit
		}
		<-server.Exited
		for _, answer := range p.failAll(l, fmt.Sprintf("the MCP server exited with code %d before it answered", server.Code())) {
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
	if ctx.Err() != nil {
		server.Stop(patience / 3)
	} else {
		server.Stop(patience)
	}
	// A daemon that left the server's process group may hold its output open, and a client may have stopped reading.
	waitFor(outputEnded, max(p.Grace, patience))
	_ = server.Stdout.Close()
	waitFor(outputEnded, patience/3)
	return server.Code(), nil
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

// lineWriter lets the proxy's own lines follow a server that died in mid-line.
type lineWriter struct {
	io.Writer
	inLine bool
}

func (w *lineWriter) Write(data []byte) (int, error) {
	w.inLine = data[len(data)-1] != '\n'
	return w.Writer.Write(data)
}

func (w *lineWriter) writeLine(line string) {
	if w.inLine {
		line = "\n" + line
	}
	_, _ = w.Write([]byte(line + "\n")) // a client that has left needs no answer
}
