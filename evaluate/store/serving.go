package store

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"

	"github.com/woulddeny/woulddeny/evaluate/run"
)

// verdictSocket is where serve gives its verdict to the other commands on the data folder.
const verdictSocket = "verdict.sock"

// Answer calls answer for each Ask on this data folder, from any process, until stop is called.
func (f *Folder) Answer(answer func(ctx context.Context, asker io.ReadWriter)) (stop func(), err error) {
	path := filepath.Join(f.Dir, verdictSocket)
	_ = os.Remove(path) // left by a process that was killed
	listener, err := atSocket(f.Dir, verdictSocket, net.Listen)
	if err != nil {
		return nil, err
	}
	listener.(*net.UnixListener).SetUnlinkOnClose(false)
	ctx, cancel := context.WithCancel(context.Background())
	var answering sync.WaitGroup
	answering.Go(func() {
		for {
			asker, err := listener.Accept()
			if err != nil {
				return
			}
			answering.Go(func() {
				defer closeWith(ctx, asker)()
				answer(ctx, asker)
			})
		}
	})
	return func() {
		cancel()
		_ = listener.Close()
		answering.Wait()
		_ = os.Remove(path)
	}, nil
}

// Ask hands talk a line to the process that called Answer.
func (f *Folder) Ask(ctx context.Context, talk func(io.ReadWriter) error) error {
	socket, err := atSocket(f.Dir, verdictSocket, net.Dial)
	if err != nil {
		return err
	}
	defer closeWith(ctx, socket)()
	return talk(socket)
}

// closeWith closes a socket when ctx ends or the returned function is called.
func closeWith(ctx context.Context, socket net.Conn) (closeNow func()) {
	stopWatching := context.AfterFunc(ctx, func() { _ = socket.Close() })
	return func() {
		stopWatching()
		_ = socket.Close()
	}
}

// interruptRuns takes the go from a run that is still open when the folder is taken: its serve has died.
func (s *Store) interruptRuns() error {
	runs, err := s.LiveRuns()
	if err != nil {
		return err
	}
	for _, r := range runs {
		if r.State != run.Serving {
			continue
		}
		r.State = run.Interrupted
		r.Blockers = []string{"serve ended without closing the run, " +
			"so acknowledged calls may be waiting to be judged; start it again to judge them"}
		if err := s.Write(func() error { return s.UpdateRun(r) }); err != nil {
			return err
		}
	}
	return nil
}
