// Package running keeps a live run's tally up to date, at a cost that follows what is new and not the window.
//
// A session that has changed is taken out of the tally as it was counted, and put in as it is now. The database
// keeps no replaced decision, so what was counted is written to scratch files. Reading a call again is always
// harmless. Whatever cannot be followed, such as pruning, leads to counting afresh.
//
// Scratch data needs no transactions and no order of keys, and a key-value library pays for both. At 500,000 calls,
// one run of BenchmarkLook took 189 ms of CPU a look with these files, 269 ms with bbolt 1.5 and 309 ms with
// Pebble 2.1, none of them syncing. Tables in DuckDB would make a look's cost grow with the window: finding and
// storing its sessions alone took 42 ms at 500,000 calls and 69 ms at a million.
//
// The result is that of reading the whole window, but for rounding in sums of money, and for which names go under
// "(others)" once there are too many.
package running

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/store"
)

// Tally answers the same question again and again. It is safe for concurrent use.
type Tally struct {
	folder *store.Folder
	// now is for the question last asked, and ahead for the one announced by Prepare. Now is locked first.
	now, ahead slot
}

type slot struct {
	sync.Mutex
	count *count
}

// New makes a tally, which must be closed. The run's decisions must be written by this process.
func New(folder *store.Folder) *Tally { return &Tally{folder: folder} }

// question is equal whenever the same calls would be counted in the same way.
func question(r *run.Run, options report.Options) string {
	// These are plain strings, times and finite numbers.
	text, _ := json.Marshal([]any{r.ID, r.Arrived, r.Mode, r.Filter, r.Thresholds, r.PackedPrices, options})
	return string(text)
}

// Result is what a full evaluation would give. It covers every Write that ended before it was called.
// It reads the whole window if the question differs from the last one, so each standing question needs its own Tally.
func (t *Tally) Result(ctx context.Context, r *run.Run, options report.Options) (result *report.Result, err error) {
	t.now.Lock()
	defer t.now.Unlock()
	if asked := question(r, options); !t.now.answers(asked) {
		t.now.drop()
		t.ahead.Lock()
		if t.ahead.answers(asked) {
			t.now.count, t.ahead.count = t.ahead.count, nil
		}
		t.ahead.drop()
		t.ahead.Unlock()
	}
	err = t.folder.With(ctx, func(s *store.Store) error {
		return t.update(&t.now, s, r, options, func(c *count) (err error) {
			result, err = c.result(s, r)
			return err
		})
	})
	return result, err
}

// Prepare counts for the question that Result will be asked next, while Result goes on answering the present one.
func (t *Tally) Prepare(ctx context.Context, r *run.Run, options report.Options) error {
	t.ahead.Lock()
	defer t.ahead.Unlock()
	if !t.ahead.answers(question(r, options)) {
		t.ahead.drop()
	}
	return t.folder.With(ctx, func(s *store.Store) error {
		return t.update(&t.ahead, s, r, options, func(*count) error { return nil })
	})
}

// Close frees the tally's memory and files. It may be used again, and then counts afresh.
func (t *Tally) Close() {
	for _, s := range []*slot{&t.now, &t.ahead} {
		s.Lock()
		s.drop()
		s.Unlock()
	}
}

var errCountAfresh = errors.New("the tally cannot follow a change")

// update brings a slot's count up to date, and calls then on the same state of the store.
// A count that has failed halfway is dropped.
func (t *Tally) update(in *slot, s *store.Store, r *run.Run, options report.Options, then func(*count) error) error {
	if c := in.count; c != nil {
		news := c.watcher.Take()
		err := s.Read(func() error {
			if err := c.follow(s, news); err != nil {
				return err
			}
			return then(c)
		})
		if err != nil {
			in.drop()
		}
		if !errors.Is(err, errCountAfresh) {
			return err
		}
	}

	c, err := newCount(t.folder, r, options)
	if err != nil {
		return err
	}
	in.count = c
	err = s.Read(func() error {
		if err := c.countAll(s); err != nil {
			return err
		}
		return then(c)
	})
	if err != nil {
		in.drop()
	}
	return err
}

func (s *slot) answers(question string) bool { return s.count != nil && s.count.question == question }

func (s *slot) drop() {
	if s.count != nil {
		s.count.close()
		s.count = nil
	}
}
