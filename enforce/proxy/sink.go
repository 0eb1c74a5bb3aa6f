package proxy

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/enforce/recorder"
)

type fileSink struct {
	*os.File
	// torn says that the last write stopped in mid-line.
	torn bool
}

// ToFile appends to a file. Each batch is one write, so proxies can share a local file.
func ToFile(path string) (recorder.Sink, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
		return toPipe(file), nil
	}
	return &fileSink{File: file}, nil
}

func (s *fileSink) Write(lines []byte, lost int) error {
	if lost > 0 {
		lines = slices.Concat(lines, capture.DroppedLine(lost))
	}
	if s.torn {
		lines = slices.Concat([]byte("\n"), lines)
	}
	n, err := s.File.Write(lines)
	if n > 0 {
		s.torn = lines[n-1] != '\n'
	}
	return err
}

const (
	sendTimeout = 30 * time.Second
	// lastSend is short because clients kill a server that is slow to exit. The rest stays in the spool.
	lastSend = time.Second
	// The pause after a failed send doubles from the first to the longest.
	firstPause   = 100 * time.Millisecond
	longestPause = 2 * time.Second
	// lookAgain is how often the spool is searched for what a proxy that has exited could not send.
	lookAgain = 5 * time.Second
)

type spoolSink struct {
	spool      *capture.Spool
	to         capture.Destination
	warn       func(string, ...any)
	full       atomic.Bool
	wake, done chan struct{}
	// stop asks for one last send, and abort cuts that off.
	stop, abort context.CancelFunc
}

// ToSpool writes to a spool and sends from it, starting with what earlier proxies have left there.
func ToSpool(spool *capture.Spool, to capture.Destination, warn func(string, ...any)) recorder.Sink {
	s := &spoolSink{spool: spool, to: to, warn: warn, wake: make(chan struct{}, 1), done: make(chan struct{})}
	var running, sending context.Context
	running, s.stop = context.WithCancel(context.Background())
	sending, s.abort = context.WithCancel(context.Background())
	go s.send(running, sending)
	return s
}

func (s *spoolSink) Write(lines []byte, lost int) error {
	overflow, err := s.spool.Append(lines, lost)
	if overflow > 0 && !s.full.Swap(true) {
		s.warn("the spool is full, so calls are counted as dropped; bring the receiver back or raise --spool-mib")
	}
	nudge(s.wake)
	return err
}

func (s *spoolSink) send(running, sending context.Context) {
	defer close(s.done)
	var pause time.Duration // between tries; 0 while all is well
	for {
		last := running.Err() != nil
		err := s.spool.Send(sending, func(ctx context.Context, lines []byte) error {
			ctx, cancel := context.WithTimeout(ctx, sendTimeout)
			defer cancel()
			return s.to(ctx, lines)
		})
		switch {
		case last && err != nil:
			s.warn("records stay in the spool until a proxy runs again: %v", err)
		case err != nil && pause == 0:
			s.warn("keeping records in the spool: %v", err)
		case err == nil && pause > 0:
			s.warn("the spool has caught up")
			s.full.Store(false)
		}
		if last {
			return
		}
		if err != nil {
			pause = min(max(2*pause, firstPause), longestPause)
			waitFor(running.Done(), pause)
			continue
		}
		pause = 0
		select {
		case <-s.wake:
		case <-running.Done():
		case <-time.After(lookAgain):
		}
	}
}

func (s *spoolSink) Close() error {
	s.stop()
	waitFor(s.done, lastSend)
	s.abort()
	waitFor(s.done, lastSend)
	return nil
}

// postTo sends records to `woulddeny serve` at base.
func postTo(base *url.URL, token string, client *http.Client) capture.Destination {
	endpoint := base.JoinPath("v1", "calls").String()
	return func(ctx context.Context, lines []byte) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, bytes.NewReader(lines))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/x-ndjson")
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 1<<20)) // frees the connection for the next batch
		switch code := response.StatusCode; {
		case code/100 == 2:
			return nil
		case code == http.StatusUnauthorized || code == http.StatusForbidden:
			return fmt.Errorf("%s answers %s; check --ingest-token", base.Host, response.Status)
		}
		return fmt.Errorf("%s answers %s", base.Host, response.Status)
	}
}

func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
