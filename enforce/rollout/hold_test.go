package rollout

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

// unconfirmed follows a rollout whose rollback waits to be confirmed.
func unconfirmed(t *testing.T, timeout time.Duration) *Follower {
	store := openStore(t)
	advance(t, store, Enforce)
	_, err := store.Change(t.Context(), forcing.Author, func(s *State) error {
		err := s.RollBack()
		s.HoldsDenied, s.HoldTimeout = true, timeout
		return err
	})
	testkit.OK(t, err)
	follower, err := store.Follow(t.Context(), func(string, ...any) {})
	testkit.OK(t, err)
	return follower
}

// holding returns once the call is in the bucket.
func holding(ctx context.Context, t *testing.T, f *Follower, id string, why Reason) <-chan error {
	done := make(chan error, 1)
	call := &toolcall.Call{ID: id, Tool: "pay", Agent: "clerk", Arguments: `{"order":7}`}
	go func() { done <- f.Hold(ctx, call, why) }()
	for revision := uint64(0); revision == 0; time.Sleep(time.Millisecond) {
		var err error
		revision, err = f.get(t.Context(), heldPrefix+id, new(Held))
		testkit.OK(t, err)
	}
	return done
}

func TestEachEndOfAWaitIsKeptAndToldToALatecomer(t *testing.T) {
	change := func(transition Transition) func(*Follower, func()) error {
		return func(f *Follower, _ func()) error {
			_, err := f.Change(t.Context(), forcing.Author, transition)
			return err
		}
	}
	decide := func(approve bool) func(*Follower, func()) error {
		return func(f *Follower, _ func()) error { return f.Decide(t.Context(), "abc", approve, Author{Who: "Ann"}) }
	}
	for _, c := range []struct {
		want    Outcome
		timeout time.Duration
		end     func(f *Follower, cancel func()) error
		told    string
	}{
		{Approved, time.Hour, decide(true), "Ann has approved it"},
		{Refused, time.Hour, decide(false), "Ann has refused it"},
		{Released, time.Hour, change((*State).Confirm), "the rollback was confirmed"},
		{Frozen, time.Hour, change(func(s *State) error { return s.Freeze("clerk") }), "frozen"},
		{Cancelled, time.Hour, func(_ *Follower, cancel func()) error { cancel(); return nil }, "stopped waiting"},
		{TimedOut, time.Millisecond, func(*Follower, func()) error { return nil }, "nobody decided in time"},
	} {
		f := unconfirmed(t, c.timeout)
		ctx, cancel := context.WithCancel(t.Context())
		done := holding(ctx, t, f, "abc", Reason{Suspended: f.Plan().Policy.Digest})
		testkit.OK(t, c.end(f, cancel))
		if refused := <-done; (refused == nil) != (c.want == Approved || c.want == Released) {
			t.Errorf("%s: the call's answer is %v", c.want, refused)
		}
		cancel()
		if err := f.Decide(t.Context(), "abc", true, Author{Who: "Bob"}); !strings.Contains(fmt.Sprint(err), c.told) {
			t.Errorf("%s: the latecomer reads %v", c.want, err)
		}
		ended, err := f.Ended(t.Context())
		if err != nil || len(ended) != 1 || ended[0].Outcome != c.want || !strings.Contains(ended[0].Arguments, "7") {
			t.Errorf("%s: the list has %+v, %v", c.want, ended, err)
		}
	}
}

func TestOfTwoAnswersAtOnceOneCountsAndTheOtherHearsOfIt(t *testing.T) {
	f := unconfirmed(t, time.Hour)
	for _, id := range []string{"a", "b", "c", "d"} {
		done := holding(t.Context(), t, f, id, Reason{})
		var approving, refusing error
		var both sync.WaitGroup
		both.Go(func() { approving = f.Decide(t.Context(), id, true, Author{Who: "Ann"}) })
		both.Go(func() { refusing = f.Decide(t.Context(), id, false, Author{Who: "Bob"}) })
		both.Wait()
		ran, told := <-done == nil, fmt.Sprint(errors.Join(approving, refusing))
		want := map[bool]string{true: "Ann has approved it", false: "Bob has refused it"}[ran]
		if told != "no call "+id+" is waiting: "+want {
			t.Errorf("the call ran: %t, and they read %q", ran, told)
		}
	}
}

func TestANewStartReleasesNoWaitingCall(t *testing.T) {
	f := unconfirmed(t, time.Second)
	done := holding(t.Context(), t, f, "abc", Reason{Suspended: f.Plan().Policy.Digest})
	advance(t, f.Store, Observe) // which might have made the same policy the approved one
	if <-done == nil {
		t.Error("the call ran")
	}
}

func TestEndedCallsAreForgotten(t *testing.T) {
	store, ctx := openStore(t), t.Context()
	for n := range mostEnded + 5 {
		h := Held{ID: fmt.Sprint(n), Arguments: "{}", Outcome: TimedOut}
		h.Ended = time.Now().Add(-time.Duration(n+1) * time.Minute)
		testkit.OK(t, store.put(ctx, heldPrefix+h.ID, h))
	}
	for _, keepArguments := range []bool{true, false} {
		testkit.OK(t, store.ForgetEnded(ctx, keepArguments))
		left, err := store.allEnded(ctx)
		if err != nil || len(left) != mostEnded || left[0].ID != "0" || (left[0].Arguments != "") != keepArguments {
			t.Errorf("keeping arguments: %t; left are %+v, %v", keepArguments, left, err)
		}
	}
}
