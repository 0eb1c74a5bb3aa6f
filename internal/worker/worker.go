// Package worker replays live traffic, alone inside serve or beside other workers on a cluster.
//
// A batch's decisions and the state after it are one message in the partition's log, written
// only if the log has not moved meanwhile. So whoever dies, and whoever wrongly believes that
// it owns the partition, each batch is decided exactly once and from the right state.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/woulddeny/woulddeny/internal/record"
	"github.com/woulddeny/woulddeny/internal/run"
	"github.com/woulddeny/woulddeny/internal/shadow"
	"github.com/woulddeny/woulddeny/internal/stream"
)

// RunKey is where serve puts a run's description.
func RunKey(id string) string { return "run." + id }

// Run works until ctx ends. It waits for serve to make the streams.
func Run(ctx context.Context, bus *stream.Bus, log *slog.Logger) {
	var live *stream.Live
	join := func() (err error) { live, err = bus.JoinLive(ctx); return err }
	if stream.Retry(ctx, func(err error) { log.Warn("waiting for serve's streams", "error", err) }, join) != nil {
		return
	}
	log.Info("replaying", "partitions", live.Partitions)
	var all sync.WaitGroup
	for number := range live.Partitions {
		// Random priorities spread the partitions over the workers without their knowing of each other.
		p := &partition{live: live, number: number, priority: uint8(rand.N(10))}
		all.Go(func() {
			_ = stream.Retry(ctx, func(err error) { log.Warn("replay paused", "partition", number, "error", err) }, func() error { return p.follow(ctx) })
		})
	}
	all.Wait()
}

type partition struct {
	live     *stream.Live
	number   int
	priority uint8

	state *state
	// position is the last message of the log that state has seen, and delivery the last one that the consumer gave us.
	position, delivery uint64
	// sinceSnapshot is the size of the log after the last snapshot.
	sinceSnapshot, snapshotSize int
	snapshotAt                  time.Time

	run      *run.Run
	replayer *shadow.Replayer
}

func (p *partition) follow(ctx context.Context) error {
	consumer, err := p.live.Calls.Consumer(ctx, stream.ReplayConsumer(p.number))
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessages(64), jetstream.PullPriorityGroup(stream.WorkerGroup), jetstream.PullPrioritized(p.priority),
		jetstream.PullExpiry(4*time.Second), jetstream.PullHeartbeat(time.Second))
	if err != nil {
		return err
	}
	defer messages.Stop()
	for {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		if err := p.decide(ctx, msg); err != nil {
			p.state = nil // it may be ahead of the log
			return errors.Join(err, msg.Nak())
		}
		if err := msg.Ack(); err != nil {
			return err
		}
	}
}

func (p *partition) subject() string { return stream.LogSubject + strconv.Itoa(p.number) }

// catchUp reads what other workers have added to the log. The log always starts with a snapshot.
func (p *partition) catchUp(ctx context.Context, progress func() error) error {
	if p.state == nil {
		p.state, p.position = newState("", 0), 0
	}
	for {
		raw, err := p.live.Log.GetMsg(ctx, p.position+1, jetstream.WithGetMsgSubject(p.subject()))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		message, err := p.live.Unwrap(ctx, raw.Header, raw.Data)
		if err != nil {
			return err
		}
		c, err := decodeCheckpoint(message)
		if err = errors.Join(err, progress()); err != nil {
			return err
		}
		p.state.apply(c)
		p.logged(raw.Sequence, len(message), c.Snapshot)
	}
}

func (p *partition) logged(position uint64, size int, snapshot bool) {
	if p.position, p.sinceSnapshot = position, p.sinceSnapshot+size; snapshot {
		p.sinceSnapshot, p.snapshotSize, p.snapshotAt = 0, size, time.Now()
	}
}

func (p *partition) decide(ctx context.Context, msg jetstream.Msg) error {
	meta, err := msg.Metadata()
	if err != nil {
		return err
	}
	if p.state == nil || meta.Sequence.Consumer != p.delivery+1 {
		if err := p.catchUp(ctx, msg.InProgress); err != nil {
			return err
		}
	}
	if p.delivery = meta.Sequence.Consumer; meta.Sequence.Stream <= p.state.calls {
		return nil
	}
	id := msg.Headers().Get(stream.RunHeader)
	if id == "" {
		return nil // serve was only recording
	}
	batch, err := p.live.Batch(ctx, msg)
	if err = errors.Join(err, p.prepare(ctx, id)); err != nil {
		return err
	}
	records, err := record.Decode(batch)
	if err != nil {
		return err
	}
	for i := range records {
		records[i].Seq = int64(meta.Sequence.Stream)<<16 + int64(i)
	}
	snapshot := p.state.run != id || p.sinceSnapshot > max(1<<20, 2*p.snapshotSize) || time.Since(p.snapshotAt) > 10*time.Minute
	if p.state.run != id {
		p.state = newState(id, 0)
	}
	p.state.calls = meta.Sequence.Stream
	c := &checkpoint{Run: id, Calls: p.state.calls, Sessions: shadow.Sessions{}, Used: map[int64]int64{}}
	decisions, err := p.replayer.Replay(ctx, p.state.admit(records, c), p.state.sessions)
	if err != nil {
		return err
	}
	if p.state.complete(c); snapshot {
		c = p.state.snapshot(p.run.SessionIdle)
	}
	return p.append(ctx, c, decisions)
}

func (p *partition) append(ctx context.Context, c *checkpoint, decisions []byte) error {
	message, err := encode(c, decisions)
	if err != nil {
		return err
	}
	position, err := p.live.Publish(ctx, p.subject(), message, stream.RunHeader, c.Run, stream.SnapshotHeader, strconv.FormatBool(c.Snapshot),
		jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(p.position, 10))
	if err == nil {
		p.logged(position, len(message), c.Snapshot)
	}
	return err
}

// prepare loads a run's policies.
func (p *partition) prepare(ctx context.Context, id string) error {
	if p.run != nil && p.run.ID == id {
		return nil
	}
	entry, err := p.live.Store.Get(ctx, RunKey(id))
	if err != nil {
		return err
	}
	r, digests := new(run.Run), ""
	if err := errors.Join(json.Unmarshal(entry.Value(), r), r.Restore()); err != nil {
		return err
	}
	for _, s := range r.Subjects {
		if s.Policy != nil && s.Policy.Digest != s.Digest {
			digests += " " + s.Name
		}
	}
	if digests != "" {
		return errors.New("this worker reads" + digests + " otherwise than serve does; run the same version everywhere")
	}
	p.run, p.replayer = r, shadow.NewReplayer(r)
	return nil
}
