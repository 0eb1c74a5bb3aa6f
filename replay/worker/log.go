package worker

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/woulddeny/woulddeny/internal/stream"
)

// appended is how a write to the log ended.
type appended struct {
	position uint64
	err      error
}

func (p *partition) logSubject() string { return stream.LogSubject + strconv.Itoa(p.number) }

// snapshotDue keeps the log, which a worker that takes over must read, within a few times the state's size.
func (p *partition) snapshotDue() bool {
	return p.sinceSnapshot > max(1<<20, 2*p.snapshotSize) || time.Since(p.snapshotAt) > 10*time.Minute
}

// appendToLog starts a write once the one before has ended, so that the next batch is decided while this one is on its
// way to disk. It calls stored if the write succeeds.
func (p *partition) appendToLog(ctx context.Context, c *checkpoint, decisions []byte, stored func() error) error {
	entry, err := encodeEntry(c, decisions)
	if err != nil {
		return err
	}
	if err := p.awaitLog(); err != nil {
		return err
	}
	headers := stream.Headers{
		stream.RunHeader:                    c.Run,
		stream.WorkHeader:                   strconv.FormatUint(c.Work, 10),
		stream.SnapshotHeader:               strconv.FormatBool(c.Snapshot),
		jetstream.ExpectedLastSubjSeqHeader: strconv.FormatUint(p.position, 10),
	}
	p.grew(len(entry), c.Snapshot)
	result := make(chan appended, 1)
	p.appending = result
	go func() {
		position, err := p.streams.Publish(ctx, p.logSubject(), entry, headers)
		if err == nil {
			err = stored()
		}
		result <- appended{position: position, err: err}
	}()
	return nil
}

// awaitLog waits until the log has all that the state has.
func (p *partition) awaitLog() error {
	if p.appending == nil {
		return nil
	}
	return p.noteAppended(<-p.appending)
}

func (p *partition) noteAppended(result appended) error {
	p.appending, p.position = nil, result.position
	return result.err
}

// catchUp reads what other workers have added to the log. The log always starts with a snapshot.
func (p *partition) catchUp(ctx context.Context) error {
	if p.state == nil {
		p.state, p.position = newState(""), 0
	}
	for {
		raw, err := p.streams.Log.GetMsg(ctx, p.position+1, jetstream.WithGetMsgSubject(p.logSubject()))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := p.applyEntry(ctx, raw); err != nil {
			return err
		}
	}
}

func (p *partition) applyEntry(ctx context.Context, raw *jetstream.RawStreamMsg) error {
	entry, err := p.streams.Unwrap(ctx, raw.Header, raw.Data)
	if err != nil {
		return err
	}
	c, err := decodeCheckpoint(entry)
	if err != nil {
		return err
	}
	p.position = raw.Sequence
	p.grew(len(entry), c.Snapshot)
	return p.state.apply(c)
}

func (p *partition) grew(size int, snapshot bool) {
	p.sinceSnapshot += size
	if snapshot {
		p.sinceSnapshot, p.snapshotSize, p.snapshotAt = 0, size, time.Now()
	}
}
