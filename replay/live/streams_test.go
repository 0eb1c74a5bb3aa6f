package live_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

func (s served) loss(t *testing.T) (loss record.Source) {
	t.Helper()
	testkit.OK(t, s.folder.With(t.Context(), func(db *store.Store) (err error) {
		loss, err = db.LiveLoss(time.Now().Add(-time.Hour))
		return err
	}))
	return loss
}

func TestWhatWaitedInADeletedStreamIsDropped(t *testing.T) {
	const ingest, spans = "woulddeny-ingest", "woulddeny-spans"
	publish := func(t *testing.T, s served) {
		_, err := s.bus.JS.Publish(t.Context(), "woulddeny.ingest", []byte(calls("a", "rm", 1)))
		testkit.OK(t, err)
	}
	for name, c := range map[string]struct {
		stream  string
		prepare func(*testing.T, served)
		dropped int64
	}{
		"calls that were taken": {ingest, func(t *testing.T, s served) {
			publish(t, s)
			s.want(t, 1, 1)
		}, 0},
		"calls that wait": {ingest, func(t *testing.T, s served) {
			eventually(t, "the consumer is paused", func() bool {
				_, err := s.bus.JS.PauseConsumer(t.Context(), ingest, "serve", time.Now().Add(time.Hour))
				return err == nil
			})
			publish(t, s)
			publish(t, s)
			s.Covering(t.Context())
		}, 2},
		"a span that waits for its parent": {spans, func(t *testing.T, s served) {
			_, err := s.AcceptSpans(t.Context(), strings.NewReader(splitTraces()[1]), "otlp")
			testkit.OK(t, err)
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t, t.TempDir(), judging(t, statelessPolicy))
			c.prepare(t, s)
			testkit.OK(t, s.bus.JS.DeleteStream(t.Context(), c.stream))
			<-s.Broken()
			if got := s.loss(t).Dropped; got != c.dropped {
				t.Errorf("%d dropped, want %d", got, c.dropped)
			}
		})
	}
}

func TestAShortIDThatReturnsInAnotherRequestIsADoubt(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), judging(t, statelessPolicy))
	const call = `{"id":"call_0","session":"s","tool":"ls","arguments":{},"time":"2026-01-01T00:00:0%dZ"%s}` + "\n"
	start, end := fmt.Sprintf(call, 0, ""), fmt.Sprintf(call, 1, `,"result":"fine"`)
	for _, request := range []string{start + end, end, start} {
		s.send(t, request)
		s.want(t, 0, 1)
	}
	if doubts := s.loss(t).Doubts; len(doubts) > 0 {
		t.Fatal(doubts)
	}
	s.send(t, fmt.Sprintf(call, 5, `,"result":"fine"`))
	s.caughtUp(t)
	if doubts := s.loss(t).Doubts; len(doubts) != 1 {
		t.Error(doubts)
	}
}
