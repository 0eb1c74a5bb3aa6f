package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/enforce/recorder"
)

// stallTime is how long a proxy that is stopping waits for a pipe's reader to take the next record.
const stallTime = time.Second

// A pipeSink writes from a goroutine of its own. A reader that stalls then holds up neither the other sinks
// nor the exit.
type pipeSink struct {
	pipe io.WriteCloser
	// progress is nudged for each line that is written, and when writing fails.
	wake, progress chan struct{}

	mu sync.Mutex
	// lines wait to be written, the first of them perhaps in part. size counts their bytes.
	lines  [][]byte
	size   int
	failed error
}

func toPipe(pipe io.WriteCloser) recorder.Sink {
	s := &pipeSink{pipe: pipe, wake: make(chan struct{}, 1), progress: make(chan struct{}, 1)}
	go s.keepWriting()
	return s
}

func (s *pipeSink) Write(lines []byte, lost int) error {
	if lost > 0 {
		lines = slices.Concat(lines, capture.DroppedLine(lost))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.failed != nil:
		return s.failed
	case s.size > 0 && s.size+len(lines) > recorder.MaxBacklog:
		return errors.New("the reader of --out does not keep up")
	}
	s.lines = slices.AppendSeq(s.lines, bytes.Lines(lines))
	s.size += len(lines)
	nudge(s.wake)
	return nil
}

func (s *pipeSink) keepWriting() {
	for range s.wake {
		for line := s.first(); line != nil; line = s.first() {
			_, err := s.pipe.Write(line)
			s.written(err)
		}
	}
}

// first is the next line to write, or nil.
func (s *pipeSink) first() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.lines) == 0 || s.failed != nil {
		return nil
	}
	return s.lines[0]
}

func (s *pipeSink) written(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failed = err
	if err == nil {
		s.size -= len(s.lines[0])
		s.lines[0], s.lines = nil, s.lines[1:]
	}
	nudge(s.progress)
}

// Close waits for as long as the reader makes progress.
func (s *pipeSink) Close() error {
	close(s.wake)
	for stalled := false; !stalled && s.first() != nil; {
		select {
		case <-s.progress:
		case <-time.After(stallTime):
			stalled = true
		}
	}
	err := s.pipe.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.lines) > 0 {
		return fmt.Errorf("the reader of --out has stopped, so %d records were not written, and the recording "+
			"does not say so; record to a file, or keep the reader running", len(s.lines))
	}
	return err
}
