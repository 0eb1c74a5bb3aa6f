package proxy

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/enforce/internal/sender"
	"github.com/woulddeny/woulddeny/enforce/recorder"
	"github.com/woulddeny/woulddeny/internal/testkit"
)

func TestSpoolCatchesUp(t *testing.T) {
	var mu sync.Mutex
	var stored []byte
	var back atomic.Bool
	var refused atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !back.Load() || r.URL.Path != "/v1/calls" || r.Header.Get("Authorization") != "Bearer token" {
			refused.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		lines, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		stored = append(stored, lines...)
	}))
	defer server.Close()
	base, _ := url.Parse(server.URL)
	dir := t.TempDir()
	start := func(tool string) *recording {
		folder, err := capture.OpenSpool(dir, 1<<20)
		testkit.OK(t, err)
		client, err := sender.Client(base.String(), "")
		testkit.OK(t, err)
		r := record(t, Options{Sinks: []recorder.Sink{ToSpool(folder, postTo(base, "token", client), t.Logf)}})
		r.answer(callLine(1, tool, ""), resultLine(1, "r", ""))
		return r
	}
	start("first").expect("tool", `["first"]`)
	before, second := refused.Load(), start("second")
	eventually(t, "the next proxy tries", func() bool { return refused.Load() > before })
	back.Store(true)
	eventually(t, "both calls arrive once, in order", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return gjson.GetBytes(stored, "..#.tool").Raw == `["first","second"]`
	})
	second.expect("tool", `["second"]`)
}

// stuckSink hangs until it is released, and then fails once.
type stuckSink struct {
	entered, release chan struct{}
	writes, lost     int
}

func (s *stuckSink) Close() error { return nil }

func (s *stuckSink) Write(_ []byte, lost int) error {
	s.writes++
	if s.writes == 1 {
		close(s.entered)
		<-s.release
		return errors.New("the disk is full")
	}
	s.lost += lost
	return nil
}

func TestFailingSinkCostsRecordsAndNoCalls(t *testing.T) {
	sink := &stuckSink{entered: make(chan struct{}), release: make(chan struct{})}
	r := record(t, Options{Sinks: []recorder.Sink{sink}})
	r.answer(callLine(1, "a", ""), resultLine(1, "r", ""))
	<-sink.entered
	r.answer(callLine(1, "b", ""), resultLine(1, "r", ""))
	close(sink.release)
	r.expect("tool", `["a"]`, `["b"]`)
	if sink.lost != 1 {
		t.Errorf("the sink was told of %d lost", sink.lost)
	}
}
