package stream

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The subjects of the lasting streams. Those that end in a dot are followed by a partition's number.
const (
	// ArrivalsSubject carries what serve has acknowledged, in that order.
	ArrivalsSubject = "woulddeny.arrivals"
	// SpansSubject carries the spans of recent traces, whose calls become arrivals.
	SpansSubject = "woulddeny.spans"
	// CallsSubject carries stored calls to the workers.
	CallsSubject = "woulddeny.calls."
	// LogSubject carries a partition's decisions, each batch together with the state after it.
	LogSubject = "woulddeny.decisions."
)

// The headers of their messages.
const (
	// KindHeader says what an arrival holds.
	KindHeader = "Woulddeny-Kind"
	// RunHeader names the run that a batch belongs to.
	RunHeader = "Woulddeny-Run"
	// WorkHeader is the sequence number of the calls that a message of the log answers.
	WorkHeader = "Woulddeny-Work"
	// SnapshotHeader marks a message of the log that makes those before it unnecessary.
	SnapshotHeader = "Woulddeny-Snapshot"
	// EpochHeader is the Epoch of the serve that published a message.
	EpochHeader = "Woulddeny-Epoch"
)

// Bucket has the runs' descriptions and the rollout's state.
const Bucket = "woulddeny"

const (
	inboxStream    = "woulddeny-ingest"
	arrivalsStream = "woulddeny-arrivals"
	spansStream    = "woulddeny-spans"
	callsStream    = "woulddeny-calls"
	logStream      = "woulddeny-decisions"
)

// How workers share a partition's consumer.
const (
	WorkerGroup = "workers"
	AckWait     = 3 * time.Second
	// InFlight is how many batches of one partition the workers can hold at once.
	InFlight = 4
)

// Live is the streams that serve and its workers share.
type Live struct {
	*Codec
	Inbox, Spans, Arrivals, Calls, Log jetstream.Stream
	// Store has each run's description.
	Store jetstream.KeyValue
	// An epoch changes if its streams are ever made anew, and their sequence numbers start again.
	// Epoch is that of Calls and Log.
	Epoch, ArrivalsEpoch string
	Partitions           int
}

// ReplayConsumer names the consumer through which workers take a partition's calls.
func ReplayConsumer(partition int) string { return "replay-" + strconv.Itoa(partition) }

// JoinLive finds the streams that serve has made.
func (b *Bus) JoinLive(ctx context.Context) (_ *Live, err error) {
	live := &Live{Codec: b.lasting(liveFormat)}
	for name, stream := range map[string]*jetstream.Stream{
		inboxStream: &live.Inbox, arrivalsStream: &live.Arrivals, callsStream: &live.Calls, logStream: &live.Log,
		spansStream: &live.Spans,
	} {
		if *stream, err = b.JS.Stream(ctx, name); err != nil {
			return nil, err
		}
	}
	metadata := live.Calls.CachedInfo().Config.Metadata
	if live.Partitions, err = strconv.Atoi(metadata["partitions"]); err != nil {
		return nil, fmt.Errorf("the stream %s was not made by woulddeny", callsStream)
	}
	live.Epoch = metadata["epoch"]
	live.ArrivalsEpoch = live.Arrivals.CachedInfo().Config.Metadata["epoch"]
	live.Store, err = b.JS.KeyValue(ctx, Bucket)
	return live, err
}

// Headers are a message's, by name.
type Headers map[string]string

// Publish stores a batch.
func (l *Live) Publish(ctx context.Context, subject string, batch []byte, headers Headers) (sequence uint64, _ error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	header := nats.Header{EpochHeader: {l.Epoch}}
	for name, value := range headers {
		header.Set(name, value)
	}
	return l.publishLasting(ctx, subject, batch, header)
}

// IsFull reports whether a message was refused because its stream is at its limit.
func IsFull(err error) bool {
	var refusal *jetstream.APIError
	return errors.Is(err, errLargeFull) ||
		errors.As(err, &refusal) && strings.Contains(refusal.Description, "maximum bytes exceeded")
}

// IsOvertaken reports whether a message was refused because its subject had moved past the expected message.
func IsOvertaken(err error) bool {
	// A cluster gives the second code while the other message is still being replicated.
	const wrongLastSequenceInFlight = 10164
	return hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence) || hasCode(err, wrongLastSequenceInFlight)
}

func hasCode(err error, code jetstream.ErrorCode) bool {
	var refusal *jetstream.APIError
	return errors.As(err, &refusal) && refusal.ErrorCode == code
}

// Pull starts reading a consumer's messages, and notices within seconds if the server stops answering.
func (l *Live) Pull(
	consumer jetstream.Consumer, options ...jetstream.PullMessagesOpt,
) (jetstream.MessagesContext, error) {
	// The server never delivers a message that is larger than the request for it, so each request has room for the
	// largest that there can be. A limit on bytes alone would ask only for what the buffer lacks.
	const messages, usualBytes, roomForSubjects = 256, 16 << 20, 64 << 10
	size := max(usualBytes, int(l.bus.Conn.MaxPayload())) + roomForSubjects
	return consumer.Messages(append([]jetstream.PullMessagesOpt{
		jetstream.PullMaxMessagesWithBytesLimit(messages, size),
		jetstream.PullExpiry(4 * time.Second), jetstream.PullHeartbeat(time.Second),
	}, options...)...)
}

// State asks the server what a stream holds now. It leaves alone the handle, which goroutines share.
func (l *Live) State(ctx context.Context, of jetstream.Stream) (jetstream.StreamState, error) {
	fresh, err := l.bus.JS.Stream(ctx, of.CachedInfo().Config.Name)
	if err != nil {
		return jetstream.StreamState{}, err
	}
	return fresh.CachedInfo().State, nil
}

// PartitionOf reads the end of a subject.
func PartitionOf(subject string) int {
	partition, _ := strconv.Atoi(subject[strings.LastIndexByte(subject, '.')+1:])
	return partition
}
