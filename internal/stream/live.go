package stream

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// The lasting streams and their subjects, which end in the partition.
const (
	CallsSubject = "woulddeny.calls."
	// LogSubject carries a partition's decisions, each batch together with the state after it.
	LogSubject = "woulddeny.decisions."

	// RunHeader names the run that a batch belongs to.
	RunHeader = "Woulddeny-Run"
	// SnapshotHeader marks a message of the log that makes those before it unnecessary.
	SnapshotHeader = "Woulddeny-Snapshot"
	// StoredHeader marks calls that are already in the database.
	StoredHeader = "Woulddeny-Stored"

	// Bucket has the runs' descriptions and the rollout's state.
	Bucket = "woulddeny"
)

// Live is the streams that serve and its workers share.
type Live struct {
	*Codec
	Inbox, Calls, Log jetstream.Stream
	// Store has each run's description.
	Store jetstream.KeyValue
	// Epoch changes if the streams are ever made anew, and their sequence numbers start again.
	Epoch      string
	Partitions int
}

var liveStreams = []string{"woulddeny-ingest", "woulddeny-calls", "woulddeny-decisions"}

// CreateLive makes the streams, or updates their limits. Past maxBytes of waiting calls they refuse more, and drop nothing.
func (b *Bus) CreateLive(ctx context.Context, maxBytes int64) (*Live, error) {
	metadata := map[string]string{"epoch": rand.Text(), "partitions": strconv.Itoa(Partitions)}
	if existing, err := b.JS.Stream(ctx, liveStreams[1]); err == nil {
		metadata = existing.CachedInfo().Config.Metadata
	} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, err
	}
	for _, config := range []jetstream.StreamConfig{
		{Name: liveStreams[0], Subjects: []string{IngestSubject}, MaxBytes: maxBytes, Retention: jetstream.WorkQueuePolicy},
		{Name: liveStreams[1], Subjects: []string{CallsSubject + "*"}, MaxBytes: maxBytes, Metadata: metadata},
		{Name: liveStreams[2], Subjects: []string{LogSubject + "*"}},
	} {
		config.Replicas, config.Discard = b.Replicas, jetstream.DiscardNew
		if _, err := b.JS.CreateOrUpdateStream(ctx, config); err != nil {
			return nil, fmt.Errorf("making the stream %s: %w", config.Name, err)
		}
	}
	if _, err := b.JS.CreateOrUpdateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: Bucket, Replicas: b.Replicas}); err != nil {
		return nil, err
	}
	live, err := b.JoinLive(ctx)
	if err == nil {
		_, err = live.store(ctx)
	}
	for partition := 0; err == nil && partition < live.Partitions; partition++ {
		// One batch at a time keeps a session in order. The priorities give the partition to one worker, and to the next if that one goes.
		_, err = live.Calls.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: ReplayConsumer(partition), FilterSubject: CallsSubject + strconv.Itoa(partition), MaxAckPending: 1, AckWait: AckWait,
			PriorityPolicy: jetstream.PriorityPolicyPrioritized, PriorityGroups: []string{WorkerGroup},
		})
	}
	return live, err
}

// How workers share a partition's consumer.
const (
	WorkerGroup = "workers"
	AckWait     = 3 * time.Second
)

// ReplayConsumer names the consumer through which workers take a partition's calls.
func ReplayConsumer(partition int) string { return "replay-" + strconv.Itoa(partition) }

// JoinLive finds the streams that serve has made.
func (b *Bus) JoinLive(ctx context.Context) (live *Live, err error) {
	live = &Live{Codec: b.lasting()}
	for i, stream := range []*jetstream.Stream{&live.Inbox, &live.Calls, &live.Log} {
		if *stream, err = b.JS.Stream(ctx, liveStreams[i]); err != nil {
			return nil, err
		}
	}
	metadata := live.Calls.CachedInfo().Config.Metadata
	if live.Partitions, err = strconv.Atoi(metadata["partitions"]); err != nil {
		return nil, fmt.Errorf("the stream %s was not made by woulddeny", liveStreams[1])
	}
	live.Epoch = metadata["epoch"]
	live.Store, err = b.JS.KeyValue(ctx, Bucket)
	return live, err
}

// Publish stores a batch, with headers given as name and value.
func (l *Live) Publish(ctx context.Context, subject string, batch []byte, headers ...string) (sequence uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	msg, err := l.Message(ctx, subject, batch)
	if err != nil {
		return 0, err
	}
	for pair := range slices.Chunk(headers, 2) {
		msg.Header.Set(pair[0], pair[1])
	}
	ack, err := l.bus.JS.PublishMsg(ctx, msg)
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

// PartitionOf reads the end of a subject.
func PartitionOf(subject string) int {
	partition, _ := strconv.Atoi(subject[strings.LastIndexByte(subject, '.')+1:])
	return partition
}

// Retry calls do until it succeeds or ctx ends, and tells failed of each failure.
func Retry(ctx context.Context, failed func(error), do func() error) error {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		err := do()
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		failed(err)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
