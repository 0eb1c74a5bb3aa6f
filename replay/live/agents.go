package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/woulddeny/woulddeny/evaluate"
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/evaluate/run"
	"github.com/woulddeny/woulddeny/evaluate/running"
	"github.com/woulddeny/woulddeny/evaluate/store"
	"github.com/woulddeny/woulddeny/internal/text/glob"
)

const (
	// mostAgentViews bounds the memory of the views. An agent whose view has gone is counted afresh.
	mostAgentViews = 16
	// agentTimeout is what a gate's time leaves once the verdict has caught up.
	agentTimeout = 3 * time.Second
)

// ErrStillCounting says that an agent's verdict needs a little longer.
var ErrStillCounting = errors.New("the agent's calls are still being counted; ask again")

// An agentView judges the live run on one agent's calls.
type agentView struct {
	agent string
	// turn is a lock that one can give up waiting for. It guards the rest, and a closed view keeps it.
	turn       chan struct{}
	tally      *running.Tally
	inspection inspection
}

// agentViews has the views that were last asked for, the latest last. It is safe for concurrent use.
type agentViews struct {
	// ctx outlasts a question, so that a long count is done when the question comes again.
	ctx     context.Context
	cancel  context.CancelFunc
	closing sync.WaitGroup

	mu   sync.Mutex
	list []*agentView
}

func newAgentViews() *agentViews {
	ctx, cancel := context.WithCancel(context.Background())
	return &agentViews{ctx: ctx, cancel: cancel}
}

// of gives nil once the views are closed.
func (all *agentViews) of(agent string, folder *evaluate.Folder) (view *agentView) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.ctx.Err() != nil {
		return nil
	}
	if at := slices.IndexFunc(all.list, func(v *agentView) bool { return v.agent == agent }); at >= 0 {
		view = all.list[at]
		all.list = slices.Delete(all.list, at, at+1)
	} else {
		view = &agentView{agent: agent, turn: make(chan struct{}, 1), tally: running.New(folder.Folder)}
	}
	all.list = append(all.list, view)
	if len(all.list) > mostAgentViews {
		all.closing.Go(all.list[0].close)
		all.list = all.list[1:]
	}
	return view
}

func (all *agentViews) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.cancel()
	for _, view := range all.list {
		view.close()
	}
	all.closing.Wait()
}

func (v *agentView) close() {
	v.turn <- struct{}{}
	v.tally.Close()
}

// CoveringAgent is [Service.Covering] on the calls of the agent with exactly this name. What is wrong with the service,
// and records that were lost, count against every agent: nobody knows whose calls are missing.
func (s *Service) CoveringAgent(ctx context.Context, agent string) (*report.Result, error) {
	whole, _ := s.coveringRun(ctx)
	view := s.agents.of(agent, s.folder)
	if whole == nil || view == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, agentTimeout)
	defer cancel()
	select {
	case view.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ErrStillCounting
	}

	var result *report.Result
	done := make(chan error, 1)
	go func() {
		defer func() { <-view.turn }()
		var err error
		result, err = s.judgeAgent(s.agents.ctx, view, *whole)
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return nil, ErrStillCounting
	}
}

func (s *Service) judgeAgent(ctx context.Context, view *agentView, r run.Run) (*report.Result, error) {
	r.Filter.Agents = []string{glob.Escape(view.agent)}
	since, silence := r.Arrived, "no call of this agent has arrived in the window"
	if recent := time.Now().Add(-s.options.Silence); s.options.Silence > 0 && recent.After(since) {
		since, silence = recent, fmt.Sprintf("no call of this agent has arrived for over %v", s.options.Silence)
	}
	err := s.folder.With(ctx, func(db *store.Store) error {
		heard, err := db.HeardFrom(view.agent, since)
		if err != nil {
			return err
		}
		if !heard {
			r.Blockers = append(slices.Clone(r.Blockers), silence)
		}
		return view.inspection.update(ctx, db, &r)
	})
	if err != nil {
		return nil, err
	}
	return view.tally.Result(ctx, &r, report.Options{})
}
