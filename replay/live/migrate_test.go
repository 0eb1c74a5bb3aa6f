package live_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/replay/live"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// withStreams opens the streams and the database of a data folder that no service holds.
func withStreams(t *testing.T, dir string, use func(*stream.Bus, *stream.Live, *store.Store)) {
	folder, err := evaluate.Open(t.Context(), dir, "test")
	testkit.OK(t, err)
	defer folder.Close()
	bus, err := stream.Connect(stream.Config{Dir: filepath.Join(dir, "nats")})
	testkit.OK(t, err)
	defer bus.Close()
	streams, err := bus.CreateLive(t.Context(), 256<<20)
	testkit.OK(t, err)
	testkit.OK(t, folder.With(t.Context(), func(db *store.Store) error { use(bus, streams, db); return nil }))
}

func batchOf(t *testing.T, lines string) (batch []byte) {
	options := capture.Options{Format: "calls", TempDir: t.TempDir()}
	_, err := capture.ReadRequest(t.Context(), strings.NewReader(lines), options, func(r *record.Record) error {
		batch = r.Append(batch)
		return nil
	})
	testkit.OK(t, err)
	return batch
}

// leaveFormat1 leaves 8 calls waiting, of which 3 are to be denied. A worker that died holds some of the batches.
func leaveFormat1(t *testing.T, bus *stream.Bus, streams *stream.Live) {
	publish := func(subject string, body []byte, stored bool) {
		msg, err := streams.Message(t.Context(), subject, body)
		testkit.OK(t, err)
		msg.Header.Set(stream.FormatHeader, "1")
		msg.Header.Set("Woulddeny-Stored", strconv.FormatBool(stored))
		_, err = bus.JS.PublishMsg(t.Context(), msg)
		testkit.OK(t, err)
	}
	publish(stream.CallsSubject+"0", batchOf(t, calls("pruned", "rm", 9)), true)
	for count := range 4 {
		publish(stream.CallsSubject+"0", batchOf(t, calls("a", "ls", count+1)), false)
	}
	publish(stream.CallsSubject+"5", batchOf(t, calls("a", "rm", 3)), false)
	large := `{"id":"large","tool":"ls","result":"fine","arguments":{"text":"` +
		strings.Repeat("x", int(bus.Conn.MaxPayload())) + `"}}`
	publish(stream.CallsSubject+"5", batchOf(t, large), false)
	for partition := range streams.Partitions {
		publish(stream.LogSubject+strconv.Itoa(partition), []byte("a state that nobody reads"), false)
	}

	consumer, err := streams.Calls.Consumer(t.Context(), stream.ReplayConsumer(0))
	testkit.OK(t, err)
	held, err := consumer.Fetch(stream.InFlight, jetstream.FetchPriorityGroup(stream.WorkerGroup))
	testkit.OK(t, err)
	for range held.Messages() {
		continue
	}
}

func TestCallsThatWaitInFormat1AreMigrated(t *testing.T) {
	t.Parallel()
	options, dir := judging(t, "rules: [{type: tool_blocklist, blocked: [rm]}]"), t.TempDir()
	withStreams(t, dir, func(bus *stream.Bus, streams *stream.Live, db *store.Store) {
		leaveFormat1(t, bus, streams)
		if waiting, err := live.Waiting(t.Context(), streams, db); !waiting {
			t.Errorf("the streams could be thrown away before the migration: %v", err)
		}
	})
	s := serve(t, dir, options)
	s.want(t, 3, 8)
	s.stop()
	serve(t, dir, options).want(t, 3, 8)
}

// Each step is a commit or a purge. A kill between two can leave calls both stored and in the stream.
func TestAMigrationThatWasCutShortCountsEachCallOnce(t *testing.T) {
	t.Parallel()
	options, dir := judging(t, "rules: [{type: tool_blocklist, blocked: [rm]}]"), t.TempDir()
	withStreams(t, dir, func(bus *stream.Bus, streams *stream.Live, db *store.Store) {
		leaveFormat1(t, bus, streams)
		testkit.OK(t, streams.Log.Purge(t.Context(), jetstream.WithPurgeSubject(stream.LogSubject+"0")))

		// The first three messages are committed.
		records, err := record.Decode(batchOf(t, calls("a", "ls", 2)))
		testkit.OK(t, err)
		testkit.OK(t, db.Write(func() error {
			imported, err := db.Import()
			testkit.OK(t, err)
			for i := range records {
				records[i].Seq = imported.First + int64(i)
				testkit.OK(t, imported.Add(&records[i]))
			}
			_, err = imported.Settle()
			testkit.OK(t, err)
			return db.SavePosition(streams.Epoch+"/calls", 3)
		}))
	})
	serve(t, dir, options).want(t, 3, 8)
}
