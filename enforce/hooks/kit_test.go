package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/enforce/desk"
	"github.com/woulddeny/woulddeny/enforce/rollout"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/policy"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A bench is a desk that follows a real rollout, and whose records stay in memory.
type bench struct {
	t        testing.TB
	states   *rollout.Store
	follower *rollout.Follower
	desk     *desk.Desk

	mu sync.Mutex
	// calls are the records, joined by id as the store joins them.
	calls []toolcall.Call
	lost  int
	// unreadable makes the records so.
	unreadable bool
}

func newBench(t testing.TB) *bench {
	bus, err := stream.Connect(stream.Config{Dir: t.TempDir()})
	testkit.OK(t, err)
	t.Cleanup(func() { bus.Close() })
	_, err = bus.CreateLive(t.Context(), 1<<20)
	testkit.OK(t, err)
	b := &bench{t: t}
	b.states, err = rollout.Open(t.Context(), bus)
	testkit.OK(t, err)
	b.follower, err = b.states.Follow(t.Context(), func(string, ...any) {})
	testkit.OK(t, err)
	b.restart()
	t.Cleanup(func() { testkit.OK(t, b.desk.Close()) })
	return b
}

// restart leaves only the records.
func (b *bench) restart() {
	if b.desk != nil {
		testkit.OK(b.t, b.desk.Close())
	}
	b.desk = desk.New(desk.Options{Rollout: b.follower, Sink: b, Stored: b.stored, Warn: b.t.Logf})
}

// enter moves the rollout of a policy, in a file of that name, to a stage.
func (b *bench) enter(stage, file, text string) *policy.Policy {
	parsed, err := policy.Load(testkit.File(b.t, file, text))
	testkit.OK(b.t, err)
	state, err := b.states.Change(b.t.Context(), rollout.Author{Who: "test"}, func(s *rollout.State) error {
		candidate := rollout.PolicyOf(run.NewSubject(run.Candidate, parsed))
		s.Stage, s.Terms = stage, rollout.Terms{Policy: candidate, HighRisk: []string{"pay"}}
		return nil
	})
	testkit.OK(b.t, err)
	for !b.follower.Plan().Last.At.Equal(state.Last.At) {
		time.Sleep(10 * time.Millisecond)
	}
	return parsed
}

func (b *bench) Close() error { return nil }

func (b *bench) Write(lines []byte, lost int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lost += lost
	for line := range strings.Lines(string(lines)) {
		later, err := toolcall.Parse(line)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(b.calls, func(c toolcall.Call) bool {
			return c.ID == later.ID && c.Session == later.Session
		})
		if i < 0 {
			b.calls = append(b.calls, later)
			continue
		}
		c := &b.calls[i]
		c.Status, c.Result = cmp.Or(later.Status, c.Status), cmp.Or(later.Result, c.Result)
		c.Live, c.Extra = cmp.Or(later.Live, c.Live), cmp.Or(later.Extra, c.Extra)
	}
	return nil
}

func (b *bench) stored(_ context.Context, session string, _ bool) ([]toolcall.Call, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.unreadable {
		return nil, errors.New("the store is away")
	}
	return slices.DeleteFunc(slices.Clone(b.calls), func(c toolcall.Call) bool { return c.Session != session }), nil
}

func (b *bench) recorded(session string) []toolcall.Call {
	testkit.OK(b.t, b.desk.Flush(b.t.Context()))
	calls, err := b.stored(b.t.Context(), session, true)
	testkit.OK(b.t, err)
	return calls
}

// expect compares some fields of the records of the session "s".
func (b *bench) expect(fields string, want ...string) {
	b.t.Helper()
	var got []string
	for _, call := range b.recorded("s") {
		line, _ := call.MarshalJSON()
		got = append(got, gjson.GetBytes(line, "["+fields+"]").Raw)
	}
	if !slices.Equal(got, want) {
		b.t.Errorf("recorded\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (b *bench) send(agent *Agent, event string) string {
	b.t.Helper()
	answer, err := Hook{Agent: agent, Desk: b.desk}.Answer(b.t.Context(), event, "")
	testkit.OK(b.t, err)
	return answer
}

// event is of the session "s". More has further members.
func event(name, more string) string {
	return fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s","cwd":"/shop"%s}`, name, more)
}

// about gives the members that name a call.
func about(id, tool, input string) string {
	return fmt.Sprintf(`,"tool_use_id":%q,"tool_name":%q,"tool_input":%s`, id, tool, input)
}

func decisionIn(answer string) string {
	return cmp.Or(gjson.Get(answer, "hookSpecificOutput.permissionDecision").Str, gjson.Get(answer, "decision").Str)
}
