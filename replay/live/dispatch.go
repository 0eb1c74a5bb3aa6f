package live

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/internal/stream"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// startOn has a run decide the window's calls that it has not decided yet: all of them if the run is new, and after a
// restart those that were stored but never sent.
func (in *intake) startOn(ctx context.Context, r *run.Run) error {
	in.run = r
	in.progress.restart()
	if r == nil {
		in.markSent()
		return nil
	}
	out := in.newOutbox(ctx, r)
	// Work that an earlier process sent is done once the workers have passed these.
	out.touchAll()
	if err := in.repair(ctx, out); err != nil {
		return err
	}
	return in.finish(out, true)
}

// dispatch has the news of one commit decided.
func (in *intake) dispatch(ctx context.Context, news stored) error {
	if in.run == nil {
		in.markSent()
		return nil
	}
	out := in.newOutbox(ctx, in.run)
	var err error
	switch {
	case news.Adopted || news.afterOthers:
		err = in.repair(ctx, out)
	case news.AllNew:
		err = out.addAll(news.records)
	case len(news.Changed) > 0 && in.run.Ordered():
		err = in.resendWindow(ctx, out)
	default:
		err = in.sendChanged(out, news)
	}
	if err != nil {
		return err
	}
	return in.finish(out, news.Adopted || news.afterOthers || in.decidesSessionsAgain(news))
}

// finish sends the rest, and issues the milestone that says when all of it is decided.
func (in *intake) finish(out *outbox, wasResending bool) error {
	if err := out.flush(); err != nil {
		return err
	}
	if wasResending {
		if err := in.db.Append(func() error { return in.markResending(false) }); err != nil {
			return err
		}
	}
	in.markSent()
	return nil
}

func (in *intake) markSent() {
	t := milestone{arrival: in.position, lastSeq: in.lastSeq}
	if in.run != nil {
		t.run = in.run.ID
	}
	in.progress.issue(t)
}

// decidesSessionsAgain reports whether the news changes a call on which later decisions may depend.
func (in *intake) decidesSessionsAgain(news stored) bool {
	return in.run != nil && len(news.Changed) > 0 && remembers(in.run)
}

// remembers reports whether a run's decisions depend on earlier calls.
func remembers(r *run.Run) bool { return r.Needs().Session || r.Needs().Order }

// markResending belongs in a Write. The mark stands while sessions are being sent again. If that is cut short, half a
// session would look decided, so whoever finds the mark sends the whole window.
func (in *intake) markResending(resending bool) error {
	var mark uint64
	if resending {
		mark = 1
	}
	return in.db.SavePosition(in.resendingPosition(), mark)
}

func (in *intake) resendingPosition() string { return in.streams.ArrivalsEpoch + "/resending" }

// repair sends every session that has a call without a decision on its current record.
func (in *intake) repair(ctx context.Context, out *outbox) error {
	cutShort, err := in.db.Position(in.resendingPosition())
	if err != nil {
		return err
	}
	if remembers(in.run) {
		if err := in.db.Append(func() error { return in.markResending(true) }); err != nil {
			return err
		}
	}
	if cutShort != 0 {
		return in.resendWindow(ctx, out)
	}
	if !in.run.Ordered() {
		return in.db.UnsettledSessions(in.run, in.windowStart(), out.addFromStart)
	}
	// Sessions that share state cannot be decided again one by one.
	errUnsettled := errors.New("a call is unsettled")
	err = in.db.UnsettledSessions(in.run, in.windowStart(), func(*record.Record) error { return errUnsettled })
	if errors.Is(err, errUnsettled) {
		return in.resendWindow(ctx, out)
	}
	return err
}

// resendWindow has all of the window decided again. It first lets the workers finish, so that under steady changes
// the window is on the stream once and not many times.
func (in *intake) resendWindow(ctx context.Context, out *outbox) error {
	for in.progress.outstanding() {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		stream.Sleep(ctx, 20*time.Millisecond)
	}
	out.forgetAll()
	return in.db.LiveWindow(in.windowStart(), out.add)
}

// sendChanged sends the new calls and the changed ones. Where decisions depend on earlier calls, a changed call
// brings its whole session with it.
func (in *intake) sendChanged(out *outbox, news stored) error {
	again := map[int64]bool{}
	for _, change := range news.Changed {
		if change.After.Source != record.LiveSource {
			continue
		}
		if !remembers(in.run) {
			if err := out.add(&change.After); err != nil {
				return err
			}
			continue
		}
		// The two differ if a span has learnt its session from a later parent.
		for _, call := range []*record.Record{&change.Before, &change.After} {
			out.forget(call)
			again[call.Group()] = true
		}
	}
	if len(again) > 0 {
		if err := in.db.LiveSessions(slices.Collect(maps.Keys(again)), out.add); err != nil {
			return err
		}
	}
	return in.db.LiveCallsFrom(news.firstSeq, func(r *record.Record) error {
		if again[r.Group()] {
			return nil
		}
		return out.add(r)
	})
}
