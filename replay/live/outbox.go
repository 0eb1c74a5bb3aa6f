package live

import (
	"context"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/replay/worker"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// An outbox collects the workers' work by partition, and publishes it. It lasts for one dispatch.
type outbox struct {
	service *Service
	ctx     context.Context
	run     string
	waiting [][]*worker.Work
	size    int
	// forgotten has the sessions that the workers have been told to forget.
	forgotten map[int64]bool
}

func (s *Service) newOutbox(ctx context.Context, r *run.Run) *outbox {
	partitions := s.streams.Partitions
	if r.Ordered() {
		partitions = 1
	}
	return &outbox{
		service: s, ctx: ctx, run: r.ID,
		waiting: make([][]*worker.Work, partitions), forgotten: map[int64]bool{},
	}
}

// open is the partition's last message, which has room.
func (o *outbox) open(partition int) *worker.Work {
	list := o.waiting[partition]
	if len(list) == 0 || len(list[len(list)-1].Records) >= stream.BatchSize {
		list = append(list, new(worker.Work))
		o.waiting[partition] = list
	}
	return list[len(list)-1]
}

// touchAll gives every partition a message, if only an empty one.
func (o *outbox) touchAll() {
	for partition := range o.waiting {
		o.open(partition)
	}
}

// forgetAll must come before any call is added.
func (o *outbox) forgetAll() {
	for partition := range o.waiting {
		o.open(partition).ForgetAll = true
	}
}

// forget must come before any call of the same session is added.
func (o *outbox) forget(r *record.Record) {
	if r.Session == "" || o.forgotten[r.Group()] {
		return
	}
	o.forgotten[r.Group()] = true
	work := o.open(r.Partition(len(o.waiting)))
	work.Forget = append(work.Forget, r.Group())
}

func (o *outbox) add(r *record.Record) error {
	const mostBytes = 8 << 20
	work := o.open(r.Partition(len(o.waiting)))
	before := len(work.Records)
	work.Records = r.Append(work.Records)
	o.size += len(work.Records) - before
	if o.size < mostBytes {
		return nil
	}
	return o.flush()
}

// addFromStart is add for sessions that are sent from their first call on.
func (o *outbox) addFromStart(r *record.Record) error {
	o.forget(r)
	return o.add(r)
}

func (o *outbox) addAll(records []record.Record) error {
	for i := range records {
		if err := o.add(&records[i]); err != nil {
			return err
		}
	}
	return nil
}

func (o *outbox) flush() error {
	var all errgroup.Group
	for partition, list := range o.waiting {
		all.Go(func() error { return o.publish(partition, list) })
	}
	err := all.Wait()
	clear(o.waiting)
	o.size = 0
	return err
}

// publish waits while the stream is full, which a sender cannot do.
func (o *outbox) publish(partition int, list []*worker.Work) error {
	subject, headers := stream.CallsSubject+strconv.Itoa(partition), stream.Headers{stream.RunHeader: o.run}
	for _, work := range list {
		body := work.Encode()
		sequence, err := o.service.streams.Publish(o.ctx, subject, body, headers)
		for stream.IsFull(err) && o.ctx.Err() == nil {
			stream.Sleep(o.ctx, 200*time.Millisecond)
			sequence, err = o.service.streams.Publish(o.ctx, subject, body, headers)
		}
		if err != nil {
			return err
		}
		o.service.progress.sent(partition, sequence)
	}
	return nil
}
