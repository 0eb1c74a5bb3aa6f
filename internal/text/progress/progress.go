// Package progress shows how far long work has come, and about how long it has left.
package progress

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"
)

// A terminal's line is drawn again and again. A log gets a line now and then.
const (
	firstDrawn, redrawn = time.Second, 200 * time.Millisecond
	logged              = 20 * time.Second
)

// A Meter shows the stage that reported last. It is safe for concurrent use, and the nil Meter shows nothing.
type Meter struct {
	out      io.Writer
	terminal bool
	now      func() time.Time

	mu     sync.Mutex
	stages map[string]stage
	due    time.Time
	drawn  bool
}

type stage struct {
	began time.Time
	done  int64
}

// New makes a meter that stays silent while the work is short.
func New(out io.Writer, terminal bool) *Meter {
	return &Meter{out: out, terminal: terminal, now: time.Now, stages: map[string]stage{}}
}

type key struct{}

// With gives a context whose work reports to the meter.
func With(ctx context.Context, m *Meter) context.Context { return context.WithValue(ctx, key{}, m) }

// Of is the context's meter, or nil.
func Of(ctx context.Context) *Meter {
	m, _ := ctx.Value(key{}).(*Meter)
	return m
}

// Step is Show for a loop over small items. It reads the clock only for one in a thousand.
func (m *Meter) Step(name string, done, total int64) {
	if done%1000 == 0 {
		m.Show(name, done, total)
	}
}

// Show says that a stage has come so far. If its total is 0, that is unknown and done counts bytes.
// A stage that reports less than before has started again.
func (m *Meter) Show(name string, done, total int64) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.now()
	s, known := m.stages[name]
	if !known || done < s.done {
		s.began = now
	}
	s.done = done
	m.stages[name] = s
	switch {
	case m.due.IsZero() && m.terminal:
		m.due = now.Add(firstDrawn)
	case m.due.IsZero():
		m.due = now.Add(logged)
	case now.Before(m.due) || done == 0:
	case m.terminal:
		fmt.Fprint(m.out, eraseLine+name+": "+estimate(done, total, now.Sub(s.began)))
		m.due, m.drawn = now.Add(redrawn), true
	default:
		fmt.Fprintln(m.out, name+": "+estimate(done, total, now.Sub(s.began)))
		m.due = now.Add(logged)
	}
}

const eraseLine = "\r\x1b[K"

// Clear takes the meter's line off a terminal, so that something else can be written.
func (m *Meter) Clear() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.drawn {
		fmt.Fprint(m.out, eraseLine)
		m.drawn = false
	}
}

// estimate assumes that the rest goes as fast as what is done.
func estimate(done, total int64, took time.Duration) string {
	if done > total { // a pipe, or a file that has grown
		return fmt.Sprintf("%d MB so far", done/1e6)
	}
	left := time.Duration(float64(took) * float64(total-done) / float64(done))
	return fmt.Sprintf("%d%%, about %s left", 100*done/total, max(left.Round(time.Second), time.Second))
}

// Counting returns a writer that reports the bytes written to it as a stage.
func (m *Meter) Counting(name string, total int64) io.Writer {
	return &counter{meter: m, name: name, total: total}
}

type counter struct {
	meter       *Meter
	name        string
	done, total int64
}

func (c *counter) Write(p []byte) (int, error) {
	c.done += int64(len(p))
	c.meter.Show(c.name, c.done, c.total)
	return len(p), nil
}
