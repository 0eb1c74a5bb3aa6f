package worker

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/replay/internal/decide"
	"github.com/woulddeny/woulddeny/replay/plan"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A partition is one worker's view of one share of the sessions.
type partition struct {
	streams  *stream.Live
	local    plan.Plan
	number   int
	priority uint8

	// state is nil when it must be read from the log.
	state *state
	// position is the last message of the log that state has seen, not counting the one that is being appended.
	position  uint64
	appending <-chan appended
	// delivery counts the consumer's deliveries up to our last, or is 0 if that one was a repeat.
	delivery uint64
	// sinceSnapshot is the size of the log after the last snapshot.
	sinceSnapshot, snapshotSize int
	snapshotAt                  time.Time

	run     *run.Run
	decider *decide.Decider
	engines engineHistory
}

// A batch is a message of work, delivered or fetched.
type batch struct {
	sequence uint64
	header   nats.Header
	data     []byte
	// stored is called once the log has the batch's decisions.
	stored func() error
}

// follow works until something fails, and then hands back the batches that it holds.
func (p *partition) follow(ctx context.Context) error {
	feed, err := openFeed(ctx, p.streams, p.number, p.priority)
	if err != nil {
		return err
	}
	defer feed.close()
	for err == nil {
		select {
		case err = <-feed.failed:
		case result := <-p.appending:
			err = p.noteAppended(result)
		case msg := <-feed.messages:
			err = p.handle(ctx, msg, func() error { return feed.acknowledge(msg) })
		}
	}
	err = errors.Join(err, p.awaitLog())
	p.state = nil // it may be ahead of the log
	return err
}

// handle does a message's work, unless the log shows that it is done.
func (p *partition) handle(ctx context.Context, msg jetstream.Msg, acknowledge func() error) error {
	meta, err := msg.Metadata()
	if err != nil {
		return err
	}
	b := batch{sequence: meta.Sequence.Stream, header: msg.Headers(), data: msg.Data(), stored: acknowledge}
	epoch := b.header.Get(stream.EpochHeader)

	// Two first deliveries in a row are neighbours in the partition. Anything else may have batches before it.
	isFirst := meta.NumDelivered == 1
	isNext := p.state != nil && isFirst && p.delivery != 0 && meta.Sequence.Consumer == p.delivery+1
	p.delivery = 0
	if isFirst {
		p.delivery = meta.Sequence.Consumer
	}
	if !isNext || epoch != p.state.epoch {
		if err := p.reach(ctx, b.sequence, epoch); err != nil {
			return err
		}
	}

	if b.sequence > p.state.lastDone(epoch) {
		return p.do(ctx, b)
	}
	if err := p.awaitLog(); err != nil {
		return err
	}
	return acknowledge()
}

// reach brings the state up to just before a batch. It reads what others have logged, and then does the batches that
// they were given and have not finished, which keeps a session in order however its batches are delivered.
func (p *partition) reach(ctx context.Context, sequence uint64, epoch string) error {
	if err := p.awaitLog(); err != nil {
		return err
	}
	if p.state != nil && p.state.epoch != epoch {
		p.state = nil // the streams may have been made anew
	}
	if err := p.catchUp(ctx); err != nil {
		return err
	}
	subject := jetstream.WithGetMsgSubject(stream.CallsSubject + strconv.Itoa(p.number))
	for next := p.state.lastDone(epoch) + 1; next < sequence; {
		raw, err := p.streams.Calls.GetMsg(ctx, next, subject)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil // it was finished and trimmed meanwhile, so the log has moved and will refuse our write
		}
		if err != nil || raw.Sequence >= sequence {
			return err
		}
		next = raw.Sequence + 1
		skipped := batch{
			sequence: raw.Sequence, header: raw.Header, data: raw.Data, stored: func() error { return nil },
		}
		if err := p.do(ctx, skipped); err != nil {
			return err
		}
	}
	return nil
}

func (p *partition) do(ctx context.Context, b batch) error {
	body, err := p.streams.Unwrap(ctx, b.header, b.data)
	if err != nil {
		return err
	}
	work, err := decodeWork(body)
	if err != nil {
		return err
	}
	records, err := record.Decode(work.Records)
	if err != nil {
		return err
	}
	if err := p.useRun(ctx, b.header.Get(stream.RunHeader)); err != nil {
		return err
	}

	afresh := work.ForgetAll || p.state.run != p.run.ID
	if afresh {
		p.state = newState(p.run.ID)
	}
	p.state.forget(work.Forget...)
	var decisions []byte
	if p.run.HasEngine() {
		decisions, err = p.decideWithEngines(ctx, records, b.sequence, afresh)
	} else {
		decisions, err = p.decider.Decide(ctx, records, &p.state.sessions)
	}
	if err != nil {
		return err
	}
	p.state.work, p.state.epoch = b.sequence, b.header.Get(stream.EpochHeader)

	touched := p.state.touch(records)
	var c *checkpoint
	if afresh || p.snapshotDue() {
		c, err = p.state.snapshot(p.run.SessionIdle)
	} else {
		c, err = p.state.change(work.Forget, touched)
	}
	if err != nil {
		return err
	}
	return p.appendToLog(ctx, c, decisions, b.stored)
}

// useRun has a run's policies ready.
func (p *partition) useRun(ctx context.Context, id string) error {
	if p.run != nil && p.run.ID == id {
		return nil
	}
	r, err := loadRun(ctx, p.streams, id)
	if err != nil {
		return err
	}
	p.dropRun()
	p.run, p.decider = r, decide.New(r)
	return nil
}

func (p *partition) dropRun() {
	if p.decider != nil {
		p.decider.Close()
	}
	p.run, p.decider, p.engines = nil, nil, engineHistory{}
}
