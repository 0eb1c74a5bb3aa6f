package live_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/replay"
	"github.com/woulddeny/woulddeny/replay/live"
	"github.com/woulddeny/woulddeny/replay/plan"
)

const (
	statelessPolicy = "rules:\n  - {type: tool_blocklist, blocked: [rm]}\n  - {type: output_scan}\n"
	budgetPolicy    = statelessPolicy + "  - {type: cost_limit, max_per_session: 0.007}\n"
	globalPolicy    = "scope: global\n" + statelessPolicy + "  - {type: cost_limit, max_per_session: 0.05}\n"
)

// served is a live service on a data folder and an embedded NATS server.
type served struct {
	*live.Service
	folder *evaluate.Folder
	bus    *stream.Bus
	stop   func()
}

func serve(t testing.TB, dir string, options live.Options) served {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	folder, err := evaluate.Open(ctx, dir, "test")
	testkit.OK(t, err)
	bus, err := stream.Connect(stream.Config{Dir: filepath.Join(dir, "nats")})
	testkit.OK(t, err)
	options.Window, options.MaxBacklog = 24*time.Hour, 256<<20
	service, err := live.Open(ctx, options, folder, bus, slog.New(slog.DiscardHandler))
	testkit.OK(t, err)

	var running sync.WaitGroup
	ready := make(chan struct{})
	running.Go(func() { service.Run(ctx, func() { close(ready) }) })
	<-ready
	stop := sync.OnceFunc(func() {
		cancel()
		running.Wait()
		bus.Close()
		testkit.OK(t, folder.Close())
	})
	t.Cleanup(stop)
	return served{Service: service, folder: folder, bus: bus, stop: stop}
}

// eventually gives up only to end a test that hangs.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

// isBehind reports whether a result says that it leaves out calls.
func isBehind(result *report.Result) bool {
	return slices.ContainsFunc(result.Candidates[0].Blockers, func(blocker string) bool {
		return strings.Contains(blocker, "waiting to be judged") || strings.Contains(blocker, "still replaying")
	})
}

// caughtUp is the first answer that claims to leave nothing out.
func (s served) caughtUp(t *testing.T) (result *report.Result) {
	t.Helper()
	eventually(t, "the verdict has caught up", func() bool {
		result = s.Covering(t.Context())
		return result != nil && !isBehind(result)
	})
	return result
}

// counts is all of a result that does not depend on timing, or on the method of the bounds.
func counts(result *report.Result) string {
	if result == nil {
		return "no result"
	}
	traffic, c := result.Traffic, result.Candidates[0]
	text := fmt.Sprintf("%d calls of %d read, %d sessions:", traffic.Calls, traffic.Read, traffic.Sessions)
	for _, name := range []string{"denial_rate", "session_denial_rate", "tool_error_rate", "unevaluated_rate"} {
		monitor, enforce := c.Metrics[name], c.EnforceMetrics[name]
		text += fmt.Sprintf(" %s %v/%v (%v)", name, monitor.Count, monitor.Total, enforce.Count)
	}
	return text
}

func check(t *testing.T, plan plan.Plan, files []string) *report.Result {
	t.Helper()
	dir := t.TempDir()
	for i, text := range files {
		testkit.OK(t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%03d.jsonl", i)), []byte(text), 0o600))
	}
	traffic, err := capture.Open([]string{dir}, capture.Options{})
	testkit.OK(t, err)
	r, err := plan.Run()
	testkit.OK(t, err)
	r.Live = true // for the bounds that hold under repeated looks
	folder, err := evaluate.Open(t.Context(), t.TempDir(), "test")
	testkit.OK(t, err)
	defer folder.Close()
	result, err := replay.NewPipeline(folder, stream.Config{}).Check(t.Context(), r, traffic, nil, false)
	testkit.OK(t, err)
	return result
}
